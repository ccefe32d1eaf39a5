#pragma once

#include <string>

#include "base/function_ref.hpp"
#include "lanewise/plan.hpp"
#include "plan/iteration.hpp"
#include "plan/target.hpp"

namespace lanewise::plan {

struct Choice {
  Addressing addressing = Addressing::Linear;
  int index_bits = 32;
  /// For block addressing: the dimension that a tile spans besides dimension 0, or 0 if the
  /// iteration has no other.
  std::size_t tile_dimension = 0;
  std::string reason;
  /// For block addressing: the target's descriptors can express the inputs that go through tiles.
  bool descriptors = true;
};

/// A pure function: what one call is refused has no bearing on the next. `operand_name` names an
/// operand of the iteration for the reason.
Choice choose_addressing(const Iteration& iteration, const TargetInfo& target, bool prefer_block,
                         FunctionRef<std::string(std::size_t)> operand_name);

}  // namespace lanewise::plan
