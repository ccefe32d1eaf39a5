#pragma once

#include <bitset>

#include "call/call.hpp"
#include "lanewise/limits.hpp"
#include "plan/planner.hpp"

namespace lanewise::call {

/// How a call's outputs lie among its inputs. It depends on addresses, so it is never cached.
struct Aliasing {
  /// Some output is an input, element for element.
  bool in_place = false;
  /// Inputs that could be overwritten before they are read.
  std::bitset<kMaxOperands> must_copy;
};

/// Refuses an `out` that is read-only or overlaps another, or that overlaps an input where the
/// framework forbids it. Allocates nothing.
Aliasing check_aliasing(const Call& call, const plan::CallPlan& plan);

}  // namespace lanewise::call
