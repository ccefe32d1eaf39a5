#pragma once

#include "graph/graph.hpp"

namespace lanewise::graph {

/// Whether two views may share a byte.
bool may_overlap(const View& a, const View& b);

/// Has each input that its call could overwrite too early copied to a temporary first. After it,
/// the nodes can run one by one as kernels.
void copy_overlapped_inputs(Graph& graph);

/// Whether some output of such a call is also an input.
bool is_in_place(const Node& call);

}  // namespace lanewise::graph
