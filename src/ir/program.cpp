#include "ir/program.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace lanewise::ir {
namespace {

struct Info {
  std::string_view name;
  std::size_t arity;
};

// clang-format off
constexpr auto kInfo = std::to_array<Info>({
    {"const", 0}, {"input", 0}, {"uniform", 0},
    {"add", 2}, {"sub", 2}, {"mul", 2}, {"neg", 1}, {"abs", 1}, {"div", 2},
    {"sqrt", 1}, {"fma", 3}, {"floor", 1}, {"ceil", 1}, {"trunc", 1}, {"round", 1},
    {"and", 2}, {"or", 2}, {"xor", 2}, {"shl", 2}, {"shr", 2},
    {"mul_high", 2}, {"leading_zeros", 1}, {"count_ones", 1},
    {"eq", 2}, {"ne", 2}, {"lt", 2}, {"le", 2},
    {"select", 3}, {"cast", 1}, {"bitcast", 1}, {"real", 1}, {"imag", 1}, {"complex", 2},
    {"call", 4}, {"carry", 1}, {"flag", 2}, {"reduce", 1}, {"load", 3},
    {"estimate_exp2", 1}, {"estimate_reciprocal", 1},
});
// clang-format on
static_assert(kInfo.size() == static_cast<std::size_t>(Primitive::EstimateReciprocal) + 1);

}  // namespace

std::string_view name(Fold fold) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"sum", "product", "max", "min", "argmax", "argmin", "length"});
  return kNames[static_cast<std::size_t>(fold)];
}

std::string_view name(Primitive primitive) {
  return kInfo[static_cast<std::size_t>(primitive)].name;
}

std::size_t arity(Primitive primitive) {
  return kInfo[static_cast<std::size_t>(primitive)].arity;
}

bool Program::has(Primitive primitive) const {
  return std::ranges::any_of(nodes, [&](const Node& node) { return node.primitive == primitive; });
}

bool Program::is_table(std::size_t input) const {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return node.primitive == Primitive::Load && nodes[node.args[0]].bits == input;
  });
}

std::vector<DType> Program::operand_dtypes() const {
  std::vector<DType> dtypes;
  for (const Node& node : nodes) {
    if (node.primitive != Primitive::Input) continue;
    dtypes.resize(std::max<std::size_t>(dtypes.size(), node.bits + 1));
    dtypes[node.bits] = node.dtype;
  }
  for (const Id result : results) dtypes.push_back(nodes[result].dtype);
  return dtypes;
}

std::uint64_t intern(Program& program, const Program& routine) {
  std::vector<Program>& known = program.routines;
  const auto index = static_cast<std::size_t>(std::ranges::find(known, routine) - known.begin());
  if (index == known.size()) known.push_back(routine);
  return index;
}

std::uint64_t hash(const Node& node) {
  Hasher hasher;
  hasher(static_cast<std::uint64_t>(node.primitive) << 8U | static_cast<std::uint64_t>(node.dtype));
  for (const Id arg : node.args) hasher(arg);
  hasher(node.bits);
  return hasher.finish();
}

}  // namespace lanewise::ir
