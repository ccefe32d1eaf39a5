#include "takeover/scope.hpp"

#include <algorithm>

namespace lanewise::takeover {

constexpr std::int64_t kShortRow = 64;

LayoutKind kind_of(const plan::Iteration& iteration) {
  using Walked = plan::Iteration::Operand;
  const auto any = [&](auto holds) { return std::ranges::any_of(iteration.operands, holds); };
  if (any([](const Walked& x) { return x.strides[0] != 0 && x.fastest() != 0; }))
    return LayoutKind::Transposed;
  if (iteration.rank() > 1 && iteration.shape[0] < kShortRow) return LayoutKind::ShortRows;
  if (any([](const Walked& x) { return x.strides[0] != 0 && x.strides[0] != x.itemsize; }))
    return LayoutKind::Strided;
  return iteration.rank() > 1 ? LayoutKind::Rows : LayoutKind::Contiguous;
}

LayoutKind kind_of(const plan::RowLoops& loops) {
  const auto steps_by_items = [&](const plan::Iteration& iteration) {
    for (std::size_t i = 0; i < iteration.operands.size(); ++i) {
      const plan::Iteration::Operand& x = iteration.operands[i];
      if (!loops.is_reduced[i] && x.strides[0] != x.itemsize) return false;
    }
    return true;
  };
  if (steps_by_items(loops.positions)) {
    if (loops.positions.shape[0] < kShortRow) return LayoutKind::ShortRows;
    return loops.rows.elements > 1 ? LayoutKind::Rows : LayoutKind::Contiguous;
  }
  const bool has_columns = steps_by_items(loops.rows) && loops.rows.shape[0] >= kShortRow;
  return has_columns ? LayoutKind::Transposed : LayoutKind::Strided;
}

}  // namespace lanewise::takeover
