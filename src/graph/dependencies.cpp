#include "graph/dependencies.hpp"

#include <algorithm>

#include "base/sorted_set.hpp"
#include "graph/overlaps.hpp"
#include "graph/reindexing.hpp"

namespace lanewise::graph {
namespace {

/// A write that finds more accesses than this in its buffer's history retires the older half.
constexpr std::size_t kMostReads = 64;
constexpr std::size_t kMostWrites = 16;
/// How far back a read looks for a sibling.
constexpr std::size_t kSiblingsTried = 8;

/// An access, with the bytes of its buffer that it lies within.
struct Touch {
  AccessId id;
  const View* view;
  std::int64_t low;
  std::int64_t high;
  bool is_table;

  bool meets(const Touch& other) const { return low < other.high && other.low < high; }
  bool overlaps(const Touch& other) const {
    return meets(other) && (*view == *other.view || may_overlap(*view, *other.view));
  }
  /// For a write: whether it has each byte of the other.
  bool covers(const Touch& other) const {
    if (other.low < low || other.high > high) return false;
    if (*view == *other.view) return true;
    const plan::Layout& layout = *view->layout;
    std::int64_t bytes = layout.itemsize;
    for (std::size_t dim = 0; dim < layout.rank(); ++dim)
      bytes *= layout.strides[dim] != 0 ? layout.shape[dim] : 1;
    return bytes == high - low || Reindexing::find(*view, *other.view, {});
  }
};

/// The accesses to one buffer that later ones are compared with, oldest first.
struct History {
  std::vector<Touch> reads;
  std::vector<Touch> writes;
  /// The last write to retire some of them. It waited for those, so to wait for it is enough.
  std::optional<Touch> anchor;
};

}  // namespace

class Dependencies::Search {
 public:
  Search(Dependencies& found, const Graph& graph)
      : found_(found), graph_(graph), histories_(graph.buffers.size()) {}

  void add(NodeId node) {
    const std::vector<Argument>& arguments = graph_.nodes[node].arguments;
    for (const Argument::Kind kind : {Argument::Kind::Read, Argument::Kind::Write}) {
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i].kind != kind) continue;
        const View& view = arguments[i].view;
        const plan::Extent extent = plan::extent_of(*view.layout).value();
        if (extent.low == extent.high) continue;
        const Touch touch{found_.id_of(node, i), &view, view.offset + extent.low,
                          view.offset + extent.high, arguments[i].is_table};
        History& history = histories_[view.buffer];
        kind == Argument::Kind::Read ? read(touch, history) : write(touch, history);
      }
    }
  }

  void finish() {
    for (BufferId buffer = 0; buffer < histories_.size(); ++buffer) {
      for (const Touch& write : histories_[buffer].writes)
        access(write).survives = graph_.buffers[buffer].is_kept;
    }
  }

 private:
  Access& access(const Touch& touch) { return found_.accesses_[touch.id]; }

  void order(const Touch& earlier, const Touch& later, bool carries_value = false) {
    if (access(earlier).node == access(later).node) return;
    const bool is_exact = *earlier.view == *later.view && !earlier.is_table && !later.is_table;
    found_.edges_.push_back({earlier.id, later.id, carries_value, is_exact});
  }

  void order_after_read(const Touch& read, const Touch& write) {
    order(read, write);
    access(read).overwritten_by = std::min(access(read).overwritten_by, access(write).node);
  }

  void read(const Touch& touch, History& history) {
    Access& own = access(touch);
    bool is_settled = false;
    for (auto write = history.writes.rbegin(); !is_settled && write != history.writes.rend();
         ++write) {
      if (!write->overlaps(touch)) continue;
      order(*write, touch, /*carries_value=*/true);
      is_settled = write->covers(touch);
      if (own.source != kNone) continue;
      own.source = write->id;
      own.is_covered = is_settled;
    }
    if (!is_settled && history.anchor) {
      order(*history.anchor, touch);
      if (own.source == kNone) own.source = history.anchor->id;
    }
    own.sibling = find_sibling(touch, history.reads);
    history.reads.push_back(touch);
  }

  AccessId find_sibling(const Touch& touch, std::span<const Touch> reads) {
    AccessId found = kNone;
    for (const Touch& other : reads.last(std::min(reads.size(), kSiblingsTried))) {
      if (touch.is_table || other.is_table) continue;
      const std::int64_t shared = std::min(touch.high, other.high) - std::max(touch.low, other.low);
      if (2 * shared > touch.high - touch.low && other.view->layout == touch.view->layout &&
          access(other).node != access(touch).node && access(other).source == access(touch).source)
        found = other.id;
    }
    return found;
  }

  void write(const Touch& touch, History& history) {
    if (history.anchor) order(*history.anchor, touch);
    retire_oldest(touch, history);
    std::erase_if(history.reads, [&](const Touch& read) {
      if (!read.overlaps(touch)) return false;
      order_after_read(read, touch);
      return touch.covers(read);
    });
    std::erase_if(history.writes, [&](const Touch& earlier) {
      if (!earlier.overlaps(touch)) return false;
      order(earlier, touch);
      return touch.covers(earlier);
    });
    history.writes.push_back(touch);
  }

  void retire_oldest(const Touch& touch, History& history) {
    const auto retire = [&](std::vector<Touch>& touches, std::size_t most, auto each) {
      if (touches.size() <= most) return;
      const auto end = touches.end() - static_cast<std::ptrdiff_t>(most / 2);
      std::for_each(touches.begin(), end, each);
      touches.erase(touches.begin(), end);
      history.anchor = touch;
    };
    retire(history.reads, kMostReads, [&](const Touch& read) { order_after_read(read, touch); });
    retire(history.writes, kMostWrites, [&](const Touch& write) {
      order(write, touch);
      access(write).survives = true;  // No edge will tell who reads it.
    });
  }

  Dependencies& found_;
  const Graph& graph_;
  std::vector<History> histories_;
};

Dependencies::Dependencies(const Graph& graph) {
  std::size_t count = 0;
  for (const Node& node : graph.nodes) count += node.arguments.size();
  accesses_.reserve(count);
  edges_.reserve(count);
  for (NodeId node = 0; node < graph.nodes.size(); ++node) {
    first_access_.push_back(static_cast<AccessId>(accesses_.size()));
    accesses_.resize(accesses_.size() + graph.nodes[node].arguments.size(), {.node = node});
  }
  Search search(*this, graph);
  for (NodeId node = 0; node < graph.nodes.size(); ++node) {
    first_edge_.push_back(edges_.size());
    search.add(node);
  }
  first_edge_.push_back(edges_.size());
  search.finish();
}

std::vector<NodeId> Dependencies::predecessors(NodeId node) const {
  std::vector<NodeId> nodes;
  for (const Edge& edge : edges_into(node)) nodes.push_back(accesses_[edge.earlier].node);
  return sorted_set(std::move(nodes));
}

}  // namespace lanewise::graph
