#pragma once

#include "graph/graph.hpp"

namespace lanewise::graph {

/// Rewrites the nodes as fewer calls that leave the same bits in each buffer that is kept, and give
/// the same bits to each foreign node. No output of a call then overlaps an input, except element
/// for element. It may add temporaries, and leave others unused. Its time is linear in the graph.
void fuse(Graph& graph);

}  // namespace lanewise::graph
