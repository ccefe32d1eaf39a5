#include "graph/views.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace lanewise::graph {
namespace {

std::size_t checked_dimension(const plan::Layout& layout, std::int64_t dim) {
  const auto rank = std::ssize(layout.shape);
  if (dim < -rank || dim >= rank) {
    refuse(ErrorKind::Value, "dimension {} is out of range for shape {}", dim,
           tuple_text(layout.shape));
  }
  return static_cast<std::size_t>(dim < 0 ? dim + rank : dim);
}

/// `shape`, with a size of -1 worked out.
plan::Dims completed(const plan::Layout& layout, std::span<const std::int64_t> shape) {
  plan::Dims sizes(shape.begin(), shape.end());
  const auto open = std::ranges::find(sizes, -1);
  if (open != sizes.end()) *open = 1;
  const bool is_valid = std::ranges::all_of(sizes, [](std::int64_t size) { return size >= 0; });
  const std::int64_t known = is_valid ? plan::element_count(sizes).value_or(-1) : -1;
  const std::int64_t elements = plan::element_count(layout.shape).value();
  if (open == sizes.end() ? known != elements : known <= 0 || elements % known != 0) {
    refuse(ErrorKind::Value, "shape {} cannot hold the elements of shape {}", tuple_text(shape),
           tuple_text(layout.shape));
  }
  if (open != sizes.end()) *open = elements / known;
  return sizes;
}

}  // namespace

Strided slice(Strided array, std::int64_t dim, std::optional<std::int64_t> start,
              std::optional<std::int64_t> stop, std::int64_t step) {
  if (step == 0) refuse(ErrorKind::Value, "a slice's step cannot be 0");
  const std::size_t axis = checked_dimension(array.layout, dim);
  std::int64_t& size = array.layout.shape[axis];
  std::int64_t& stride = array.layout.strides[axis];
  step = std::clamp(step, -size - 1, size + 1);
  const std::int64_t least = step > 0 ? 0 : -1;
  const auto clipped = [&](std::optional<std::int64_t> end, bool is_high) {
    if (!end) return is_high ? least + size : least;
    return std::clamp(*end < 0 ? *end + size : *end, least, least + size);
  };
  const std::int64_t first = clipped(start, step < 0);
  const std::int64_t reach = (clipped(stop, step > 0) - first) * (step > 0 ? 1 : -1);
  size = reach > 0 ? (reach - 1) / std::abs(step) + 1 : 0;
  if (size > 0) array.offset += first * stride;
  if (size > 1) stride *= step;
  return array;
}

Strided select(Strided array, std::int64_t dim, std::int64_t index) {
  plan::Layout& layout = array.layout;
  const std::size_t axis = checked_dimension(layout, dim);
  const std::int64_t size = layout.shape[axis];
  if (index < -size || index >= size) {
    refuse(ErrorKind::Value, "index {} is out of range for dimension {} of shape {}", index, dim,
           tuple_text(layout.shape));
  }
  array.offset += (index < 0 ? index + size : index) * layout.strides[axis];
  layout.shape.erase(layout.shape.begin() + static_cast<std::ptrdiff_t>(axis));
  layout.strides.erase(layout.strides.begin() + static_cast<std::ptrdiff_t>(axis));
  return array;
}

Strided permute(const Strided& array, std::span<const std::int64_t> order) {
  Strided permuted{array.offset, {{}, {}, array.layout.itemsize}};
  std::vector<bool> is_taken(array.layout.rank());
  for (const std::int64_t dim : order) {
    const std::size_t axis = checked_dimension(array.layout, dim);
    is_taken[axis] = true;
    permuted.layout.shape.push_back(array.layout.shape[axis]);
    permuted.layout.strides.push_back(array.layout.strides[axis]);
  }
  if (order.size() != is_taken.size() || std::count(is_taken.begin(), is_taken.end(), false) != 0) {
    refuse(ErrorKind::Value, "the order {} does not name each dimension of shape {} once",
           tuple_text(order), tuple_text(array.layout.shape));
  }
  return permuted;
}

Strided broadcast(const Strided& array, std::span<const std::int64_t> shape) {
  const plan::Layout& layout = array.layout;
  plan::Dims sizes(shape.begin(), shape.end());
  bool fits = sizes.size() >= layout.rank();
  for (std::size_t back = 1; fits && back <= layout.rank(); ++back) {
    std::int64_t& size = sizes[sizes.size() - back];
    const std::int64_t own = layout.shape[layout.rank() - back];
    if (size == -1) size = own;
    fits = own == size || own == 1;
  }
  if (!fits || std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }) ||
      !plan::element_count(sizes)) {
    refuse(ErrorKind::Value, "shape {} does not broadcast to {}", tuple_text(layout.shape),
           tuple_text(shape));
  }
  return {array.offset, {sizes, plan::broadcast_strides(layout, sizes), layout.itemsize}};
}

std::optional<Strided> reshape(const Strided& array, std::span<const std::int64_t> shape) {
  const plan::Layout& old = array.layout;
  const plan::Dims sizes = completed(old, shape);
  Strided made{array.offset,
               plan::dense_layout(sizes, plan::row_major_order(sizes.size()), old.itemsize)};
  if (old.rank() == 0 || plan::element_count(sizes) == 0) return made;
  // Each run of old dimensions that step evenly through memory is cut into new dimensions.
  std::size_t left = sizes.size();
  std::int64_t unit = old.strides.back();
  std::int64_t run = 1;
  std::int64_t cut = 1;
  for (std::size_t dim = old.rank(); dim-- > 0;) {
    run *= old.shape[dim];
    if (dim > 0 && (old.shape[dim - 1] == 1 || old.strides[dim - 1] == run * unit)) continue;
    for (; left > 0 && (cut < run || sizes[left - 1] == 1); cut *= sizes[left])
      made.layout.strides[--left] = cut * unit;
    if (cut != run) return std::nullopt;
    if (dim > 0) unit = old.strides[dim - 1];
    run = cut = 1;
  }
  return made;
}

}  // namespace lanewise::graph
