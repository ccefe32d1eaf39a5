#include <algorithm>
#include <bit>

#include "base/sorted_set.hpp"
#include "graph/costs.hpp"
#include "graph/passes.hpp"
#include "graph/reductions.hpp"

// A pair is a temporary that is larger than all that it is made from, such as `x[:, None] - y`.
// These passes keep reductions of a pair from storing it.
namespace lanewise::graph {
namespace {

/// Whether a call is computed element by element, and could run in another place or twice.
bool is_plain(const Node& node) {
  return !node.is_foreign() && !node.can_fail && !node.has_rows();
}

/// The one short dimension along which a view repeats, as a bit of a mask of dimensions.
std::uint64_t short_repeat_of(const plan::Layout& layout) {
  const auto dim =
      static_cast<std::size_t>(std::ranges::find(layout.strides, 0) - layout.strides.begin());
  const bool is_so = layout.rank() > 2 && std::ranges::count(layout.strides, 0) == 1 &&
                     layout.shape[dim] <= kLongestUnrolled;
  return is_so ? std::uint64_t{1} << dim : 0;
}

/// The short dimensions along which a call, or the calls that would share its kernel, repeat a
/// temporary. `known` has those of the calls before it.
std::uint64_t short_repeats(const Graph& graph, const Dependencies& dependencies, NodeId id,
                            std::span<const std::uint64_t> known) {
  std::uint64_t dims = 0;
  for (const Dependencies::Edge& edge : dependencies.edges_into(id)) {
    const NodeId producer = dependencies[edge.earlier].node;
    const Argument& read = dependencies.argument_in(graph, edge.later);
    if (!edge.carries_value || dependencies[edge.earlier].survives || read.is_table ||
        !is_plain(graph.nodes[producer]))
      continue;
    dims |= edge.is_exact ? known[producer] : short_repeat_of(*read.view.layout);
  }
  return dims;
}

class PairCopier {
 public:
  PairCopier(Graph& graph, const Dependencies& dependencies)
      : graph_(graph), dependencies_(dependencies), facts_(graph.nodes.size()) {
    const auto count = static_cast<NodeId>(graph.nodes.size());
    for (NodeId id = 0; id < count; ++id) facts_[id].is_pair = makes_a_pair(id);
    for (NodeId id = count; id-- > 0;) pass_readers_back(id);
  }

  bool run() && {
    if (std::ranges::none_of(facts_, &Facts::is_copied)) return false;
    std::vector<Node> nodes;
    for (NodeId id = 0; id < facts_.size(); ++id) {
      Facts& own = facts_[id];
      own.first_copy = static_cast<NodeId>(nodes.size());
      if (own.axes.empty()) nodes.push_back(graph_.nodes[id]);
      for (const std::uint64_t axes : own.axes) nodes.push_back(copy_for(id, axes, nodes));
    }
    graph_.nodes = std::move(nodes);
    return true;
  }

 private:
  struct Facts {
    bool is_pair = false;
    /// Some value of it goes to memory, whatever is done here.
    bool is_stored = false;
    /// The reductions that its values go to, and their axes. Both are sorted, and empty if it is
    /// stored.
    std::vector<NodeId> reductions;
    std::vector<std::uint64_t> axes;
    NodeId first_copy = 0;

    bool is_copied() const { return axes.size() > 1; }
  };

  bool makes_a_pair(NodeId id) const {
    const Node& node = graph_.nodes[id];
    for (std::size_t i = 0; is_plain(node) && i < node.arguments.size(); ++i) {
      const Argument& argument = node.arguments[i];
      const Dependencies::Access& access = dependencies_[dependencies_.id_of(id, i)];
      if (!argument.reads() || argument.is_table || is_broadcast(argument.view)) continue;
      if (!access.is_covered || !facts_[dependencies_[access.source].node].is_pair) return false;
    }
    return is_plain(node);
  }

  void pass_readers_back(NodeId id) {
    const Node& node = graph_.nodes[id];
    Facts& own = facts_[id];
    if (node.has_rows() && !node.can_fail) {
      own.reductions = {id};
      own.axes = {node.formula->rows.value().axes};
    } else {
      for (std::size_t i = 0; i < node.arguments.size(); ++i)
        own.is_stored = own.is_stored || dependencies_[dependencies_.id_of(id, i)].survives;
      // With more reductions than a kernel holds, those over one axis would store it after all.
      if (own.is_stored || !is_plain(node) || own.reductions.size() > kMostReductions ||
          (own.is_copied() && !own.is_pair))
        own = {.is_stored = true, .reductions = {}, .axes = {}};
    }
    for (const Dependencies::Edge& edge : dependencies_.edges_into(id)) {
      if (!edge.carries_value) continue;
      Facts& producer = facts_[dependencies_[edge.earlier].node];
      if (own.axes.empty() || !edge.is_exact || !dependencies_[edge.later].is_covered)
        producer.is_stored = true;
      if (producer.is_stored || producer.reductions.size() > kMostReductions) continue;
      add_all(producer.reductions, own.reductions);
      add_all(producer.axes, own.axes);
    }
  }

  template <class Item>
  static void add_all(std::vector<Item>& set, const std::vector<Item>& more) {
    set.insert(set.end(), more.begin(), more.end());
    set = sorted_set(std::move(set));
  }

  /// The call as the reductions over `axes` need it. `made` has the calls before it.
  Node copy_for(NodeId id, std::uint64_t axes, const std::vector<Node>& made) {
    Node copy = graph_.nodes[id];
    for (std::size_t i = 0; i < copy.arguments.size(); ++i) {
      View& view = copy.arguments[i].view;
      const Dependencies::Access& access = dependencies_[dependencies_.id_of(id, i)];
      if (copy.arguments[i].writes() && facts_[id].is_copied()) {
        view = graph_.add_temporary(copy.settings.place, view.dtype, view.layout->shape);
      } else if (access.is_covered && facts_[dependencies_[access.source].node].is_copied()) {
        const Facts& source = facts_[dependencies_[access.source].node];
        const auto place = std::ranges::find(source.axes, axes) - source.axes.begin();
        view = made[source.first_copy + static_cast<NodeId>(place)]
                   .arguments[dependencies_.argument_of(access.source)]
                   .view;
      }
    }
    return copy;
  }

  Graph& graph_;
  const Dependencies& dependencies_;
  std::vector<Facts> facts_;
};

}  // namespace

bool split_short_axes(Graph& graph, const Dependencies& dependencies) {
  if (std::ranges::none_of(graph.nodes, &Node::has_rows)) return false;
  std::vector<std::uint64_t> repeats;
  for (NodeId id = 0; id < graph.nodes.size(); ++id)
    repeats.push_back(
        graph.nodes[id].is_foreign() ? 0 : short_repeats(graph, dependencies, id, repeats));
  std::vector<Node> nodes;
  for (NodeId id = 0; id < repeats.size(); ++id) {
    Node& node = graph.nodes[id];
    if (!std::has_single_bit(repeats[id]) ||
        !append_slices(graph, node, static_cast<std::size_t>(std::countr_zero(repeats[id])), nodes))
      nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  return graph.nodes.size() != repeats.size();
}

bool copy_pairs_for_each_axis(Graph& graph, const Dependencies& dependencies) {
  return std::ranges::count_if(graph.nodes, &Node::has_rows) > 1 &&
         PairCopier(graph, dependencies).run();
}

}  // namespace lanewise::graph
