#include "program/drafts.hpp"

#include "base/fork.hpp"

namespace lanewise::program {

void draft_fallible_writes(PreparedCalls& calls) {
  static constinit PerProcess<std::shared_ptr<const ops::Formula>> identity;
  graph::Graph& graph = calls.graph;
  std::vector<graph::Node> nodes;
  nodes.reserve(graph.nodes.size());
  for (graph::Node& node : graph.nodes) {
    std::vector<graph::Node> copies;
    for (graph::Argument& argument : node.arguments) {
      const graph::View given = argument.view;
      if (!node.can_fail || !node.has_tables() || node.has_rows() || !argument.writes() ||
          given.buffer >= calls.arrays.size() || !calls.arrays[given.buffer].is_given())
        continue;
      argument.view = graph.add_temporary(node.settings.place, given.dtype, given.layout->shape);
      copies.push_back(
          {.formula =
               identity.get([] { return ops::FormulaBuilder("copy", {"input"}).finish({0}); }),
           .settings = node.settings,
           .arguments = {graph::Argument::read(argument.view), graph::Argument::write(given)},
           .origins = node.origins});
    }
    nodes.push_back(std::move(node));
    nodes.insert(nodes.end(), copies.begin(), copies.end());
  }
  graph.nodes = std::move(nodes);
}

}  // namespace lanewise::program
