#include "takeover/scope.hpp"

#include <algorithm>

namespace lanewise::takeover {

LayoutKind kind_of(const plan::Iteration& iteration) {
  constexpr std::int64_t kShortRow = 64;
  using Walked = plan::Iteration::Operand;
  const auto any = [&](auto holds) { return std::ranges::any_of(iteration.operands, holds); };
  if (any([](const Walked& x) { return x.strides[0] != 0 && x.fastest() != 0; }))
    return LayoutKind::Transposed;
  if (iteration.rank() > 1 && iteration.shape[0] < kShortRow) return LayoutKind::ShortRows;
  if (any([](const Walked& x) { return x.strides[0] != 0 && x.strides[0] != x.itemsize; }))
    return LayoutKind::Strided;
  return iteration.rank() > 1 ? LayoutKind::Rows : LayoutKind::Contiguous;
}

}  // namespace lanewise::takeover
