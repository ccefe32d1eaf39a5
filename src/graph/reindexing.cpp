#include "graph/reindexing.hpp"

#include <algorithm>
#include <cstdlib>

namespace lanewise::graph {

void Reindexing::find_axes(const plan::Layout& whole, std::span<const plan::Layout* const> others) {
  std::vector<std::size_t> order = plan::row_major_order(whole.rank());
  std::erase_if(order, [&](std::size_t dim) { return whole.shape[dim] == 1; });
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(whole.strides[a]) < std::abs(whole.strides[b]);
  });
  for (const std::size_t dim : order) {
    const auto runs_on = [&](const plan::Layout* layout) {
      return layout->strides[dim] == layout->strides[axes_.back().dim] * axes_.back().size;
    };
    if (!axes_.empty() && runs_on(&whole) && std::ranges::all_of(others, runs_on)) {
      axes_.back().size *= whole.shape[dim];
    } else {
      axes_.push_back({dim, whole.shape[dim], whole.strides[dim]});
    }
  }
}

bool Reindexing::locate(std::int64_t bytes, plan::Dims& indices) const {
  // From here on, it counts from the lowest address.
  for (const Axis& axis : axes_) bytes -= std::min<std::int64_t>(axis.stride, 0) * (axis.size - 1);
  for (std::size_t i = axes_.size(); i-- > 0;) {
    const Axis& axis = axes_[i];
    if (axis.stride == 0 || bytes < 0) return false;
    const std::int64_t index = bytes / std::abs(axis.stride);
    if (index >= axis.size) return false;
    bytes -= index * std::abs(axis.stride);
    indices[i] = axis.stride > 0 ? index : axis.size - 1 - index;
  }
  return bytes == 0;
}

bool Reindexing::stays_inside(const Axis& axis) const {
  std::int64_t least = axis.start;
  std::int64_t most = axis.start;
  for (std::size_t dim = 0; dim < shape_.size(); ++dim) {
    if (std::abs(axis.steps[dim]) > axis.size / std::max<std::int64_t>(shape_[dim] - 1, 1))
      return false;
    (axis.steps[dim] < 0 ? least : most) += axis.steps[dim] * (shape_[dim] - 1);
  }
  return least >= 0 && most < axis.size;
}

std::optional<Reindexing> Reindexing::find(const View& whole, const View& part,
                                           std::span<const plan::Layout* const> others) {
  if (whole.buffer != part.buffer || whole.layout->itemsize != part.layout->itemsize)
    return std::nullopt;
  Reindexing map;
  map.find_axes(*whole.layout, others);
  map.shape_ = part.layout->shape;
  // The first element and its neighbours fix the map. Addresses are affine in both loops, so it is
  // right for all elements if no index leaves its axis.
  const std::int64_t first = part.offset - whole.offset;
  plan::Dims indices(map.axes_.size());
  if (!map.locate(first, indices)) return std::nullopt;
  for (std::size_t i = 0; i < indices.size(); ++i) map.axes_[i].start = indices[i];
  for (std::size_t dim = 0; dim < map.shape_.size(); ++dim) {
    if (!map.locate(first + (map.shape_[dim] > 1 ? part.layout->strides[dim] : 0), indices))
      return std::nullopt;
    for (std::size_t i = 0; i < indices.size(); ++i)
      map.axes_[i].steps.push_back(indices[i] - map.axes_[i].start);
  }
  const auto stays_inside = [&](const Axis& axis) { return map.stays_inside(axis); };
  if (!std::ranges::all_of(map.axes_, stays_inside)) return std::nullopt;
  return map;
}

View Reindexing::apply(Graph& graph, const View& view) const {
  View moved = view;
  plan::Layout layout{shape_, plan::Dims(shape_.size()), view.layout->itemsize};
  for (const Axis& axis : axes_) {
    const std::int64_t stride = view.layout->strides[axis.dim];
    moved.offset += axis.start * stride;
    for (std::size_t dim = 0; dim < shape_.size(); ++dim)
      layout.strides[dim] += axis.steps[dim] * stride;
  }
  moved.layout = graph.intern(layout);
  return moved;
}

}  // namespace lanewise::graph
