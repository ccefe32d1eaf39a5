#include "ir/program.hpp"

#include "base/hash.hpp"

namespace lanewise::ir {
namespace {

struct Info {
  std::string_view name;
  std::size_t arity;
};

constexpr auto kInfo = std::to_array<Info>({
    {"const", 0}, {"input", 0}, {"uniform", 0}, {"add", 2},  {"sub", 2},     {"mul", 2},
    {"neg", 1},   {"abs", 1},   {"div", 2},     {"sqrt", 1}, {"fma", 3},     {"and", 2},
    {"or", 2},    {"xor", 2},   {"shl", 1},     {"shr", 1},  {"eq", 2},      {"ne", 2},
    {"lt", 2},    {"le", 2},    {"select", 3},  {"cast", 1}, {"bitcast", 1},
});
static_assert(kInfo.size() == static_cast<std::size_t>(Primitive::Bitcast) + 1);

}  // namespace

std::string_view name(Primitive primitive) {
  return kInfo[static_cast<std::size_t>(primitive)].name;
}

std::size_t arity(Primitive primitive) {
  return kInfo[static_cast<std::size_t>(primitive)].arity;
}

std::uint64_t hash(const Node& node) {
  Hasher hasher;
  hasher(static_cast<std::uint64_t>(node.primitive) << 8U | static_cast<std::uint64_t>(node.dtype));
  for (const Id arg : node.args) hasher(arg);
  hasher(node.bits);
  return hasher.finish();
}

std::uint64_t hash(const Program& program) {
  Hasher hasher;
  for (const Node& node : program.nodes) hasher(hash(node));
  for (const Id result : program.results) hasher(result);
  return hasher.finish();
}

}  // namespace lanewise::ir
