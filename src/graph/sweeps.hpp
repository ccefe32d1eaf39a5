#pragma once

#include <unordered_map>

#include "graph/graph.hpp"

// Calls that cannot be one kernel, such as time steps, can still share the cache. Each is cut into
// bands of rows, and all take one band before any takes the next. A call trails those that it waits
// for by as many rows as its stencil reaches, so nothing is computed twice and no bit changes.
namespace lanewise::graph {

/// Consecutive nodes that run band by band.
struct Sweep {
  /// How one of them takes part.
  struct Part {
    /// What it is cut along. With none, it counts as one row.
    std::optional<std::size_t> axis{};
    std::int64_t rows = 1;
    /// Band `b` is the rows from `b * band_rows - lag`, as far as there are any.
    std::int64_t lag = 0;
  };

  NodeId first = 0;
  std::vector<Part> parts{};
  std::int64_t band_rows = 0;
  std::int64_t bands = 0;
  /// For each temporary that is first written in it, the one whose memory it is to use from then
  /// on: itself, or an earlier one that has died.
  std::unordered_map<BufferId, BufferId> homes{};
};

/// In order, for a fused graph that has no foreign work. They cover only nodes that share more
/// memory than the cache holds. `last_uses` has, for each node, the buffers that no later one uses.
std::vector<Sweep> find_sweeps(const Graph& graph, std::span<const std::vector<BufferId>> last_uses,
                               std::int64_t cache_bytes);

}  // namespace lanewise::graph
