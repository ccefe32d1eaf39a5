#pragma once

#include <memory>

#include "base/lru_cache.hpp"
#include "call/call.hpp"
#include "call/keys.hpp"
#include "call/stages.hpp"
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

/// All that a launch needs but addresses and scalars. It has no stage if the call has no elements,
/// or only binds.
struct CachedPlan : StageList {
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

  /// The whole formula as one kernel, while the plan has several stages whose code is not loaded.
  std::optional<Stage> unstaged;

  bool has_elements() const { return plan.iteration.elements != 0; }
  backends::Workload workload() const { return {place, nanoseconds, can_fail}; }
};

std::shared_ptr<const LoweredFormula> find_program(Call call, Target target);

/// A plan for a chosen target, or else for where the arrays are, whose stages have no code yet.
/// Nothing is cached but the lowered formula.
CachedPlan make_plan(const Call& call, std::optional<Target> chosen = std::nullopt);
/// Finds or compiles the code of a plan that is for where its arrays are. It falls back to one
/// stage where a stage would need a compile, if a bundle has the whole kernel or compiling is not
/// allowed.
void load_stages(CachedPlan& plan);
std::size_t weight_of(const CachedPlan& plan);

/// Such a plan, with its code. A miss is served inside `caller.blocking`.
std::shared_ptr<const CachedPlan> find_plan(const Call& call, backends::Caller& caller);

std::size_t cached_plans();

}  // namespace lanewise::call
