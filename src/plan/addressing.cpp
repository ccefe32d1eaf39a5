#include "plan/addressing.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace lanewise {

std::string_view name(Addressing addressing) {
  constexpr std::array<std::string_view, 3> kNames{"contiguous", "block", "linear"};
  return kNames[static_cast<std::size_t>(addressing)];
}

namespace plan {
namespace {

using Walked = Iteration::Operand;

/// The largest offset between two elements. It is in elements, or in bytes for an array whose
/// strides are not whole elements.
std::int64_t span_of(const Walked& operand, const Dims& shape) {
  std::int64_t bytes = 0;
  bool whole = true;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    bytes += (shape[dim] - 1) * std::abs(operand.strides[dim]);
    whole = whole && operand.strides[dim] % operand.itemsize == 0;
  }
  return whole ? bytes / operand.itemsize : bytes;
}

bool has_stride(const Walked& operand, bool (*wanted)(std::int64_t)) {
  return std::any_of(operand.strides.begin(), operand.strides.end(), wanted);
}
bool is_broadcast(const Walked& operand) {
  return has_stride(operand, [](std::int64_t stride) { return stride == 0; });
}
bool is_reversed(const Walked& operand) {
  return has_stride(operand, [](std::int64_t stride) { return stride < 0; });
}

/// The limit that its strides from row to row break, or "". A tile spans dimensions 0 and `tiled`.
std::string broken_by_rows(const Walked& operand, const Dims& shape, std::size_t tiled,
                           const BlockLimits& limits) {
  std::vector order{operand.fastest(), std::size_t{0}, tiled};
  for (std::size_t dim = 1; dim < shape.size(); ++dim) order.push_back(dim);
  std::size_t inner = order.front();
  std::size_t seen = 1;
  for (auto dim = order.begin(); dim != order.end(); ++dim) {
    if (dim == order.begin() || std::find(order.begin(), dim, *dim) != dim) continue;
    const std::int64_t stride = operand.strides[*dim];
    if (stride % limits.stride_multiple != 0)
      return fmt::format("a stride of {} bytes (not a multiple of {})", stride,
                         limits.stride_multiple);
    if (stride > limits.max_stride)
      return fmt::format("a stride of {} bytes (the limit is {})", stride, limits.max_stride);
    if (++seen <= limits.nested && stride != 0 && stride < operand.strides[inner] * shape[inner])
      return "dimensions that are not nested in the order of the loops";
    inner = *dim;
  }
  return "";
}

/// Why a descriptor cannot express the operand, or "" if it can.
std::string broken_limit(const Walked& operand, const Dims& shape, std::size_t tiled,
                         const BlockLimits& limits) {
  if (!limits.zero_stride && is_broadcast(operand)) return "a stride of 0 (it is broadcast)";
  if (!limits.negative_stride && is_reversed(operand)) return "a negative stride";
  if (const std::int64_t span = span_of(operand, shape); span > limits.max_span) {
    return fmt::format("a span of {} elements (the limit is {})", span, limits.max_span);
  }
  if (!limits.gaps_in_rows && operand.strides[operand.fastest()] != operand.itemsize) {
    return "gaps between the elements of its rows";
  }
  if (shape.size() > limits.max_rank)
    return fmt::format("{} dimensions (the limit is {})", shape.size(), limits.max_rank);
  return broken_by_rows(operand, shape, tiled, limits);
}

int index_bits(const Iteration& iteration) {
  std::int64_t largest = iteration.elements - 1;
  for (const Walked& operand : iteration.operands) {
    largest = std::max(largest, span_of(operand, iteration.shape));
  }
  return largest > std::numeric_limits<std::int32_t>::max() ? 64 : 32;
}

template <class Predicate>
std::optional<std::size_t> find_operand(const Iteration& iteration, Predicate holds) {
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    if (holds(iteration.operands[k])) return k;
  }
  return std::nullopt;
}

/// Why the operands are not one flat loop, or "" if they are.
std::string why_not_contiguous(const Iteration& iteration,
                               FunctionRef<std::string(std::size_t)> operand_name) {
  if (const auto k = find_operand(iteration, is_broadcast)) {
    return fmt::format("{} is broadcast, by a stride of 0", operand_name(*k));
  }
  if (const auto k = find_operand(iteration, is_reversed)) {
    return fmt::format("{} runs against the output, by a negative stride", operand_name(*k));
  }
  const auto k = find_operand(iteration, [&](const Walked& operand) {
    const Layout dense = dense_layout(Dims(iteration.shape.rbegin(), iteration.shape.rend()),
                                      row_major_order(iteration.rank()), operand.itemsize);
    return !std::equal(operand.strides.begin(), operand.strides.end(), dense.strides.rbegin());
  });
  return k ? fmt::format("{} is not dense in the output's order", operand_name(*k)) : "";
}

/// For a transpose on a target that stages tiles. `choice` is block addressing so far.
Choice stage(Choice choice, const Iteration& iteration, const TargetInfo& target) {
  const Staging& staging = target.staging.value();
  const std::size_t tiled = choice.tile_dimension;
  const std::int64_t side = std::min(iteration.shape[0], iteration.shape[tiled]);
  if (side < staging.least_side || iteration.rank() > staging.max_rank) {
    return {Addressing::Linear, choice.index_bits, 0,
            fmt::format("{}, but tiles on {} need sides of {} or more and at most {} dimensions",
                        choice.reason, target.name, staging.least_side, staging.max_rank)};
  }
  const auto is_staged = [&](const Walked& operand) {
    return !operand.is_output && !operand.is_index && operand.strides[0] != 0 &&
           operand.fastest() == tiled;
  };
  const auto is_past_limits = [&](const Walked& operand) {
    return is_staged(operand) &&
           !broken_limit(operand, iteration.shape, tiled, target.block).empty();
  };
  choice.descriptors =
      find_operand(iteration, is_staged) && !find_operand(iteration, is_past_limits);
  return choice;
}

}  // namespace

Choice choose_addressing(const Iteration& iteration, const TargetInfo& target, bool prefer_block,
                         FunctionRef<std::string(std::size_t)> operand_name) {
  if (iteration.elements == 0) return {Addressing::Contiguous, 32, 0, "there are no elements"};
  const int bits = index_bits(iteration);
  const auto crossing = find_operand(iteration, [](const Walked& operand) {
    return operand.strides[0] != 0 && operand.fastest() != 0;
  });

  if (!crossing && !prefer_block) {
    std::string obstacle = why_not_contiguous(iteration, operand_name);
    if (!obstacle.empty()) return {Addressing::Linear, bits, 0, std::move(obstacle)};
    return {Addressing::Contiguous, bits, 0, "all operands are dense, with one shape and order"};
  }

  Choice block{Addressing::Block, bits, iteration.rank() > 1 ? 1U : 0U,
               fmt::format("prefer_block is set, and {} can tile every operand", target.name)};
  if (crossing) {
    block.tile_dimension = iteration.operands[*crossing].fastest();
    block.reason = fmt::format("{} and the output disagree on their fastest dimension",
                               operand_name(*crossing));
    if (target.staging) return stage(std::move(block), iteration, target);
  }
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    const std::string limit =
        broken_limit(iteration.operands[k], iteration.shape, block.tile_dimension, target.block);
    if (limit.empty()) continue;
    return {Addressing::Linear, bits, 0,
            fmt::format("{} has {}, which block addressing on {} cannot express", operand_name(k),
                        limit, target.name)};
  }
  return block;
}

}  // namespace plan
}  // namespace lanewise
