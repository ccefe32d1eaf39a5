#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lanewise::plan {

using Dims = std::vector<std::int64_t>;

/// Where an array's elements lie, relative to its first. The outermost dimension comes first.
struct Layout {
  Dims shape;
  /// In bytes. Any of them may be 0 or negative.
  Dims strides;
  std::int64_t itemsize = 1;

  std::size_t rank() const { return shape.size(); }
  bool operator==(const Layout&) const = default;
};

/// The bytes that an array touches lie in [low, high), counted from its first element.
struct Extent {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// No array may have more elements or span more bytes, so sums of a few offsets cannot overflow.
inline constexpr std::int64_t kMaxSpan = std::int64_t{1} << 56;

/// Nothing if the count passes kMaxSpan.
std::optional<std::int64_t> element_count(std::span<const std::int64_t> shape);
/// Nothing if the span passes kMaxSpan. An array with no elements has an empty extent.
std::optional<Extent> extent_of(const Layout& layout);

/// A dense layout whose dimensions, from the fastest to the slowest, are `order`.
Layout dense_layout(const Dims& shape, std::span<const std::size_t> order, std::int64_t itemsize);
/// The order of a row-major array's dimensions, from the fastest.
std::vector<std::size_t> row_major_order(std::size_t rank);

/// Widens `shape` so that `other` broadcasts to it. Returns false, with `shape` as it was, if the
/// two do not broadcast.
bool broadcast_with(Dims& shape, const Dims& other);
/// The strides that read `layout` as if it had `shape`: 0 wherever it is broadcast.
Dims broadcast_strides(const Layout& layout, const Dims& shape);

}  // namespace lanewise::plan
