#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace lanewise::graph {

/// The first node that reads or writes a buffer, and the last.
struct Lifetime {
  NodeId first;
  NodeId last;
};

/// For each buffer. Nothing for a buffer that no node touches, which needs no memory.
std::vector<std::optional<Lifetime>> find_lifetimes(const Graph& graph);

/// Has each temporary of at least `least_bytes` take the buffer of an earlier one that is no longer
/// needed, if that is at most twice as large. Nodes that share a buffer must wait for each other,
/// which small ones are not worth.
void share_temporaries(Graph& graph, std::int64_t least_bytes);

}  // namespace lanewise::graph
