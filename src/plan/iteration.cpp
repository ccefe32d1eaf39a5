#include "plan/iteration.hpp"

#include <algorithm>
#include <cstdlib>

namespace lanewise::plan {
namespace {

std::vector<std::size_t> walk_order(const Dims& shape, const Dims& lead) {
  std::vector<std::size_t> order = row_major_order(shape.size());
  std::erase_if(order, [&](std::size_t dim) { return shape[dim] == 1; });
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(lead[a]) < std::abs(lead[b]);
  });
  return order;
}

/// Appends a slower dimension, or extends the last one if every operand runs on into it.
void add_dimension(Iteration& iteration, std::int64_t size, const Dims& strides) {
  bool runs_on = !iteration.shape.empty();
  for (std::size_t k = 0; runs_on && k < strides.size(); ++k) {
    runs_on = strides[k] == iteration.operands[k].strides.back() * iteration.shape.back();
  }
  if (runs_on) {
    iteration.shape.back() *= size;
    return;
  }
  iteration.shape.push_back(size);
  for (std::size_t k = 0; k < strides.size(); ++k) {
    iteration.operands[k].strides.push_back(strides[k]);
  }
}

}  // namespace

std::size_t Iteration::Operand::fastest() const {
  std::size_t best = 0;
  for (std::size_t dim = 1; dim < strides.size(); ++dim) {
    if (strides[dim] == 0) continue;
    if (strides[best] == 0 || std::abs(strides[dim]) < std::abs(strides[best])) best = dim;
  }
  return best;
}

Iteration make_iteration(const Dims& shape, std::span<const Layout> operands,
                         std::size_t first_output) {
  Iteration iteration;
  iteration.elements = element_count(shape).value_or(0);
  std::vector<Dims> strides;
  for (const Layout& layout : operands) {
    iteration.operands.push_back({0, {}, layout.itemsize, strides.size() >= first_output});
    strides.push_back(broadcast_strides(layout, shape));
  }

  Dims step(operands.size());
  if (iteration.elements <= 1) {
    for (std::size_t k = 0; k < operands.size(); ++k) step[k] = operands[k].itemsize;
    add_dimension(iteration, iteration.elements, step);
    return iteration;
  }
  for (const std::size_t dim : walk_order(shape, strides[first_output])) {
    const bool backward = strides[first_output][dim] < 0;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      step[k] = backward ? -strides[k][dim] : strides[k][dim];
      if (backward) iteration.operands[k].offset += (shape[dim] - 1) * strides[k][dim];
    }
    add_dimension(iteration, shape[dim], step);
  }
  return iteration;
}

}  // namespace lanewise::plan
