#include "graph/passes.hpp"

namespace lanewise::graph {

bool drop_dead_calls(Graph& graph, const Dependencies& dependencies) {
  std::vector<bool> is_live(graph.nodes.size());
  for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (node.is_foreign() || node.can_fail) is_live[id] = true;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      if (dependencies[dependencies.id_of(id, i)].survives) is_live[id] = true;
    }
    if (!is_live[id]) continue;
    for (const Dependencies::Edge& edge : dependencies.edges_into(id)) {
      if (edge.carries_value) is_live[dependencies[edge.earlier].node] = true;
    }
  }
  return graph.keep_only(is_live);
}

}  // namespace lanewise::graph
