#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

#include "lanewise/config.hpp"

namespace lanewise::plan {

/// What a target's block descriptors can express.
struct BlockLimits {
  bool zero_stride;
  bool negative_stride;
  /// An operand need not have a dimension whose elements are adjacent.
  bool gaps_in_rows;
  /// The largest offset of an element from another, in elements.
  std::int64_t max_span;
};

/// All that the planner knows of a target.
struct TargetInfo {
  std::string_view name;
  bool prefer_block;
  BlockLimits block;
};

/// Indexed by Target.
inline constexpr std::array<TargetInfo, 2> kTargets{{
    {.name = "cpu",
     .prefer_block = false,
     .block = {.zero_stride = true,
               .negative_stride = true,
               .gaps_in_rows = true,
               .max_span = std::numeric_limits<std::int64_t>::max()}},
    // A copy on A2 and A3 moves runs of adjacent bytes with an unsigned gap between them.
    {.name = "ascend",
     .prefer_block = false,
     .block = {.zero_stride = false,
               .negative_stride = false,
               .gaps_in_rows = false,
               .max_span = std::numeric_limits<std::int32_t>::max()}},
}};

constexpr const TargetInfo& info(Target target) {
  return kTargets[static_cast<std::size_t>(target)];
}

}  // namespace lanewise::plan
