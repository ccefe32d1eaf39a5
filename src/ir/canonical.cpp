#include "ir/canonical.hpp"

namespace lanewise::ir {

std::vector<Id> walk_order(const Program& program) {
  std::vector<bool> met(program.nodes.size());
  std::vector<Id> order;
  const auto meet = [&](std::span<const Id> ids) {
    for (const Id id : ids) {
      if (!met[id]) order.push_back(id);
      met[id] = true;
    }
  };
  meet(program.results);
  for (std::size_t next = 0; next < order.size();) meet(program.nodes[order[next++]].arguments());
  return order;
}

Digest digest(const Program& program) {
  std::vector<Digest> routines;
  for (const Program& routine : program.routines) routines.push_back(digest(routine));
  const std::vector<Id> order = walk_order(program);
  std::vector<std::uint64_t> places(program.nodes.size());
  for (std::size_t place = 0; place < order.size(); ++place) places[order[place]] = place;

  std::vector<std::uint64_t> words{program.results.size()};
  for (const Id result : program.results) words.push_back(places[result]);
  for (const Id id : order) {
    const Node& node = program.nodes[id];
    words.push_back(static_cast<std::uint64_t>(node.primitive) << 8U |
                    static_cast<std::uint64_t>(node.dtype));
    for (const Id arg : node.arguments()) words.push_back(places[arg]);
    if (node.primitive == Primitive::Call) {
      words.insert(words.end(), routines[node.bits].begin(), routines[node.bits].end());
    } else {
      words.push_back(node.bits);
    }
  }
  return lanewise::digest(words);
}

}  // namespace lanewise::ir
