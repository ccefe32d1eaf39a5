#include "lanewise/reductions.hpp"

#include <cmath>

#include "api/arguments.hpp"
#include "base/error.hpp"
#include "call/call.hpp"

namespace lanewise {
namespace {

std::uint64_t axes_mask(const std::vector<int>& axes, int rank) {
  std::uint64_t mask = 0;
  for (int bit = 0; axes.empty() && bit < rank; ++bit) mask = mask << 1U | 1U;
  for (const int axis : axes) {
    if (axis < -rank || axis >= rank)
      refuse(ErrorKind::Value, "axis {} is out of range for {} dimensions", axis, rank);
    const std::uint64_t bit = std::uint64_t{1} << (rank - 1 - (axis + rank) % rank);
    if ((mask & bit) != 0) refuse(ErrorKind::Value, "axis {} is repeated", axis);
    mask |= bit;
  }
  return mask;
}

}  // namespace

Array detail::reduce(std::string_view name, const Argument& input, const Over& over,
                     std::optional<double> setting) {
  const auto formula = call::naming_errors(std::string(name), [&] {
    const auto rank = std::min<std::size_t>(ArgumentReader::read(input).rank, kMaxRank);
    return ops::reduction_formula(name, axes_mask(over.axes, static_cast<int>(rank)), over.keepdims,
                                  std::nullopt);
  });
  const std::array<Argument, 2> inputs{input, setting.value_or(0)};
  std::array<std::optional<Array>, 1> made;
  run(*formula, over.config, std::span(inputs).first(setting ? 2 : 1), {}, made);
  return std::move(made[0]).value();
}

Array vector_norm(const Argument& input, const Over& over, double order) {
  if (std::isinf(order)) return detail::reduce(order > 0 ? "norm_max" : "norm_min", input, over);
  if (order != 0 && order != 1 && order != 2) return detail::reduce("norm", input, over, order);
  return detail::reduce(fmt::format("norm_{}", static_cast<int>(order)), input, over);
}

}  // namespace lanewise
