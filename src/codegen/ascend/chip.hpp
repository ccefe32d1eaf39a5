#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lanewise/config.hpp"

namespace lanewise::codegen::ascend {

/// A family of vector cores. Nothing of one follows from another.
struct Chip {
  /// As the compiler names it.
  std::string_view architecture;
  Target target;
  /// Of the Unified Buffer, less what the vendor's library keeps.
  std::int64_t buffer_bytes;
  /// Of the gap between the runs of one copy.
  std::string_view gap_type;
  std::int64_t most_gap;
  /// The runs of a load may overlap, down to a stride of 0.
  bool overlapping_loads;
  /// Division and roots have modes that keep subnormals and round a normal result correctly.
  bool precision_modes;
  std::int64_t nanoseconds_per_tick;
};

inline constexpr std::array<Chip, 2> kChips{{
    {.architecture = "dav-2201",
     .target = Target::Ascend,
     .buffer_bytes = std::int64_t{184} * 1024,
     .gap_type = "u32",
     .most_gap = (std::int64_t{1} << 31) - 1,
     .overlapping_loads = false,
     .precision_modes = false,
     .nanoseconds_per_tick = 20},
    {.architecture = "dav-3510",
     .target = Target::AscendA5,
     .buffer_bytes = std::int64_t{248} * 1024,
     .gap_type = "i64",
     .most_gap = (std::int64_t{1} << 40) - 1,
     .overlapping_loads = true,
     .precision_modes = true,
     .nanoseconds_per_tick = 1},
}};

/// `target` is one of theirs.
const Chip& chip_of(Target target);
/// For a name such as "Ascend910B3". Refuses one that is not known.
const Chip& chip_named(std::string_view model);
/// Null if the name does not begin with "dav-". Refuses one that does and is not known.
const Chip* find_architecture(std::string_view name);

}  // namespace lanewise::codegen::ascend
