#pragma once

#include <memory>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/executable.hpp"
#include "call/call.hpp"
#include "call/keys.hpp"
#include "plan/planner.hpp"

namespace lanewise::call {

// Three caches stand between a call and the compiler. Each is keyed by less than the one before.
//
//   plans     formula, dtypes, shapes, strides, config and threads
//   programs  formula and dtypes
//   kernels   the digest of the lowered IR, and how each operand is stepped through

/// Weights are rough bytes. Every entry weighs at least this, which bounds their number too.
inline constexpr std::size_t kLeastWeight = std::size_t{16} << 10U;
inline constexpr std::size_t kPlanBudget = 4096 * kLeastWeight;

struct LoweredFormula {
  StoredKey key;
  ops::Lowered lowered;
  Digest kernel_digest;
  const Rules* rules;
};

struct CachedKernel {
  Digest digest;
  std::vector<codegen::llvm::Access> access;
  backends::cpu::Kernel kernel;
};

/// All that a launch needs but addresses and scalars.
struct CachedPlan {
  StoredKey key;
  std::shared_ptr<const LoweredFormula> program;
  plan::CallPlan plan;
  /// Some output is the caller's, so it has to be checked on each call.
  bool writes_to_out = false;
  /// Its kernel can find an error in the values.
  bool can_fail = false;
  /// Of the arrays.
  Place place{};
  /// If there are elements, either these two are set, for the host, or else `on_device` is.
  backends::cpu::Schedule schedule;
  std::shared_ptr<const CachedKernel> kernel;
  std::shared_ptr<backends::DevicePlan> on_device;

  bool has_elements() const { return plan.iteration.elements != 0; }
};

std::shared_ptr<const LoweredFormula> find_program(Call call, Target target);

/// A plan for a chosen target, or else for where the arrays are, without a kernel. Nothing is
/// cached but the program.
CachedPlan make_plan(const Call& call, std::optional<Target> chosen = std::nullopt);
/// Finds, loads or compiles the kernel of a plan that is for where its arrays are.
void add_kernel(CachedPlan& plan);
std::size_t weight_of(const CachedPlan& plan);

/// Such a plan, with its kernel. A miss is served inside `frontend.blocking`.
std::shared_ptr<const CachedPlan> find_plan(const Call& call, Frontend& frontend);

std::size_t cached_plans();
std::size_t cached_kernels();

}  // namespace lanewise::call
