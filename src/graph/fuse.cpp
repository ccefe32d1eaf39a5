#include "graph/fuse.hpp"

#include <algorithm>

#include "base/sorted_set.hpp"
#include "graph/costs.hpp"
#include "graph/overlaps.hpp"
#include "graph/passes.hpp"

namespace lanewise::graph {
namespace {

/// Whether a kernel stores a temporary beside another result.
bool stores_a_temporary_early(const Graph& graph) {
  const auto is_temporary = [&](const Argument& argument) {
    return argument.writes() && !graph.buffers[argument.view.buffer].is_kept;
  };
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return !node.is_foreign() && std::ranges::count_if(node.arguments, &Argument::writes) > 1 &&
           std::ranges::any_of(node.arguments, is_temporary);
  });
}

/// How many times a whole array is loaded or stored.
std::size_t arrays_moved(std::span<const Node> nodes) {
  std::size_t count = 0;
  for (const Node& node : nodes) {
    std::vector<std::pair<BufferId, bool>> moves;
    for (const Argument& argument : node.arguments) {
      if ((argument.reads() || argument.writes()) && !is_broadcast(argument.view))
        moves.emplace_back(argument.view.buffer, argument.writes());
    }
    count += sorted_set(std::move(moves)).size();
  }
  return count;
}

}  // namespace

void fuse(Graph& graph) {
  copy_overlapped_inputs(graph);
  Dependencies dependencies(graph);
  const auto run = [&](auto pass, auto... options) {
    const bool changed = pass(graph, dependencies, options...);
    if (changed) dependencies = Dependencies(graph);
    return changed;
  };
  run(drop_dead_calls);
  run(share_common_calls);
  run(split_short_axes);
  if (run(look_through_views)) {
    run(drop_dead_calls);
    run(share_common_calls);
  }
  run(copy_pairs_for_each_axis);
  run(copy_overwritten_broadcasts);
  run(loop_over_rows);

  // Temporaries first. Otherwise the first op of a statement might join the statement before it,
  // for the sake of one load, and leave its own result to be stored.
  std::vector<Node> other = graph.nodes;
  run(join_calls, Joining::Temporaries);
  join_calls(graph, dependencies, Joining::SharedData);
  if (!stores_a_temporary_early(graph)) return;

  // The same can happen for the sake of a value with several readers, such as one that each step of
  // a loop needs. Joining each expression by itself first is better there, and worse elsewhere.
  std::swap(graph.nodes, other);
  dependencies = Dependencies(graph);
  run(join_calls, Joining::SingleUses);
  run(join_calls, Joining::Temporaries);
  join_calls(graph, dependencies, Joining::SharedData);
  if (arrays_moved(other) <= arrays_moved(graph.nodes)) graph.nodes = std::move(other);
}

}  // namespace lanewise::graph
