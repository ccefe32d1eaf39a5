#pragma once

#include <limits>

#include "graph/graph.hpp"

namespace lanewise::graph {

/// An argument of some node. They are numbered through the whole graph, in order.
using AccessId = std::uint32_t;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// What each node must wait for, and where the values that it reads come from. It describes the
/// graph as it was when this was made.
///
/// Only the latest few accesses of each buffer are compared by their bytes, which keeps the time
/// linear. So there may be edges that are not needed, but none is missing.
class Dependencies {
 public:
  struct Access {
    NodeId node = 0;

    // For a read.
    /// The last write that may have changed it.
    AccessId source = kNone;
    /// That write gave all its elements.
    bool is_covered = false;
    /// The last read before it of about the same memory, in a loop of the same shape.
    AccessId sibling = kNone;
    /// The first node, from its own on, that may change it.
    NodeId overwritten_by = kNone;

    // For a write.
    /// It must reach memory even if no edge carries it.
    bool survives = false;
  };

  /// Two accesses of different nodes, which must stay in order.
  struct Edge {
    AccessId earlier;
    AccessId later;
    /// The later may read what the earlier wrote.
    bool carries_value;
    /// They have one view, so in one loop they meet only at the same element.
    bool is_exact;
  };

  explicit Dependencies(const Graph& graph);

  AccessId id_of(NodeId node, std::size_t argument) const {
    return first_access_[node] + static_cast<AccessId>(argument);
  }
  /// Its place among its node's arguments.
  std::size_t argument_of(AccessId id) const { return id - first_access_[accesses_[id].node]; }
  const Argument& argument_in(const Graph& graph, AccessId id) const {
    return graph.nodes[accesses_[id].node].arguments[argument_of(id)];
  }
  const Access& operator[](AccessId id) const { return accesses_[id]; }
  std::size_t size() const { return accesses_.size(); }

  std::span<const Edge> edges() const { return edges_; }
  std::span<const Edge> edges_into(NodeId node) const {
    return edges().subspan(first_edge_[node], first_edge_[node + 1] - first_edge_[node]);
  }
  /// The nodes that this one waits for, in rising order.
  std::vector<NodeId> predecessors(NodeId node) const;

 private:
  class Search;

  std::vector<Access> accesses_;
  std::vector<AccessId> first_access_;
  std::vector<Edge> edges_;
  std::vector<std::size_t> first_edge_;
};

}  // namespace lanewise::graph
