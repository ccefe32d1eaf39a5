#include "graph/sweeps.hpp"

#include <algorithm>

namespace lanewise::graph {
namespace {

/// Each node is compared with all before it in its sweep.
constexpr std::size_t kLongestSweep = 64;
/// A sweep keeps its temporaries until it ends.
constexpr std::size_t kMostSweptTemporaries = 8;
/// The share of the cache for a band. The rows by which calls trail may take as much again.
constexpr std::int64_t kBandsInCache = 4;

/// The bytes of a view's first row, and the step to the next. The step is 0 if it is not cut.
struct Strip {
  BufferId buffer;
  bool is_written;
  std::int64_t low;
  std::int64_t high;
  std::int64_t step;
  std::int64_t rows;

  std::int64_t start() const { return low + std::min<std::int64_t>(0, step * (rows - 1)); }
  std::int64_t end() const { return high + std::max<std::int64_t>(0, step * (rows - 1)); }
};

Strip strip_of(const Argument& argument, const Sweep::Part& part) {
  const View& view = argument.view;
  Strip strip{view.buffer, argument.writes(), view.offset, view.offset + itemsize(view.dtype),
              0,           part.rows};
  for (std::size_t dim = 0; dim < view.layout->rank(); ++dim) {
    const std::int64_t stride = view.layout->strides[dim];
    if (dim == part.axis) {
      strip.step = stride;
    } else {
      (stride < 0 ? strip.low : strip.high) += stride * (view.layout->shape[dim] - 1);
    }
  }
  return strip;
}

/// Along the slowest axis of its last output, if that is long enough to be worth cutting.
Sweep::Part part_of(const Node& node, std::int64_t least_bytes) {
  // By PyTorch's rules, a band of one element would not take 0-d inputs alone.
  const bool takes_any_shape =
      node.shape().size() > 1 || std::ranges::any_of(node.arguments, [](const Argument& argument) {
        return argument.reads() && !argument.is_zero_dim;
      });
  if (node.has_rows() || node.has_tables() || node.indices != 0 || !takes_any_shape) return {};
  const plan::Layout& layout = *node.arguments.back().view.layout;
  Sweep::Part part;
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.shape[dim] > 1 && layout.strides[dim] > (part.axis ? layout.strides[*part.axis] : 0))
      part = {dim, layout.shape[dim]};
  }
  return part.axis && layout.strides[*part.axis] * part.rows >= least_bytes ? part : Sweep::Part{};
}

/// By how many rows `later` must trail `earlier`, which it overlaps. Nothing if no number will do.
std::optional<std::int64_t> rows_between(const Strip& earlier, const Strip& later) {
  const bool is_cut = earlier.rows > 1;
  if (!is_cut && later.rows == 1) return 0;
  const std::int64_t step = is_cut ? earlier.step : later.step;
  if (step <= 0 || (is_cut && later.rows > 1 && later.step != step)) return std::nullopt;
  // The last byte of the later row must lie before the first of the earlier call's next row.
  const std::int64_t reach = later.high - 1 - earlier.low;
  return reach >= 0 ? reach / step : -((step - 1 - reach) / step);
}

/// Grows one sweep, node by node.
class SweepBuilder {
 public:
  SweepBuilder(const Graph& graph, std::span<const std::vector<BufferId>> last_uses,
               std::int64_t cache_bytes, NodeId first)
      : graph_(graph), last_uses_(last_uses), band_bytes_(cache_bytes / kBandsInCache) {
    sweep_.first = first;
  }

  /// False if the node must begin another sweep, after which none may be added.
  bool add(NodeId id, const std::vector<bool>& is_begun) {
    const Node& node = graph_.nodes[id];
    // Errors must come in the order of their calls, and after the writes before them.
    if (node.can_fail || sweep_.parts.size() == kLongestSweep) return false;
    Sweep::Part part = part_of(node, band_bytes_);
    std::vector<Strip> strips;
    for (const Argument& argument : node.arguments) {
      if (!argument.reads() && !argument.writes()) continue;
      strips.push_back(strip_of(argument, part));
      const std::optional<BufferId> home = home_of(argument.view.buffer, is_begun);
      if (!home) return false;
      strips.back().buffer = *home;
    }
    const std::optional<std::int64_t> lag = lag_of(strips);
    if (!lag) return false;
    part.lag = *lag;
    if (part.axis && !add_rows(strips, part.lag)) return false;
    sweep_.parts.push_back(part);
    sweep_.homes = homes_;
    strips_.push_back(std::move(strips));
    for (const BufferId dead : last_uses_[id]) {
      if (const auto own = homes_.find(dead); own != homes_.end()) free_.push_back(own->second);
    }
    return true;
  }

  /// Nothing if it would save no pass over memory.
  std::optional<Sweep> finish() && {
    std::int64_t bytes = 0;
    for (const auto& [buffer, size] : sizes_) bytes += size;
    if (!reuses_ || bytes <= band_bytes_ * kBandsInCache) return std::nullopt;
    sweep_.band_rows = band_bytes_ / row_bytes_;
    for (const Sweep::Part& part : sweep_.parts)
      sweep_.bands = std::max(sweep_.bands, (part.rows + part.lag - 1) / sweep_.band_rows + 1);
    return std::move(sweep_);
  }

 private:
  /// The buffer whose memory this one uses. Nothing if the sweep has too many temporaries.
  std::optional<BufferId> home_of(BufferId buffer, const std::vector<bool>& is_begun) {
    if (const auto known = homes_.find(buffer); known != homes_.end()) return known->second;
    const std::int64_t bytes = graph_.buffers[buffer].bytes;
    if (bytes == 0 || is_begun[buffer]) return buffer;
    const auto fits = std::ranges::find_if(
        free_, [&](BufferId other) { return graph_.buffers[other].bytes >= bytes; });
    BufferId home = buffer;
    if (fits != free_.end()) {
      home = *fits;
      free_.erase(fits);
    } else if (++temporaries_ > kMostSweptTemporaries) {
      return std::nullopt;
    }
    return homes_[buffer] = home;
  }

  std::optional<std::int64_t> lag_of(const std::vector<Strip>& strips) const {
    std::int64_t lag = 0;
    for (std::size_t i = 0; i < strips_.size(); ++i) {
      for (const Strip& earlier : strips_[i]) {
        for (const Strip& later : strips) {
          const bool meets = earlier.buffer == later.buffer && earlier.start() < later.end() &&
                             later.start() < earlier.end();
          if (!meets || !(earlier.is_written || later.is_written)) continue;
          const std::optional<std::int64_t> rows = rows_between(earlier, later);
          if (!rows) return std::nullopt;
          lag = std::max(lag, sweep_.parts[i].lag + *rows);
        }
      }
    }
    return lag;
  }

  /// Counts the rows of a node that is cut. False if the cache would then hold too few.
  bool add_rows(const std::vector<Strip>& strips, std::int64_t lag) {
    std::unordered_map<BufferId, std::int64_t> sizes = sizes_;
    std::int64_t row_bytes = row_bytes_;
    bool reuses = false;
    for (const Strip& strip : strips) {
      // A band of a transposed operand would take a few bytes from each of its lines.
      if (strip.step != 0 && strip.high - strip.low > 2 * std::abs(strip.step)) return false;
      const std::int64_t size = strip.end() - strip.start();
      reuses = reuses || (size >= band_bytes_ && sizes_.contains(strip.buffer));
      if (sizes.try_emplace(strip.buffer, size).second) row_bytes += std::abs(strip.step);
    }
    const std::int64_t longest = std::max({lag, longest_lag_, std::int64_t{1}});
    if (row_bytes == 0 || longest > band_bytes_ / row_bytes) return false;
    sizes_ = std::move(sizes);
    row_bytes_ = row_bytes;
    longest_lag_ = longest;
    reuses_ = reuses_ || reuses;
    return true;
  }

  const Graph& graph_;
  std::span<const std::vector<BufferId>> last_uses_;
  std::int64_t band_bytes_;
  Sweep sweep_;
  /// The sweep's own, and those of the node that is being added.
  std::unordered_map<BufferId, BufferId> homes_;
  /// For each of its nodes.
  std::vector<std::vector<Strip>> strips_;
  /// The buffers that nodes which are cut touch, and how many bytes of each.
  std::unordered_map<BufferId, std::int64_t> sizes_;
  /// Of one row of all those buffers.
  std::int64_t row_bytes_ = 0;
  std::int64_t longest_lag_ = 0;
  /// A node that is cut touches a large buffer that an earlier one did.
  bool reuses_ = false;
  std::size_t temporaries_ = 0;
  /// The homes of temporaries that have died.
  std::vector<BufferId> free_;
};

}  // namespace

std::vector<Sweep> find_sweeps(const Graph& graph, std::span<const std::vector<BufferId>> last_uses,
                               std::int64_t cache_bytes) {
  std::vector<Sweep> sweeps;
  std::vector<bool> is_begun(graph.buffers.size());
  for (NodeId id = 0; id < graph.nodes.size();) {
    const NodeId first = id;
    if (part_of(graph.nodes[id], cache_bytes / kBandsInCache).axis) {
      SweepBuilder builder(graph, last_uses, cache_bytes, first);
      while (id < graph.nodes.size() && builder.add(id, is_begun)) ++id;
      if (auto sweep = std::move(builder).finish()) sweeps.push_back(std::move(*sweep));
    }
    id = std::max(id, first + 1);
    for (const Node& node : std::span(graph.nodes).subspan(first, id - first)) {
      for (const Argument& argument : node.arguments) {
        if (argument.writes()) is_begun[argument.view.buffer] = true;
      }
    }
  }
  return sweeps;
}

}  // namespace lanewise::graph
