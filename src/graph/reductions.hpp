#pragma once

#include "graph/graph.hpp"

// How a call that reduces enters the graph. It loops over all its elements, and writes a reduced
// result through a view that repeats. So it meets the calls before and after it at the same
// element, and the fuser joins them as it joins any others.
namespace lanewise::graph {

/// Gives each result the shape of the loop. If the rows are empty, it instead marks the call as one
/// that the fuser must leave alone, and returns false.
bool widen_reduced_results(Graph& graph, Node& call);

/// For a call whose views had `shape`, and may have lost dimensions of size 1 since. A short sum
/// becomes an elementwise call on slices.
void fit_rows_to_loop(Graph& graph, Node& call, const plan::Dims& shape);

/// Appends a call for each index of the dimension `dim`, which together do the work of `call`.
/// Returns false and appends none, unless the call reduces over other dimensions, and its slices
/// would fit one kernel.
bool append_slices(Graph& graph, const Node& call, std::size_t dim, std::vector<Node>& nodes);

}  // namespace lanewise::graph
