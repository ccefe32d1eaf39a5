#pragma once

#include <cstdint>
#include <span>

namespace lanewise::backends::cpu {

/// The side of the squares that are transposed in registers, in bytes.
inline constexpr std::int64_t kSquareBytes = 16;
/// The elements of a column may be this many items apart. Those between are loaded and dropped.
inline constexpr std::int64_t kWidestSpread = 3;

/// Columns that each lie along memory in an array, and the tile that has them side by side.
struct Transposition {
  /// Of each column's first element, in bytes.
  std::span<const std::int64_t> columns;
  std::int64_t rows;
  /// Items from one element of a column to the next. It may be negative.
  std::int64_t spread;
  std::int64_t itemsize;
  /// Bytes from one row of the tile to the next.
  std::int64_t pitch;
  /// The array is too large for the nearer caches.
  bool is_far;
  /// The widest vectors that may be used.
  std::int64_t vector_bytes = kSquareBytes;

  void fill(const char* array, char* tile) const;
  /// For a spread of 1 or -1.
  void drain(const char* tile, char* array) const;
};

}  // namespace lanewise::backends::cpu
