#pragma once

#include "graph/graph.hpp"

// Calls that cannot be one kernel, such as time steps, can still share the cache. Each is cut into
// bands of rows, and a thread takes one band through all the calls. A call trails those that it
// waits for by as many rows as its stencil reaches, so nothing is computed twice and no bit
// changes.
namespace lanewise::graph {

/// Consecutive nodes that run band by band. A band of a part may run once the earlier parts are
/// done with that band and with all before it.
struct Sweep {
  /// Where a thread keeps the rows that its band needs of a temporary, which is never stored whole.
  /// Offsets are in bytes.
  struct Window {
    BufferId buffer = 0;
    /// In the temporary, the window of band `b` starts at `start + b * advance`.
    std::int64_t start = 0;
    std::int64_t advance = 0;
    /// So many of its first bytes were computed by earlier bands.
    std::int64_t halo = 0;
    /// Where it lies in a thread's memory.
    std::int64_t place = 0;
  };

  /// How one node takes part.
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
  std::vector<Window> windows{};
  /// The memory that each thread needs for them.
  std::int64_t window_bytes = 0;
};

/// In order, for a graph on the CPU that has no foreign work and no input that must be copied.
/// `cache_bytes` is the size of the last-level cache.
std::vector<Sweep> find_sweeps(const Graph& graph, std::int64_t cache_bytes);

}  // namespace lanewise::graph
