#pragma once

#include "call/plan_cache.hpp"

namespace lanewise::call {

/// For `launch`.
backends::Faults launch_stages(const CachedPlan& plan, const backends::Arguments& arguments,
                               const backends::Venue& venue, char* scratch);

/// Launches each stage of a plan that has elements. `arguments` is for the call's own iteration.
/// With no `scratch`, the stages pass their values through memory that this thread borrows.
inline backends::Faults launch(const CachedPlan& plan, const backends::Arguments& arguments,
                               const backends::Venue& venue, char* scratch = nullptr) {
  if (plan.stages.size() > 1) return launch_stages(plan, arguments, venue, scratch);
  return plan.stages.front().executable->launch(arguments, venue);
}

}  // namespace lanewise::call
