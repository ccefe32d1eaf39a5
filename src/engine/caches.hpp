#pragma once

#include <memory>

#include "engine/call.hpp"
#include "engine/cpu/kernel.hpp"
#include "engine/cpu/schedule.hpp"
#include "engine/keys.hpp"
#include "plan/planner.hpp"

namespace lanewise::engine {

// Three caches stand between a call and the compiler. Each is keyed by less than the one before.
//
//   plans     formula, dtypes, shapes, strides, config and threads
//   programs  formula and dtypes
//   kernels   the digest of the lowered IR, and how each operand is stepped through

/// Weights are rough bytes. Every entry weighs at least this, which bounds their number too.
inline constexpr std::size_t kLeastWeight = std::size_t{16} << 10U;
inline constexpr std::size_t kPlanBudget = 4096 * kLeastWeight;

struct CachedProgram {
  StoredKey key;
  ops::Lowered lowered;
  Digest kernel_digest;
  const Rules* rules;
};

struct CachedKernel {
  Digest digest;
  std::vector<codegen::llvm::Access> access;
  cpu::Kernel kernel;
};

/// All that a launch needs but addresses and scalars.
struct CachedPlan {
  StoredKey key;
  std::shared_ptr<const CachedProgram> program;
  plan::CallPlan plan;
  /// Some output is the caller's, so it has to be checked on each call.
  bool writes_to_out = false;
  /// If there are no elements, `schedule` is unset and `kernel` is null.
  cpu::Schedule schedule;
  std::shared_ptr<const CachedKernel> kernel;
};

std::shared_ptr<const CachedProgram> find_program(const Call& call);

/// A plan for `target`, without a kernel. Nothing is cached but the program.
CachedPlan make_plan(const Call& call, Target target);
/// Finds, loads or compiles the kernel of a plan for the CPU.
void add_kernel(CachedPlan& plan);
std::size_t weight_of(const CachedPlan& plan);

/// A plan for the CPU, with its kernel. A miss is served inside `frontend.blocking`.
std::shared_ptr<const CachedPlan> find_plan(const Call& call, Frontend& frontend);

std::size_t cached_plans();
std::size_t cached_kernels();

}  // namespace lanewise::engine
