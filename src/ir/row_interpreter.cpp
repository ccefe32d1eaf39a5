#include "ir/row_interpreter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/interpreter.hpp"

namespace lanewise::ir {
namespace {

using Row = std::span<const std::uint64_t>;

std::uint64_t number_in(DType dtype, double value) {
  return evaluate({Primitive::Cast, dtype}, DType::Float64, {std::bit_cast<std::uint64_t>(value)});
}

/// The left subtree is the largest perfect one that leaves something for the right.
std::uint64_t pairwise(const Node& step, Row row) {  // NOLINT(misc-no-recursion)
  if (row.size() == 1) return row[0];
  const std::size_t left = std::bit_floor(row.size() - 1);
  return evaluate(step, step.dtype,
                  {pairwise(step, row.first(left)), pairwise(step, row.subspan(left))});
}

std::uint64_t total(Fold fold, DType dtype, Row row) {
  const Node step{fold == Fold::Sum ? Primitive::Add : Primitive::Mul, dtype};
  const std::uint64_t identity = number_in(dtype, fold == Fold::Sum ? 0 : 1);
  return row.empty() ? identity : evaluate(step, dtype, {pairwise(step, row), identity});
}

/// Whether `later` takes the place of `best`.
bool beats(Fold fold, DType dtype, std::uint64_t later, std::uint64_t best) {
  const bool is_least = fold == Fold::Min || fold == Fold::ArgMin;
  const auto [low, high] = is_least ? std::pair(later, best) : std::pair(best, later);
  if (is_float(dtype)) {
    if (std::isnan(to_double(best, dtype))) return false;
    if (std::isnan(to_double(later, dtype))) return true;
    const bool are_zeros = to_double(low, dtype) == 0 && to_double(high, dtype) == 0;
    if (are_zeros && fold < Fold::ArgMax) return low > high;  // Only -0 has a bit set.
  }
  return evaluate({Primitive::Lt, DType::Bool}, dtype, {low, high}) != 0;
}

std::uint64_t far_end(Fold fold, DType dtype) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  if (is_float(dtype)) return number_in(dtype, fold == Fold::Min ? kEndless : -kEndless);
  if (dtype == DType::Bool) return fold == Fold::Min ? 1 : 0;
  return fold == Fold::Min ? integer_max(dtype)
                           : static_cast<std::uint64_t>(integer_min(dtype)) & value_mask(dtype);
}

}  // namespace

std::uint64_t evaluate(Fold fold, DType dtype, Row row) {
  if (fold == Fold::Length) return row.size();
  if (fold <= Fold::Product) return total(fold, dtype, row);
  std::size_t best = 0;
  for (std::size_t i = 1; i < row.size(); ++i) {
    if (beats(fold, dtype, row[i], row[best])) best = i;
  }
  if (fold >= Fold::ArgMax) return best;
  return row.empty() ? far_end(fold, dtype) : row[best];
}

// Each sweep over the row settles the folds of one pass, and the last settles all other nodes.
RowValues interpret_row(const Program& program, std::span<const std::vector<std::uint64_t>> inputs,
                        std::span<const std::uint64_t> uniforms, std::span<char* const> tables) {
  const std::vector<std::uint64_t> zeros(2 * program.operand_dtypes().size());
  RowValues found;
  found.elements.assign(std::max<std::size_t>(inputs.size(), 1),
                        std::vector<std::uint64_t>(program.nodes.size()));
  const auto sweep = [&] {
    found.faults = 0;
    for (std::size_t i = 0; i < found.elements.size(); ++i) {
      found.faults |= interpret(program, inputs.empty() ? zeros : inputs[i], uniforms,
                                found.elements[i], tables);
    }
  };
  // Whether the last sweep came too early for a node's value.
  std::vector<bool> is_stale(program.nodes.size());
  sweep();
  for (std::size_t id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    is_stale[id] = std::ranges::any_of(node.arguments(), [&](Id arg) { return is_stale[arg]; });
    if (node.primitive != Primitive::Reduce) continue;
    if (is_stale[id]) {
      sweep();
      std::fill_n(is_stale.begin(), id, false);
    }
    is_stale[id] = true;
    std::vector<std::uint64_t> row;
    for (std::size_t i = 0; i < inputs.size(); ++i) row.push_back(found.elements[i][node.args[0]]);
    const std::uint64_t value =
        evaluate(static_cast<Fold>(node.bits), program.nodes[node.args[0]].dtype, row);
    for (std::vector<std::uint64_t>& values : found.elements) values[id] = value;
  }
  sweep();
  return found;
}

}  // namespace lanewise::ir
