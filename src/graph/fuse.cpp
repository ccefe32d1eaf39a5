#include "graph/fuse.hpp"

#include "graph/overlaps.hpp"
#include "graph/passes.hpp"

namespace lanewise::graph {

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
  run(join_calls, Joining::Temporaries);
  join_calls(graph, dependencies, Joining::SharedData);
}

}  // namespace lanewise::graph
