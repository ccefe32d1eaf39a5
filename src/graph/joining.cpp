#include <algorithm>
#include <numeric>

#include "graph/costs.hpp"
#include "graph/merging.hpp"
#include "graph/passes.hpp"

// One pass forward puts each call in a group. A group is open while nothing outside it waits for
// it, and may then sink to the place of a later call and take that in. A closed group stays where
// it is, and takes in only calls that wait for nothing after it. So no cycle can form.
namespace lanewise::graph {
namespace {

/// Upper bounds, for the kernel of a group.
struct Size {
  std::uint32_t length = 0;
  std::uint32_t arrays = 0;
  /// With the arrays that are not read.
  std::uint32_t numbers = 0;
  std::uint32_t reductions = 0;
};

/// Those of a call's rows, if it has any.
using Axes = std::optional<std::uint64_t>;

Axes axes_of(const Node& node) {
  return node.has_rows() ? Axes(node.formula->rows.value().axes) : std::nullopt;
}

bool agree(Axes a, Axes b) {
  return !a || !b || a == b;
}

struct Group {
  /// It runs in this node's place.
  NodeId position = 0;
  /// One past the position of the last group that it waits for.
  NodeId earliest = 0;
  Size size;
  Axes axes;
  bool is_open = true;
};

/// A group that the present call waits for, or that reads the same data.
struct Neighbour {
  NodeId group;
  bool is_awaited = false;
  /// Each edge from it is exact.
  bool may_join = true;
  /// To join it saves a store or a load.
  bool pays = false;
  bool gives_value = false;
};

class Joiner {
 public:
  Joiner(const Graph& graph, const Dependencies& dependencies, Joining joining)
      : graph_(graph),
        dependencies_(dependencies),
        joining_(joining),
        parents_(graph.nodes.size()),
        groups_(graph.nodes.size()),
        outside_reads_(dependencies.size()),
        is_stored_anyway_(dependencies.size()) {
    std::iota(parents_.begin(), parents_.end(), NodeId{0});
    for (AccessId id = 0; id < dependencies.size(); ++id)
      is_stored_anyway_[id] = dependencies[id].survives;
    std::vector<NodeId> last_readers(dependencies.size(), kNone);
    for (const Dependencies::Edge& edge : dependencies.edges()) {
      if (!edge.carries_value) continue;
      ++outside_reads_[edge.earlier];
      const NodeId reader = dependencies[edge.later].node;
      const NodeId other = std::exchange(last_readers[edge.earlier], reader);
      if (!edge.is_exact || !can_share_kernel(edge.earlier, edge.later) ||
          (joining == Joining::SingleUses && other != kNone && other != reader))
        is_stored_anyway_[edge.earlier] = true;
    }
    for (NodeId id = 0; id < graph.nodes.size(); ++id) place(id);
  }

  /// The position of a node's group.
  NodeId position_of(NodeId node) { return groups_[group_of(node)].position; }
  bool needs_store(AccessId write) const {
    return dependencies_[write].survives || outside_reads_[write] != 0;
  }

 private:
  NodeId group_of(NodeId node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  NodeId group_with(AccessId access) { return group_of(dependencies_[access].node); }

  const Argument& argument_at(AccessId id) const { return dependencies_.argument_in(graph_, id); }

  bool can_share_kernel(AccessId a, AccessId b) const {
    const Node& first = graph_.nodes[dependencies_[a].node];
    const Node& second = graph_.nodes[dependencies_[b].node];
    return !first.is_foreign() && !second.is_foreign() && !first.can_fail && !second.can_fail &&
           first.settings == second.settings && agree(axes_of(first), axes_of(second));
  }

  static Size size_of(const Node& node) {
    Size size{node.length, node.indices, 0, node.reductions};
    for (const Argument& argument : node.arguments)
      ++(argument.reads() || argument.writes() ? size.arrays : size.numbers);
    return size;
  }

  Neighbour& neighbour_with(AccessId access) {
    const NodeId group = group_with(access);
    if (seen_.size() <= group) seen_.resize(groups_.size());
    if (seen_[group] >= neighbours_.size() || neighbours_[seen_[group]].group != group) {
      seen_[group] = static_cast<std::uint32_t>(neighbours_.size());
      neighbours_.push_back({group});
    }
    return neighbours_[seen_[group]];
  }

  void find_neighbours(NodeId id) {
    neighbours_.clear();
    const bool shares_data = joining_ == Joining::SharedData;
    for (const Dependencies::Edge& edge : dependencies_.edges_into(id)) {
      Neighbour& neighbour = neighbour_with(edge.earlier);
      neighbour.is_awaited = true;
      neighbour.may_join &= edge.is_exact && can_share_kernel(edge.earlier, edge.later);
      neighbour.pays |= shares_data || (edge.carries_value && !is_stored_anyway_[edge.earlier]);
      neighbour.gives_value |= edge.carries_value;
    }
    for (std::size_t i = 0; shares_data && i < graph_.nodes[id].arguments.size(); ++i) {
      const AccessId read = dependencies_.id_of(id, i);
      const AccessId sibling = dependencies_[read].sibling;
      if (sibling != kNone && can_share_kernel(sibling, read) &&
          !is_broadcast(argument_at(read).view))
        neighbour_with(sibling).pays = true;
    }
  }

  /// Counts the call's reads from a group as inside it, or takes that back. Returns the loads and
  /// stores that they save.
  std::uint32_t move_reads(NodeId id, NodeId group, bool inside) {
    std::uint32_t saved = 0;
    for (std::size_t i = 0; i < graph_.nodes[id].arguments.size(); ++i) {
      const AccessId read = dependencies_.id_of(id, i);
      const Dependencies::Access& access = dependencies_[read];
      if (access.is_covered && group_with(access.source) == group) {
        inside ? --outside_reads_[access.source] : ++outside_reads_[access.source];
        saved += needs_store(access.source) ? 1U : 2U;
      } else if (access.sibling != kNone && group_with(access.sibling) == group) {
        const Argument& other = argument_at(access.sibling);
        const Argument& own = argument_at(read);
        saved += other.view == own.view && other.is_zero_dim == own.is_zero_dim ? 1U : 0U;
      }
    }
    return saved;
  }

  /// Moves the call's group into a neighbour, which keeps its position.
  bool try_join(NodeId id, const Neighbour& neighbour) {
    const NodeId own = group_of(id);
    Group& group = groups_[neighbour.group];
    if (!agree(group.axes, groups_[own].axes)) return false;
    const Size& added = groups_[own].size;
    const Size size{group.size.length + added.length,
                    group.size.arrays + added.arrays - move_reads(id, neighbour.group, true),
                    group.size.numbers + added.numbers, group.size.reductions + added.reductions};
    if (size.length + size.arrays > kLongestKernel || size.numbers > kMostNumbers ||
        size.reductions > kMostReductions ||
        size.arrays > (neighbour.gives_value ? kMostArrays : kMostArraysOfSiblings)) {
      move_reads(id, neighbour.group, false);
      return false;
    }
    group.size = size;
    if (!group.axes) group.axes = groups_[own].axes;
    group.earliest = std::max(group.earliest, groups_[own].earliest);
    parents_[own] = neighbour.group;
    return true;
  }

  void place(NodeId id) {
    groups_[id] = {id, 0, size_of(graph_.nodes[id]), axes_of(graph_.nodes[id])};
    find_neighbours(id);
    const Neighbour* latest_closed = nullptr;
    for (Neighbour& neighbour : neighbours_) {
      Group& group = groups_[neighbour.group];
      if (!neighbour.may_join || !neighbour.pays) continue;
      if (group.is_open && try_join(id, neighbour)) {
        group.position = id;
        neighbour.is_awaited = false;
      } else if (!group.is_open && (latest_closed == nullptr ||
                                    groups_[latest_closed->group].position < group.position)) {
        latest_closed = &neighbour;
      }
    }
    const auto wait_for = [&](const Neighbour& neighbour) {
      if (!neighbour.is_awaited) return;
      Group& group = groups_[neighbour.group];
      group.is_open = false;
      NodeId& earliest = groups_[group_of(id)].earliest;
      earliest = std::max(earliest, group.position + 1);
    };
    for (const Neighbour& neighbour : neighbours_) {
      if (&neighbour != latest_closed) wait_for(neighbour);
    }
    if (latest_closed == nullptr) return;
    const bool can_rise = groups_[group_of(id)].earliest <= groups_[latest_closed->group].position;
    if (!can_rise || !try_join(id, *latest_closed)) wait_for(*latest_closed);
  }

  const Graph& graph_;
  const Dependencies& dependencies_;
  Joining joining_;
  /// A forest, whose roots name the groups.
  std::vector<NodeId> parents_;
  std::vector<Group> groups_;
  /// For each write: the reads of it that its own group does not have.
  std::vector<std::uint32_t> outside_reads_;
  std::vector<bool> is_stored_anyway_;
  /// Of the present call, and for each group, its place there if it has one.
  std::vector<Neighbour> neighbours_;
  std::vector<std::uint32_t> seen_;
};

}  // namespace

bool join_calls(Graph& graph, const Dependencies& dependencies, Joining joining) {
  Joiner joiner(graph, dependencies, joining);
  // For each position, a list of its group's nodes in rising order.
  const auto count = static_cast<NodeId>(graph.nodes.size());
  std::vector<NodeId> first(count, kNone);
  std::vector<NodeId> next(count);
  for (NodeId id = count; id-- > 0;) next[id] = std::exchange(first[joiner.position_of(id)], id);

  std::vector<Node> nodes;
  Merger merger;
  bool changed = false;
  for (const NodeId head : first) {
    if (head == kNone) continue;
    for (NodeId id = head; id != kNone; id = next[id]) {
      merger.add(graph.nodes[id], [&](std::size_t argument) {
        return joiner.needs_store(dependencies.id_of(id, argument));
      });
    }
    changed |= merger.finish(nodes);
  }
  graph.nodes = std::move(nodes);
  return changed;
}

}  // namespace lanewise::graph
