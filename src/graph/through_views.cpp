#include <algorithm>

#include "graph/costs.hpp"
#include "graph/passes.hpp"
#include "graph/reindexing.hpp"

namespace lanewise::graph {
namespace {

double elements_of(const View& view) {
  return static_cast<double>(plan::element_count(view.layout->shape).value());
}

bool repeats_elements(const View& view) {
  const plan::Layout& layout = *view.layout;
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.strides[dim] == 0 && layout.shape[dim] > 1) return true;
  }
  return false;
}

bool can_change_loop(const Node& node) {
  return !node.is_foreign() && !node.can_fail && node.indices == 0 && !node.has_rows();
}

/// Whether its view has the shape of the loop, and so changes with that. A table's does not.
bool follows_loop(const Argument& argument) {
  return argument.is_array() && !argument.is_table;
}

/// What the readers of a write ask of it.
struct Demand {
  /// It goes to memory whatever is done here.
  bool is_stored = false;
  std::uint32_t reads = 0;
  NodeId last_reader = 0;
  /// Those of the reads, without repeats. Empty if each is the write's own.
  std::vector<View> views;
};

class ThroughViews {
 public:
  ThroughViews(Graph& graph, const Dependencies& dependencies)
      : graph_(graph), dependencies_(dependencies), demands_(dependencies.size()) {
    for (const Dependencies::Edge& edge : dependencies.edges()) {
      if (edge.carries_value) note_read(edge);
    }
    for (const Dependencies::Edge& edge : dependencies.edges()) {
      if (edge.carries_value && (!edge.is_exact || !demands_[edge.earlier].views.empty()))
        note_view(edge);
    }
  }

  bool run() && {
    made_.reserve(2 * graph_.nodes.size());
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) rewrite(id);
    graph_.nodes.clear();
    for (Made& each : made_) graph_.nodes.push_back(std::move(each.node));
    return changed_;
  }

 private:
  /// An argument of a node of the new graph.
  struct Link {
    /// For a read: the node and the argument that give it just those elements, with no store.
    NodeId producer = kNone;
    std::uint32_t argument = 0;
    /// For a read: a node of the old graph.
    NodeId overwritten_by = kNone;
    /// For a write.
    std::uint32_t reads = 0;
  };

  struct Made {
    Node node;
    std::vector<Link> links;
  };

  /// A call with those that would share its kernel, in rising order.
  using Cone = std::vector<NodeId>;

  const Argument& old_argument(AccessId id) const { return dependencies_.argument_in(graph_, id); }

  void note_read(const Dependencies::Edge& edge) {
    const Node& producer = graph_.nodes[dependencies_[edge.earlier].node];
    const Node& reader = graph_.nodes[dependencies_[edge.later].node];
    Demand& demand = demands_[edge.earlier];
    ++demand.reads;
    demand.last_reader = dependencies_[edge.later].node;
    demand.is_stored = demand.is_stored || dependencies_[edge.earlier].survives ||
                       !dependencies_[edge.later].is_covered || !can_change_loop(producer) ||
                       reader.is_foreign() || reader.can_fail ||
                       old_argument(edge.later).is_table || reader.shape().empty() ||
                       !(reader.settings == producer.settings) ||
                       old_argument(edge.earlier).view.dtype != old_argument(edge.later).view.dtype;
    if (!edge.is_exact) note_view(edge);
  }

  void note_view(const Dependencies::Edge& edge) {
    Demand& demand = demands_[edge.earlier];
    const View& view = old_argument(edge.later).view;
    if (demand.is_stored || std::ranges::count(demand.views, view) != 0) return;
    demand.views.push_back(view);
    demand.is_stored = demand.views.size() > kMostCopiedViews;
  }

  /// The write that gave all of a read, as it now is.
  std::pair<const Node*, const View*> source_of(AccessId read) const {
    const Dependencies::Access& access = dependencies_[read];
    if (!access.is_covered) return {};
    const Node& producer = made_[places_[dependencies_[access.source].node]].node;
    return {&producer, &producer.arguments[dependencies_.argument_of(access.source)].view};
  }

  void rewrite(NodeId id) {
    Made made{std::move(graph_.nodes[id]), {}};
    if (can_change_loop(made.node)) take_a_producers_loop(id, made.node);
    made.links.reserve(made.node.arguments.size());
    for (std::size_t i = 0; i < made.node.arguments.size(); ++i)
      made.links.push_back(link(dependencies_.id_of(id, i), made.node.arguments[i]));
    places_.push_back(static_cast<NodeId>(made_.size()));
    made_.push_back(std::move(made));
    for (std::size_t i = 0; i < made_.back().links.size(); ++i) {
      Demand& demand = demands_[dependencies_.id_of(id, i)];
      if (!demand.is_stored && !demand.views.empty()) demand.is_stored = !copies_pay(demand);
    }
  }

  /// Unless it loops as one of them already.
  void take_a_producers_loop(NodeId id, Node& node) {
    std::vector<std::pair<const View*, const View*>> candidates;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const auto [producer, written] = source_of(dependencies_.id_of(id, i));
      const View& read = node.arguments[i].view;
      if (producer == nullptr || producer->is_foreign() || producer->can_fail ||
          node.arguments[i].is_table)
        continue;
      if (*written == read) return;
      if (written->dtype == read.dtype && elements_of(*written) == elements_of(read) &&
          producer->settings == node.settings && !producer->has_rows() &&
          !producer->shape().empty())
        candidates.emplace_back(&read, written);
    }
    for (const auto& [read, written] : candidates) {
      std::vector<const plan::Layout*> layouts;
      add_layouts(node, layouts);
      const std::optional<Reindexing> map = Reindexing::find(*read, *written, layouts);
      if (!map) continue;
      for (Argument& argument : node.arguments) {
        if (follows_loop(argument)) argument.view = map->apply(graph_, argument.view);
      }
      changed_ = true;
      return;
    }
  }

  static void add_layouts(const Node& node, std::vector<const plan::Layout*>& layouts) {
    for (const Argument& argument : node.arguments) {
      if ((argument.reads() || argument.writes()) && !argument.is_table)
        layouts.push_back(argument.view.layout);
    }
  }

  /// Gives a read of a view its own copy of the producer, where that pays.
  Link link(AccessId id, Argument& argument) {
    const Dependencies::Access& access = dependencies_[id];
    Link made{.overwritten_by = access.overwritten_by, .reads = demands_[id].reads};
    if (!access.is_covered || demands_[access.source].is_stored) return made;
    NodeId producer = places_[dependencies_[access.source].node];
    const std::size_t result = dependencies_.argument_of(access.source);
    if (made_[producer].node.arguments[result].view != argument.view) {
      if (!copy_cone(producer, result, access.node, argument.view)) return made;
      producer = static_cast<NodeId>(made_.size() - 1);
      argument.view = made_[producer].node.arguments[result].view;
      made.overwritten_by = kNone;
    }
    made.producer = producer;
    made.argument = static_cast<std::uint32_t>(result);
    return made;
  }

  /// Empty if it is too large, or if what it reads from memory changes before the old graph's node
  /// `reader`.
  Cone cone_of(NodeId root, NodeId reader) const {
    Cone cone{root};
    for (std::size_t next = 0; next < cone.size(); ++next) {
      for (const Link& link : made_[cone[next]].links) {
        if (link.producer == kNone && link.overwritten_by < reader) return {};
        if (link.producer == kNone || std::ranges::count(cone, link.producer) != 0) continue;
        if (cone.size() == kMostCopiedCalls) return {};
        cone.push_back(link.producer);
      }
    }
    std::ranges::sort(cone);
    return cone;
  }

  static std::size_t place_in(const Cone& cone, NodeId node) {
    return static_cast<std::size_t>(std::ranges::lower_bound(cone, node) - cone.begin());
  }

  /// The cost of a cone, and of the part of it that other readers keep alive beside its copies.
  std::pair<double, double> work_of(const Cone& cone) const {
    std::vector<std::uint32_t> own_reads(cone.size());
    double work = 0;
    double shared = 0;
    for (std::size_t i = cone.size(); i-- > 0;) {
      const Made& made = made_[cone[i]];
      std::uint32_t reads = 0;
      for (const Link& link : made.links) reads += link.reads;
      const bool is_shared = i + 1 != cone.size() && own_reads[i] < reads;
      double own = made.node.length;
      for (std::size_t k = 0; k < made.links.size(); ++k) {
        const NodeId producer = made.links[k].producer;
        if (producer == kNone && made.node.arguments[k].reads()) own += kCachedLoad;
        if (producer != kNone && !is_shared) ++own_reads[place_in(cone, producer)];
      }
      work += own;
      shared += is_shared ? own : 0;
    }
    return {work, shared};
  }

  /// For a write of the newest node.
  bool copies_pay(const Demand& demand) const {
    const Cone cone = cone_of(static_cast<NodeId>(made_.size() - 1), demand.last_reader);
    if (cone.empty()) return false;
    const auto [work, shared] = work_of(cone);
    if (std::ranges::any_of(demand.views, repeats_elements) && work > kMostRepeated) return false;
    // A view counts as a whole, a half or none, so that a margin does not make the size matter.
    const double whole = elements_of(made_.back().node.arguments.back().view);
    double times = 0;
    for (const View& view : demand.views) {
      const double share = elements_of(view) / whole;
      times += share > 0.6 ? 1 : share > 0.1 ? 0.5 : 0;
    }
    return (times - 1) * work + shared <= kStoreAndLoad;
  }

  /// Appends the calls that compute just the elements of `read`, into new temporaries.
  bool copy_cone(NodeId root, std::size_t result, NodeId reader, const View& read) {
    const Cone cone = cone_of(root, reader);
    std::vector<const plan::Layout*> layouts;
    for (const NodeId member : cone) add_loaded_layouts(made_[member], layouts);
    const std::optional<Reindexing> map =
        cone.empty() ? std::nullopt
                     : Reindexing::find(made_[root].node.arguments[result].view, read, layouts);
    if (!map) return false;
    const std::size_t first = made_.size();
    for (const NodeId member : cone) {
      Made copy = made_[member];
      for (std::size_t i = 0; i < copy.links.size(); ++i) {
        Link& link = copy.links[i];
        View& view = copy.node.arguments[i].view;
        if (copy.node.arguments[i].writes()) {
          view = graph_.add_temporary(copy.node.settings.place, view.dtype, read.layout->shape);
          link.reads = 1;
        } else if (link.producer != kNone) {
          link.producer = static_cast<NodeId>(first + place_in(cone, link.producer));
          view = made_[link.producer].node.arguments[link.argument].view;
        } else if (follows_loop(copy.node.arguments[i])) {
          view = map->apply(graph_, view);
        }
      }
      made_.push_back(std::move(copy));
    }
    return changed_ = true;
  }

  static void add_loaded_layouts(const Made& made, std::vector<const plan::Layout*>& layouts) {
    for (std::size_t i = 0; i < made.links.size(); ++i) {
      const Argument& argument = made.node.arguments[i];
      if (argument.reads() && !argument.is_table && made.links[i].producer == kNone)
        layouts.push_back(argument.view.layout);
    }
  }

  Graph& graph_;
  const Dependencies& dependencies_;
  /// For each access of the old graph.
  std::vector<Demand> demands_;
  std::vector<Made> made_;
  /// For each node of the old graph so far, its place in `made_`.
  std::vector<NodeId> places_;
  bool changed_ = false;
};

}  // namespace

bool look_through_views(Graph& graph, const Dependencies& dependencies) {
  const auto reads_a_view = [&](const Dependencies::Edge& edge) {
    return edge.carries_value && !edge.is_exact && dependencies[edge.later].is_covered;
  };
  return std::ranges::any_of(dependencies.edges(), reads_a_view) &&
         ThroughViews(graph, dependencies).run();
}

}  // namespace lanewise::graph
