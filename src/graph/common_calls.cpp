#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/hash.hpp"
#include "graph/passes.hpp"

namespace lanewise::graph {
namespace {

/// Each copy of a call has its origins, so with no bound, repeats and views would take quadratic
/// time.
constexpr std::size_t kMostOrigins = 32;

class CommonCalls {
 public:
  CommonCalls(Graph& graph, const Dependencies& dependencies)
      : graph_(graph),
        dependencies_(dependencies),
        uses_(graph.buffers.size()),
        originals_(dependencies.size()) {
    std::iota(originals_.begin(), originals_.end(), AccessId{0});
    AccessId id = 0;
    for (const Node& node : graph.nodes) {
      for (const Argument& argument : node.arguments) {
        if (argument.writes()) ++uses_[argument.view.buffer].writes;
        if (argument.reads() && !dependencies[id].is_covered)
          uses_[argument.view.buffer].is_read_beyond = true;
        ++id;
      }
    }
    known_.reserve(graph.nodes.size());
  }

  /// Takes the nodes in order, and returns whether this one stays.
  bool visit(NodeId id) {
    Node& node = graph_.nodes[id];
    for (Argument& argument : node.arguments) {
      if (!argument.reads()) continue;
      argument.view.buffer =
          graph_.buffers[argument.view.buffer].replaced_by.value_or(argument.view.buffer);
    }
    const auto is_final = [&](const Argument& x) {
      return !x.writes() || uses_[x.view.buffer].writes == 1;
    };
    if (node.is_foreign() || !std::ranges::all_of(node.arguments, is_final)) return true;
    const auto [entry, added] = known_.try_emplace(hash_of(id), id);
    if (added || !repeats(id, entry->second)) return true;
    replace(id, entry->second);
    return false;
  }

 private:
  struct Use {
    std::uint32_t writes = 0;
    /// Some read is of more than a write gave.
    bool is_read_beyond = false;
  };

  /// With its view, this identifies the values that a read finds.
  AccessId version_of(NodeId node, std::size_t argument) const {
    const AccessId source = dependencies_[dependencies_.id_of(node, argument)].source;
    return source != kNone ? originals_[source] : kNone;
  }

  std::uint64_t hash_of(NodeId id) const {
    const Node& node = graph_.nodes[id];
    Hasher hasher;
    hasher(node.formula->id);
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const Argument& argument = node.arguments[i];
      hasher(argument.number.bits + argument.variable);
      hasher(reinterpret_cast<std::uintptr_t>(argument.view.layout));
      if (!argument.reads()) continue;
      hasher(std::uint64_t{argument.view.buffer} << 32U | version_of(id, i));
      hasher(static_cast<std::uint64_t>(argument.view.offset));
    }
    return hasher.finish();
  }

  /// Whether the later call gives what the earlier did, into temporaries that nothing else needs.
  bool repeats(NodeId later, NodeId earlier) const {
    const Node& own = graph_.nodes[later];
    const Node& other = graph_.nodes[earlier];
    if (own.formula != other.formula || !(own.settings == other.settings)) return false;
    const auto fields = [](const Argument& x) {
      return std::tie(x.kind, x.is_zero_dim, x.variable, x.view.dtype, x.view.offset, x.view.layout,
                      x.number.dtype, x.number.kind, x.number.bits, x.number.imaginary);
    };
    for (std::size_t i = 0; i < own.arguments.size(); ++i) {
      const Argument& argument = own.arguments[i];
      const BufferId buffer = argument.view.buffer;
      if (fields(argument) != fields(other.arguments[i])) return false;
      if (argument.reads() && (buffer != other.arguments[i].view.buffer ||
                               version_of(later, i) != version_of(earlier, i)))
        return false;
      if (argument.writes() && (graph_.buffers[buffer].is_kept || uses_[buffer].is_read_beyond))
        return false;
    }
    return true;
  }

  void replace(NodeId later, NodeId earlier) {
    const Node& own = graph_.nodes[later];
    Node& other = graph_.nodes[earlier];
    if (other.origins.size() < kMostOrigins)
      other.origins.insert(other.origins.end(), own.origins.begin(), own.origins.end());
    for (std::size_t i = 0; i < own.arguments.size(); ++i) {
      if (!own.arguments[i].writes()) continue;
      graph_.buffers[own.arguments[i].view.buffer].replaced_by = other.arguments[i].view.buffer;
      originals_[dependencies_.id_of(later, i)] = dependencies_.id_of(earlier, i);
    }
  }

  Graph& graph_;
  const Dependencies& dependencies_;
  std::vector<Use> uses_;
  /// For each write, the one that stands for it.
  std::vector<AccessId> originals_;
  /// The first call with each hash.
  std::unordered_map<std::uint64_t, NodeId> known_;
};

}  // namespace

bool share_common_calls(Graph& graph, const Dependencies& dependencies) {
  CommonCalls common(graph, dependencies);
  std::vector<bool> stays(graph.nodes.size());
  for (NodeId id = 0; id < stays.size(); ++id) stays[id] = common.visit(id);
  return graph.keep_only(stays);
}

}  // namespace lanewise::graph
