#include "graph/liveness.hpp"

#include <map>
#include <numeric>

namespace lanewise::graph {

std::vector<std::optional<Lifetime>> find_lifetimes(const Graph& graph) {
  std::vector<std::optional<Lifetime>> lifetimes(graph.buffers.size());
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const Argument& argument : graph.nodes[id].arguments) {
      if (!argument.reads() && !argument.writes()) continue;
      std::optional<Lifetime>& lifetime = lifetimes[argument.view.buffer];
      lifetime = {lifetime ? lifetime->first : id, id};
    }
  }
  return lifetimes;
}

void share_temporaries(Graph& graph, std::int64_t least_bytes) {
  std::vector<std::vector<BufferId>> starting(graph.nodes.size());
  std::vector<std::vector<BufferId>> ending(graph.nodes.size());
  const std::vector<std::optional<Lifetime>> lifetimes = find_lifetimes(graph);
  for (BufferId id = 0; id < lifetimes.size(); ++id) {
    const std::optional<Lifetime>& lifetime = lifetimes[id];
    if (!lifetime || graph.buffers[id].is_kept || graph.buffers[id].bytes < least_bytes) continue;
    starting[lifetime->first].push_back(id);
    ending[lifetime->last].push_back(id);
  }

  std::vector<BufferId> homes(graph.buffers.size());
  std::iota(homes.begin(), homes.end(), BufferId{0});
  // By size. Of equal ones, the first has been idle longest.
  std::multimap<std::int64_t, BufferId> idle;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (const BufferId buffer : starting[id]) {
      const Buffer& wanted = graph.buffers[buffer];
      const auto found = idle.lower_bound(wanted.bytes);
      if (found != idle.end() && found->first <= 2 * wanted.bytes &&
          graph.buffers[found->second].place == wanted.place)
        homes[buffer] = idle.extract(found).mapped();
    }
    for (Argument& argument : graph.nodes[id].arguments) {
      if (argument.is_array()) argument.view.buffer = homes[argument.view.buffer];
    }
    for (const BufferId buffer : ending[id])
      idle.emplace(graph.buffers[homes[buffer]].bytes, homes[buffer]);
  }
}

}  // namespace lanewise::graph
