#include "plan/layout.hpp"

#include <algorithm>
#include <numeric>

namespace lanewise::plan {

std::optional<std::int64_t> element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size > kMaxSpan / count) return std::nullopt;
    count *= std::max<std::int64_t>(size, 1);
  }
  return std::find(shape.begin(), shape.end(), 0) == shape.end() ? count : 0;
}

std::optional<Extent> extent_of(const Layout& layout) {
  if (std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end()) return Extent{};
  Extent extent{0, layout.itemsize};
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[dim] - 1, layout.strides[dim], &reach) ||
        reach > kMaxSpan || reach < -kMaxSpan) {
      return std::nullopt;
    }
    (reach < 0 ? extent.low : extent.high) += reach;
    if (extent.high - extent.low > kMaxSpan) return std::nullopt;
  }
  return extent;
}

Layout dense_layout(const Dims& shape, std::span<const std::size_t> order, std::int64_t itemsize) {
  Layout layout{shape, Dims(shape.size()), itemsize};
  std::int64_t stride = itemsize;
  for (const std::size_t dim : order) {
    layout.strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return layout;
}

std::vector<std::size_t> row_major_order(std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

bool broadcast_with(Dims& shape, const Dims& other) {
  Dims wide = shape;
  if (other.size() > wide.size()) wide.insert(wide.begin(), other.size() - wide.size(), 1);
  auto size = wide.end() - std::ssize(other);
  for (const std::int64_t wanted : other) {
    if (*size == 1) *size = wanted;
    if (wanted != 1 && wanted != *size) return false;
    ++size;
  }
  shape = std::move(wide);
  return true;
}

Dims broadcast_strides(const Layout& layout, const Dims& shape) {
  Dims strides(shape.size());
  const std::size_t missing = shape.size() - layout.rank();
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.shape[dim] == shape[missing + dim]) strides[missing + dim] = layout.strides[dim];
  }
  return strides;
}

}  // namespace lanewise::plan
