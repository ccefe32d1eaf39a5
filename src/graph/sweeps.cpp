#include "graph/sweeps.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/arithmetic.hpp"
#include "graph/liveness.hpp"
#include "graph/windows.hpp"

namespace lanewise::graph {
namespace {

/// Each node is compared with all before it in its sweep.
constexpr std::size_t kLongestSweep = 64;
/// Temporaries that die in a sweep and can have no window. It keeps them until it ends.
constexpr int kMostWholeTemporaries = 2;

// Each of the next three divides the size of the last-level cache.
/// Room for the bands of all threads. The rows by which calls trail may take as much again.
constexpr std::int64_t kBandsInCache = 4;
/// Nodes whose arrays take no more find them in the cache anyway.
constexpr std::int64_t kFootprintsInCache = 2;
/// A smaller array is not cut.
constexpr std::int64_t kLargeArraysInCache = 64;

/// Of one array in a band. Shorter runs would end before the prefetchers are up to speed.
constexpr std::int64_t kBandBytes = 128 << 10;
/// What a stencil reaches past its band was computed on another core, so it should be a small part.
constexpr std::int64_t kBandRowsPerReach = 48;
constexpr std::int64_t kLeastBandsPerThread = 4;
/// Of the bytes that its nodes would move one by one.
constexpr double kMostTrafficLeft = 0.9;

bool is_large(const Node& node, std::int64_t least_bytes) {
  const auto spans_much = [&](const Argument& argument) {
    return argument.is_array() && !argument.is_table && Strip(argument, {}).bytes() >= least_bytes;
  };
  return plan::element_count(node.shape()) >= least_bytes ||
         std::ranges::any_of(node.arguments, spans_much);
}

/// The slowest axis of its last output, unless the node cannot be cut along that.
std::optional<std::size_t> axis_to_cut(const Node& node) {
  const plan::Layout& layout = *node.arguments.back().view.layout;
  std::optional<std::size_t> axis;
  for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
    if (layout.strides[dim] > (axis ? layout.strides[*axis] : 0)) axis = dim;
  }
  // By PyTorch's rules, a band of one element would not take 0-d inputs alone.
  const bool takes_any_shape =
      layout.rank() > 1 || std::ranges::any_of(node.arguments, [](const Argument& argument) {
        return argument.reads() && !argument.is_zero_dim;
      });
  if (!axis || !takes_any_shape || node.indices != 0) return std::nullopt;
  const std::optional<ops::Rows>& rows = node.formula->rows;
  return rows && rows->has(*axis, layout.rank()) ? std::nullopt : axis;
}

/// A band of such an operand would take a few bytes from each of its cache lines.
bool is_transposed(const Strip& strip) {
  return strip.step != 0 && strip.high - strip.low > 2 * std::abs(strip.step);
}

/// Grows one sweep, node by node.
class SweepBuilder {
 public:
  SweepBuilder(const Graph& graph, std::span<const std::optional<Lifetime>> lifetimes, NodeId first,
               std::int64_t cache_bytes)
      : graph_(graph),
        lifetimes_(lifetimes),
        cache_bytes_(cache_bytes),
        threads_(graph.nodes[first].settings.threads) {
    sweep_.first = first;
  }

  /// False, with nothing changed, if the node cannot be the next.
  bool add(NodeId id) {
    const Node& node = graph_.nodes[id];
    // Errors must come in the order of their calls, and after the writes before them.
    if (node.can_fail || node.settings.threads != threads_ ||
        sweep_.parts.size() == kLongestSweep || whole_temporaries_ >= kMostWholeTemporaries)
      return false;
    std::optional<Sweep::Part> part = part_of(node);
    if (!part) return false;
    std::vector<Strip> strips;
    for (const Argument& argument : node.arguments) {
      if (argument.reads() || argument.writes()) strips.emplace_back(argument, *part);
    }
    const std::optional<std::int64_t> lag = lag_of(strips);
    if (!lag || (part->axis && !add_rows(strips, *lag))) return false;
    part->lag = *lag;
    for (const Strip& strip : strips)
      uses_[strip.buffer].push_back({strip, sweep_.parts.size(), *lag});
    sweep_.parts.push_back(*part);
    std::set<BufferId> dying;
    for (const Strip& strip : strips) {
      if (lifetimes_[strip.buffer].value().last == id) dying.insert(strip.buffer);
    }
    for (const BufferId buffer : dying) retire(buffer);
    return true;
  }

  /// Nothing if the nodes are as fast one by one.
  std::optional<Sweep> finish() && {
    if (!saves_traffic()) return std::nullopt;
    choose_bands();
    std::vector<const BufferUse*> temporaries;
    temporaries.reserve(windowed_.size());
    for (const BufferId buffer : windowed_) temporaries.push_back(&uses_.at(buffer));
    add_windows(sweep_, std::move(temporaries));
    return std::move(sweep_);
  }

 private:
  /// A small node runs whole, within some band. A large one must have about the rows of the first.
  std::optional<Sweep::Part> part_of(const Node& node) const {
    if (!is_large(node, cache_bytes_ / kLargeArraysInCache))
      return sweep_.parts.empty() ? std::nullopt : std::optional(Sweep::Part{});
    const std::optional<std::size_t> axis = axis_to_cut(node);
    if (!axis) return std::nullopt;
    const std::int64_t rows = node.shape()[*axis];
    const std::int64_t usual = sweep_.parts.empty() ? rows : sweep_.parts.front().rows;
    if (rows > 4 * usual || usual > 4 * rows || rows < kLeastBandsPerThread * threads_)
      return std::nullopt;
    return Sweep::Part{axis, rows};
  }

  /// The least by which a node with these strips must trail. Nothing if no lag will do.
  std::optional<std::int64_t> lag_of(std::span<const Strip> strips) const {
    std::int64_t lag = 0;
    for (const Strip& later : strips) {
      const auto use = uses_.find(later.buffer);
      if (use == uses_.end()) continue;
      for (const SweptStrip& earlier : use->second) {
        if (!earlier.strip.meets(later) || !(earlier.strip.is_written || later.is_written))
          continue;
        const std::optional<std::int64_t> rows = rows_between(earlier.strip, later);
        if (!rows) return std::nullopt;
        lag = std::max(lag, earlier.lag + *rows);
      }
    }
    return lag;
  }

  /// Counts the rows of a node that is cut. False if the cache would then hold too few.
  bool add_rows(std::span<const Strip> strips, std::int64_t lag) {
    if (std::ranges::any_of(strips, is_transposed)) return false;
    std::map<BufferId, std::int64_t> added;
    for (const Strip& strip : strips) {
      if (!live_rows_.contains(strip.buffer)) added[strip.buffer] = std::abs(strip.step);
    }
    std::int64_t bytes = 0;
    for (const auto& [buffer, step] : live_rows_) bytes += step;
    for (const auto& [buffer, step] : added) bytes += step;
    bytes = std::max(bytes, row_bytes_);
    const std::int64_t reach = std::max(reach_, lag - longest_lag_);
    const std::int64_t held = cache_bytes_ / kBandsInCache / bytes;
    if (std::max(lag, longest_lag_) > held || std::max<std::int64_t>(reach, 1) * threads_ > held)
      return false;
    live_rows_.merge(added);
    row_bytes_ = bytes;
    reach_ = reach;
    longest_lag_ = std::max(lag, longest_lag_);
    return true;
  }

  void retire(BufferId id) {
    live_rows_.erase(id);
    const Buffer& buffer = graph_.buffers[id];
    if (buffer.is_kept || buffer.bytes == 0 || lifetimes_[id].value().first < sweep_.first) return;
    const BufferUse& use = uses_.at(id);
    if (fits_window(use)) {
      windowed_.insert(id);
    } else if (use.front().strip.step != 0) {
      ++whole_temporaries_;
    }
  }

  /// Alone, a large kernel moves each array once, since its stores bypass the cache. In a sweep,
  /// an array is fetched once, and is written back if it changed.
  bool saves_traffic() const {
    std::int64_t alone = 0;
    std::int64_t swept = 0;
    std::int64_t footprint = 0;
    for (const auto& [buffer, use] : uses_) {
      std::map<std::pair<std::size_t, bool>, std::int64_t> passes;
      std::int64_t fetched = 0;
      std::int64_t written = 0;
      for (const SweptStrip& touch : use) {
        const std::int64_t bytes = touch.strip.bytes();
        std::int64_t& pass = passes[{touch.part, touch.strip.is_written}];
        pass = std::max(pass, bytes);
        fetched = std::max(fetched, bytes);
        if (touch.strip.is_written) written = std::max(written, bytes);
      }
      for (const auto& [pass, bytes] : passes) alone += bytes;
      if (!windowed_.contains(buffer)) swept += fetched + written;
      footprint += fetched;
    }
    return footprint > cache_bytes_ / kFootprintsInCache &&
           static_cast<double>(swept) < kMostTrafficLeft * static_cast<double>(alone);
  }

  void choose_bands() {
    std::int64_t rows = 0;
    for (const Sweep::Part& part : sweep_.parts) rows = std::max(rows, part.rows + part.lag);
    std::int64_t widest = 1;
    for (const auto& [buffer, use] : uses_) widest = std::max(widest, use.front().strip.step);
    const std::int64_t wanted = std::max(ceil_div(kBandBytes, widest), kBandRowsPerReach * reach_);
    const std::int64_t most = cache_bytes_ / kBandsInCache / row_bytes_ / threads_;
    const std::int64_t bands =
        std::max(ceil_div(rows, std::min(wanted, most)), kLeastBandsPerThread * threads_);
    sweep_.band_rows = ceil_div(rows, round_up(bands, threads_));
    sweep_.bands = ceil_div(rows, sweep_.band_rows);
  }

  const Graph& graph_;
  std::span<const std::optional<Lifetime>> lifetimes_;
  std::int64_t cache_bytes_;
  int threads_;
  Sweep sweep_;
  std::map<BufferId, BufferUse> uses_;
  /// The temporaries that have died, and that fit a window.
  std::set<BufferId> windowed_;
  /// The bytes in a row of each buffer that has been cut and is still needed.
  std::map<BufferId, std::int64_t> live_rows_;
  /// The largest sum that `live_rows_` has had.
  std::int64_t row_bytes_ = 0;
  /// Among the nodes that are cut: the longest lag, and the most that one node has added to it.
  std::int64_t longest_lag_ = 0;
  std::int64_t reach_ = 0;
  int whole_temporaries_ = 0;
};

}  // namespace

std::vector<Sweep> find_sweeps(const Graph& graph, std::int64_t cache_bytes) {
  const std::vector<std::optional<Lifetime>> lifetimes = find_lifetimes(graph);
  std::vector<Sweep> sweeps;
  for (NodeId first = 0, end = 0; first < graph.nodes.size(); first = std::max(end, first + 1)) {
    SweepBuilder builder(graph, lifetimes, first, cache_bytes);
    for (end = first; end < graph.nodes.size() && builder.add(end);) ++end;
    if (auto sweep = std::move(builder).finish()) sweeps.push_back(std::move(*sweep));
  }
  return sweeps;
}

}  // namespace lanewise::graph
