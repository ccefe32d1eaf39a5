#pragma once

#include "ops/formula.hpp"
#include "plan/iteration.hpp"

namespace lanewise::plan {

/// The two loop nests of a call that reduces. Both have the operands of the call's iteration, and
/// an element's address has the offsets of both.
struct RowLoops {
  /// From row to row, in the order of the largest operand's memory.
  Iteration rows;
  /// Along a row. If the order can change a result, it is row-major whatever the strides.
  Iteration positions;
  /// For each operand: it is an output with one element for each row.
  std::vector<bool> is_reduced;
};

/// The shape of a reduced result.
Dims reduced_shape(const Dims& shape, const ops::Rows& rows);
/// A reduced result, with the axes back that it lacks, so that it broadcasts to a shape of `rank`.
Layout with_reduced_axes(const Layout& layout, std::size_t rank, const ops::Rows& rows);
/// A dense layout for a reduced result, whose dimensions are in the order of `whole`'s.
Layout reduced_layout(const Layout& whole, const ops::Rows& rows);

/// `operands` broadcast to `shape`, and are those of `whole`.
RowLoops make_row_loops(const Dims& shape, std::span<const Layout> operands, const ops::Rows& rows,
                        const Iteration& whole, bool is_ordered);

}  // namespace lanewise::plan
