#pragma once

#include "call/plan_cache.hpp"

namespace lanewise::call {

/// Gives a plan that has elements its stages for `target`, without their code.
void add_stages(CachedPlan& plan, const Call& call, Target target);

}  // namespace lanewise::call
