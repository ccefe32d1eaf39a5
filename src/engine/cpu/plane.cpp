#include "engine/cpu/plane.hpp"

#include <algorithm>
#include <numeric>

#include "engine/cpu/transpose.hpp"

namespace lanewise::engine::cpu {
namespace {

using plan::Dims;
using plan::Iteration;

constexpr std::int64_t kLongestFoldedRow = 1024;
/// A folded row of a multiple of this many elements has whole steps and whole cache lines.
constexpr std::int64_t kFoldMultiple = 64;
/// Below this, the start and end of each row cost more than packing a repeated operand once.
constexpr std::int64_t kShortRow = 256;

/// Dimension 0 gives the columns, `row_dimension` the rows if it is not 0, and the dimensions from
/// `first_outer` on stack the planes.
Planes cut(const Iteration& iteration, std::size_t row_dimension, std::size_t first_outer) {
  const auto outer_part = [&](const Dims& dims) {
    Dims part;
    for (std::size_t dim = first_outer; dim < dims.size(); ++dim) {
      if (dim != row_dimension) part.push_back(dims[dim]);
    }
    return part;
  };
  Planes planes;
  planes.columns = iteration.shape[0];
  planes.rows = row_dimension != 0 ? iteration.shape[row_dimension] : 1;
  planes.outer = outer_part(iteration.shape);
  for (const Iteration::Operand& operand : iteration.operands) {
    planes.operands.push_back({
        .route = operand.is_index ? Route::Counted : Route::Direct,
        .is_output = operand.is_output,
        .itemsize = operand.itemsize,
        .offset = operand.offset,
        .column_stride = operand.strides[0],
        .row_stride = row_dimension != 0 ? operand.strides[row_dimension] : 0,
        .outer_strides = outer_part(operand.strides),
    });
  }
  return planes;
}

/// The offset of each element of a row with these sizes, or nothing if they are evenly spaced.
Dims uneven_offsets(const Dims& sizes, const Dims& strides) {
  bool even = true;
  for (std::size_t dim = 1; dim < sizes.size(); ++dim) {
    even = even && (sizes[dim] == 1 || strides[dim] == strides[dim - 1] * sizes[dim - 1]);
  }
  if (even) return {};
  Dims offsets{0};
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    const std::size_t inner = offsets.size();
    offsets.resize(inner * static_cast<std::size_t>(sizes[dim]));
    for (std::size_t i = inner; i < offsets.size(); ++i)
      offsets[i] = offsets[i - inner] + strides[dim];
  }
  return offsets;
}

/// A row takes the fastest dimensions whole, and a slice of the next, whose rest gives the rows.
Planes fold(const Iteration& iteration) {
  Dims sizes;
  std::int64_t whole = 1;
  while (sizes.size() < iteration.rank() &&
         iteration.shape[sizes.size()] <= kLongestFoldedRow / whole) {
    sizes.push_back(iteration.shape[sizes.size()]);
    whole *= sizes.back();
  }
  const std::size_t sliced = sizes.size();
  const bool has_rows = sliced < iteration.rank();
  std::int64_t slice = has_rows ? kLongestFoldedRow / whole : 1;
  const std::int64_t multiple = kFoldMultiple / std::gcd(whole, kFoldMultiple);
  if (slice >= multiple) slice -= slice % multiple;
  if (has_rows) sizes.push_back(slice);

  Planes planes = cut(iteration, has_rows ? sliced : 0, sliced);
  planes.folded = true;
  planes.columns = whole * slice;
  planes.leftover = planes.rows % slice * whole;
  planes.rows /= slice;
  for (std::size_t k = 0; k < planes.operands.size(); ++k) {
    Planes::Operand& operand = planes.operands[k];
    operand.row_stride *= slice;
    Dims offsets = uneven_offsets(sizes, iteration.operands[k].strides);
    if (offsets.empty()) continue;
    operand.pattern = RowPattern(std::move(offsets), operand.itemsize);
    if (operand.route == Route::Counted) continue;
    operand.route = operand.row_stride == 0 && !operand.is_output ? Route::Repeated : Route::Packed;
  }
  return planes;
}

}  // namespace

bool Planes::has(Route route) const {
  return std::any_of(operands.begin(), operands.end(),
                     [&](const Operand& operand) { return operand.route == route; });
}

Planes make_planes(const Iteration& iteration, const plan::Choice& choice, int step) {
  const std::int64_t columns = iteration.shape[0];
  if (iteration.rank() == 1) return cut(iteration, 0, 1);
  if (columns < step) return fold(iteration);

  if (choice.addressing == Addressing::Block) {
    Planes planes = cut(iteration, choice.tile_dimension, 1);
    for (Planes::Operand& operand : planes.operands) {
      const bool crosses = operand.route == Route::Direct &&
                           operand.row_stride == operand.itemsize &&
                           std::abs(operand.column_stride) > operand.itemsize;
      if (crosses && planes.rows * operand.itemsize >= kSquareBytes)
        operand.route = Route::Transposed;
    }
    return planes;
  }
  if (columns < kShortRow && iteration.elements >= 16 * kLongestFoldedRow) {
    Planes planes = fold(iteration);
    if (!planes.has(Route::Packed) && planes.rows >= 8) return planes;
  }
  return cut(iteration, 1, 1);
}

}  // namespace lanewise::engine::cpu
