#pragma once

#include <memory>

#include "base/lru_cache.hpp"
#include "call/call.hpp"
#include "call/keys.hpp"
#include "plan/planner.hpp"

namespace lanewise::call {

// Three caches stand between a call and the compiler. Each is keyed by less than the one before.
//
//   plans             formula, dtypes, shapes, strides, config and threads
//   lowered formulas  formula and dtypes
//   code              the digest of a kernel's IR, and how each operand is stepped through

inline constexpr std::size_t kPlanBudget = 4096 * kLeastWeight;

struct LoweredFormula {
  StoredKey key;
  ops::Lowered lowered;
  Digest kernel_digest;
  const Rules* rules;
};

/// One kernel of a plan. All the stages of a plan take the call's uniforms.
struct Stage {
  std::shared_ptr<backends::Executable> executable;
  /// For each operand of its iteration: an operand of the call's iteration, or past those, one of
  /// the plan's temporaries.
  std::vector<std::uint32_t> operands;
};

/// A dense array in a plan's scratch memory, which one stage writes and later stages read.
struct Temporary {
  DType dtype;
  std::int64_t elements;
  /// In bytes.
  std::size_t offset;
};

/// All that a launch needs but addresses and scalars.
struct CachedPlan {
  StoredKey key;
  std::shared_ptr<const LoweredFormula> program;
  plan::CallPlan plan;
  /// Some output is the caller's, so it has to be checked on each call.
  bool writes_to_out = false;
  /// Some kernel can find an error in the values.
  bool can_fail = false;
  /// Of the arrays.
  Place place{};
  const backends::Backend* backend = nullptr;

  /// In the order that they run. Only the last writes the call's outputs. There is none if the call
  /// has no elements, or only binds.
  std::vector<Stage> stages;
  std::vector<Temporary> temporaries;
  std::size_t scratch_bytes = 0;
  /// The sum of the stages' efforts.
  double nanoseconds = 0;

  bool has_elements() const { return plan.iteration.elements != 0; }
  backends::Workload workload() const { return {place, nanoseconds, can_fail}; }
};

std::shared_ptr<const LoweredFormula> find_program(Call call, Target target);

/// A plan for a chosen target, or else for where the arrays are, whose stages have no code yet.
/// Nothing is cached but the lowered formula.
CachedPlan make_plan(const Call& call, std::optional<Target> chosen = std::nullopt);
/// Finds or compiles the code of a plan that is for where its arrays are.
void load_stages(CachedPlan& plan);
std::size_t weight_of(const CachedPlan& plan);

/// Such a plan, with its code. A miss is served inside `caller.blocking`.
std::shared_ptr<const CachedPlan> find_plan(const Call& call, backends::Caller& caller);

std::size_t cached_plans();

}  // namespace lanewise::call
