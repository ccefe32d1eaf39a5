#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "plan/layout.hpp"

// The ways to view an array with no copy. A negative dimension or index counts from the end, and
// each function refuses one that is out of range.
namespace lanewise::graph {

/// Where an array's elements lie, relative to some address.
struct Strided {
  /// Of the first element, in bytes.
  std::int64_t offset = 0;
  plan::Layout layout;
};

/// As Python's `start:stop:step` along one dimension, so ends past the size are clipped.
Strided slice(Strided array, std::int64_t dim, std::optional<std::int64_t> start,
              std::optional<std::int64_t> stop, std::int64_t step);
/// One index of a dimension, which the result lacks.
Strided select(Strided array, std::int64_t dim, std::int64_t index);
/// Dimension `i` of the result is dimension `order[i]` of the array.
Strided permute(const Strided& array, std::span<const std::int64_t> order);
/// A size of -1 leaves its dimension as it is.
Strided broadcast(const Strided& array, std::span<const std::int64_t> shape);
/// In row-major order. One size may be -1. Nothing if only a copy could have that shape.
std::optional<Strided> reshape(const Strided& array, std::span<const std::int64_t> shape);

}  // namespace lanewise::graph
