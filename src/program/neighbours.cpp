#include "program/neighbours.hpp"

#include <algorithm>
#include <cstdlib>

// The columns of a matrix each span nearly all of it, so their spans tell nothing. Their addresses
// modulo the length of a row do: two arrays that share a byte also share it modulo any period.
namespace lanewise::program {
namespace {

using Spans = std::span<BufferSpan>;

/// The period that leaves addresses as they are.
constexpr std::int64_t kUnfolded = 0;
/// With no more pairs than this for each span, the search for a period costs more than it saves.
constexpr std::size_t kFewPairs = 8;
/// How many of a cluster's arrays offer their strides as periods.
constexpr std::size_t kSamples = 5;

/// Where an array lies modulo `period`. The span begins below the period, and may end past it.
BufferSpan fold(std::uint32_t index, const PreparedCalls::Array& buffer, const char* address,
                std::int64_t period) {
  std::int64_t low = 0;
  std::int64_t high = buffer.layout.itemsize;
  for (std::size_t dim = 0; dim < buffer.layout.rank(); ++dim) {
    const std::int64_t stride = buffer.layout.strides[dim];
    const std::int64_t step = period == kUnfolded ? stride : stride % period;
    (step < 0 ? low : high) += step * (buffer.layout.shape[dim] - 1);
  }
  const auto start = reinterpret_cast<std::uintptr_t>(address) + static_cast<std::uintptr_t>(low);
  if (period == kUnfolded) return {index, start, start + static_cast<std::uintptr_t>(high - low)};
  const std::uintptr_t folded = start % static_cast<std::uintptr_t>(period);
  return {index, folded, folded + static_cast<std::uintptr_t>(std::min(high - low, period))};
}

/// Of spans that are sorted by their starts, those that start before `end`.
Spans starting_before(Spans spans, std::uintptr_t end) {
  return {spans.begin(), std::ranges::lower_bound(spans, end, {}, &BufferSpan::low)};
}

/// The later spans that span `i` meets, and the earlier ones that it meets past the period's end.
std::pair<Spans, Spans> met_by(Spans spans, std::size_t i, std::int64_t period) {
  const std::uintptr_t high = spans[i].high;
  const auto end = static_cast<std::uintptr_t>(period);
  const bool wraps = period != kUnfolded && high > end;
  return {starting_before(spans.subspan(i + 1), high),
          wraps ? starting_before(spans.first(i), high - end) : Spans{}};
}

std::size_t count_pairs(Spans spans, std::int64_t period) {
  std::size_t pairs = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const auto [later, earlier] = met_by(spans, i, period);
    pairs += later.size() + earlier.size();
  }
  return pairs;
}

class NeighbourSearch {
 public:
  NeighbourSearch(const std::deque<PreparedCalls::Array>& buffers, std::span<char* const> addresses)
      : buffers_(buffers), addresses_(addresses) {}

  void arrange(Spans spans, std::int64_t period) const {
    for (BufferSpan& span : spans)
      span = fold(span.buffer, buffers_[span.buffer], addresses_[span.buffer], period);
    std::ranges::sort(spans, {}, &BufferSpan::low);
  }

  /// Arranges unfolded spans by the period that leaves the fewest pairs, and returns that.
  std::int64_t separate(Spans cluster) const {
    std::size_t fewest = count_pairs(cluster, kUnfolded);
    std::int64_t best = kUnfolded;
    if (fewest <= kFewPairs * cluster.size()) return best;
    std::array<std::uint32_t, kSamples> samples{};
    for (std::size_t i = 0; i < kSamples; ++i)
      samples[i] = cluster[i * (cluster.size() - 1) / (kSamples - 1)].buffer;
    for (const std::uint32_t sample : samples) {
      const plan::Layout& layout = buffers_[sample].layout;
      for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
        if (layout.shape[dim] == 1) continue;
        const std::int64_t period = std::abs(layout.strides[dim]);
        if (period <= layout.itemsize || period == best) continue;
        arrange(cluster, period);
        const std::size_t pairs = count_pairs(cluster, period);
        if (pairs <= kFewPairs * cluster.size()) return period;
        if (pairs < fewest) std::tie(fewest, best) = std::pair(pairs, period);
      }
    }
    arrange(cluster, best);
    return best;
  }

 private:
  const std::deque<PreparedCalls::Array>& buffers_;
  std::span<char* const> addresses_;
};

/// The first of sorted spans, with all that are joined to it by overlaps.
Spans first_cluster(Spans spans) {
  std::size_t count = 1;
  for (std::uintptr_t end = spans[0].high; count < spans.size() && spans[count].low < end; ++count)
    end = std::max(end, spans[count].high);
  return spans.first(count);
}

}  // namespace

void for_each_neighbour(const std::deque<PreparedCalls::Array>& buffers,
                        std::span<char* const> addresses, std::span<BufferSpan> spans,
                        FunctionRef<void(std::uint32_t, std::uint32_t)> visit) {
  const NeighbourSearch search(buffers, addresses);
  search.arrange(spans, kUnfolded);
  while (!spans.empty()) {
    const Spans cluster = first_cluster(spans);
    spans = spans.subspan(cluster.size());
    if (cluster.size() == 1) continue;
    const std::int64_t period = search.separate(cluster);
    for (std::size_t i = 0; i < cluster.size(); ++i) {
      const auto [later, earlier] = met_by(cluster, i, period);
      for (const BufferSpan& other : later) visit(cluster[i].buffer, other.buffer);
      for (const BufferSpan& other : earlier) {
        // Otherwise the pair was visited from the other's side.
        if (other.high <= cluster[i].low) visit(cluster[i].buffer, other.buffer);
      }
    }
  }
}

}  // namespace lanewise::program
