#pragma once

#include <cstdint>

#include "backends/cpu/rows/tile_copy.hpp"

namespace lanewise::backends::cpu {

/// The first levels of the pairwise sum of a row whose slowest dimension is the one that is
/// adjacent in memory, as when a transposed matrix is summed whole. They need no transpose.
struct TransposedSums {
  /// Positions in each sum.
  static constexpr std::int64_t kRun = 64;
  /// The slowest dimension must be so long, and the others together at least kRun.
  static constexpr std::int64_t kLeastHeight = 16;
  /// So many of the slowest dimension are taken at a time.
  static constexpr std::int64_t kBand = 256;

  /// Writes the sum of each run of these positions, side by side. The first position starts a run,
  /// and only the end of the row may cut the last short. The elements are float32 or float64.
  static void take(const char* row, std::int64_t itemsize, const Stripe& positions, char* sums);
};

}  // namespace lanewise::backends::cpu
