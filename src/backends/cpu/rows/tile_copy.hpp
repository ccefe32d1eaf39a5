#pragma once

#include <cstdint>
#include <span>

namespace lanewise::backends::cpu {

/// A tile's part of one loop nest: `count` elements in a row-major walk of it, from `first`.
struct Stripe {
  /// The fastest dimension first.
  std::span<const std::int64_t> shape;
  /// Of the array.
  const std::int64_t* strides;
  std::int64_t first;
  std::int64_t count;
  /// Bytes from one element to the next in the tile.
  std::int64_t step;
};

enum class TileCopy : std::uint8_t {
  Fill,
  Drain,
  /// The array is an index, whose element at each address is that address over 8.
  Count,
};

/// The offset in bytes of the element numbered `index` in the walk of a loop nest.
std::int64_t offset_at(std::span<const std::int64_t> shape, const std::int64_t* strides,
                       std::int64_t index);

/// Moves the elements of each pair from two stripes between an array and a tile.
void copy_tile(TileCopy way, std::intptr_t array, char* tile, std::int64_t itemsize,
               const Stripe& rows, const Stripe& positions);

}  // namespace lanewise::backends::cpu
