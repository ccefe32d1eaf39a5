#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/place.hpp"
#include "lanewise/config.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::plan {

/// What a target's block descriptors can express.
struct BlockLimits {
  bool zero_stride;
  bool negative_stride;
  /// An operand need not have a dimension whose elements are adjacent.
  bool gaps_in_rows;
  /// The largest offset of an element from another, in elements.
  std::int64_t max_span;
  std::size_t max_rank = kMaxRank;
  /// In bytes, of each stride but that of an operand's fastest dimension.
  std::int64_t stride_multiple = 1;
  /// Of this many dimensions, from those of a tile outward, each must enclose the one before it.
  std::size_t nested = 0;
  /// In bytes.
  std::int64_t max_stride = std::numeric_limits<std::int64_t>::max();
};

/// Tiles that a kernel fills by its own loads, whatever the strides.
struct Staging {
  std::size_t max_rank;
  /// With a shorter side, most of a tile would be idle.
  std::int64_t least_side;
};

/// All that the planner knows of a target.
struct TargetInfo {
  std::string_view name;
  bool prefer_block;
  BlockLimits block;
  /// If it has them, a transpose that descriptors cannot express is still tiled.
  std::optional<Staging> staging = std::nullopt;
  /// Its hardware has the IR's estimates.
  bool has_estimates = false;
};

/// Indexed by Target.
inline constexpr std::array<TargetInfo, kTargetNames.size()> kTargets{{
    {.name = kTargetNames[0],
     .prefer_block = false,
     .block = {.zero_stride = true,
               .negative_stride = true,
               .gaps_in_rows = true,
               .max_span = std::numeric_limits<std::int64_t>::max()}},
    // A copy on A2 and A3 moves runs of adjacent bytes with an unsigned gap between them.
    {.name = kTargetNames[1],
     .prefer_block = false,
     .block = {.zero_stride = false,
               .negative_stride = false,
               .gaps_in_rows = false,
               .max_span = std::numeric_limits<std::int32_t>::max(),
               .nested = 2,
               .max_stride = std::numeric_limits<std::int32_t>::max()}},
    // Those of a tensor map, whose coordinates have 32 bits.
    {.name = kTargetNames[2],
     .prefer_block = false,
     .block = {.zero_stride = false,
               .negative_stride = false,
               .gaps_in_rows = false,
               .max_span = std::numeric_limits<std::int32_t>::max(),
               .max_rank = 5,
               .stride_multiple = 16,
               .nested = 5},
     .staging = Staging{.max_rank = 5, .least_side = 16},
     .has_estimates = true},
    // On A5 a load's gap may be negative, down to a stride of 0.
    {.name = kTargetNames[3],
     .prefer_block = false,
     .block = {.zero_stride = true,
               .negative_stride = false,
               .gaps_in_rows = false,
               .max_span = std::numeric_limits<std::int64_t>::max(),
               .nested = 2,
               .max_stride = (std::int64_t{1} << 40) - 1}},
}};

constexpr const TargetInfo& info(Target target) {
  return kTargets[static_cast<std::size_t>(target)];
}

}  // namespace lanewise::plan
