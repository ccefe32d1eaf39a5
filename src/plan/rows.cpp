#include "plan/rows.hpp"

#include <algorithm>
#include <cstdlib>

namespace lanewise::plan {
namespace {

/// The entries of `dims` that are of reduced axes, or else the others.
Dims part_of(const Dims& dims, const ops::Rows& rows, bool is_reduced) {
  Dims part;
  for (std::size_t dim = 0; dim < dims.size(); ++dim) {
    if (rows.has(dim, dims.size()) == is_reduced) part.push_back(dims[dim]);
  }
  return part;
}

/// Not counting what a broadcast repeats.
double bytes_of(const Layout& layout) {
  auto bytes = static_cast<double>(layout.itemsize);
  for (std::size_t dim = 0; dim < layout.rank(); ++dim)
    bytes *= layout.strides[dim] != 0 ? static_cast<double>(layout.shape[dim]) : 1;
  return bytes;
}

}  // namespace

Dims reduced_shape(const Dims& shape, const ops::Rows& rows) {
  if (!rows.keeps_dims) return part_of(shape, rows, false);
  Dims reduced = shape;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (rows.has(dim, shape.size())) reduced[dim] = 1;
  }
  return reduced;
}

Layout with_reduced_axes(const Layout& layout, std::size_t rank, const ops::Rows& rows) {
  if (rows.keeps_dims) return layout;
  Layout widened{Dims(rank, 1), Dims(rank), layout.itemsize};
  for (std::size_t dim = 0, own = 0; dim < rank; ++dim) {
    if (rows.has(dim, rank)) continue;
    widened.shape[dim] = layout.shape[own];
    widened.strides[dim] = layout.strides[own++];
  }
  return widened;
}

Layout reduced_layout(const Layout& whole, const ops::Rows& rows) {
  const Dims strides = rows.keeps_dims ? whole.strides : part_of(whole.strides, rows, false);
  std::vector<std::size_t> order = row_major_order(strides.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t dim) { return std::abs(strides[dim]); });
  return dense_layout(reduced_shape(whole.shape, rows), order, whole.itemsize);
}

RowLoops make_row_loops(const Dims& shape, std::span<const Layout> operands, const ops::Rows& rows,
                        const Iteration& whole, bool is_ordered) {
  const auto largest =
      static_cast<std::size_t>(std::ranges::max_element(operands, {}, bytes_of) - operands.begin());
  const auto nest = [&](bool is_reduced) {
    const Dims sizes = part_of(shape, rows, is_reduced);
    std::vector<Layout> parts;
    for (const Layout& operand : operands) {
      parts.push_back(
          {sizes, part_of(broadcast_strides(operand, shape), rows, is_reduced), operand.itemsize});
    }
    // One more operand, which sets the order of the loops.
    parts.push_back(is_reduced && is_ordered ? dense_layout(sizes, row_major_order(sizes.size()), 1)
                                             : Layout(parts[largest]));
    Iteration made = make_iteration(sizes, parts, operands.size());
    made.operands.pop_back();
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (made.elements <= 1) made.operands[k].strides = {0};
      made.operands[k].is_index = whole.operands[k].is_index;
    }
    return made;
  };
  RowLoops loops{nest(false), nest(true),
                 std::vector<bool>(operands.size() - rows.is_reduced.size())};
  loops.is_reduced.insert(loops.is_reduced.end(), rows.is_reduced.begin(), rows.is_reduced.end());
  return loops;
}

}  // namespace lanewise::plan
