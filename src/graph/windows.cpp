#include "graph/windows.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace lanewise::graph {
namespace {

constexpr std::int64_t kWindowAlignment = 64;

/// The bytes that band 0 would touch if it had one row, and if the buffer had rows before its
/// first.
plan::Extent first_band_of(const BufferUse& use, bool only_writes) {
  plan::Extent extent{INT64_MAX, INT64_MIN};
  for (const auto& [strip, part, lag] : use) {
    if (only_writes && !strip.is_written) continue;
    extent.low = std::min(extent.low, strip.low - lag * strip.step);
    extent.high = std::max(extent.high, strip.high - lag * strip.step);
  }
  return extent;
}

}  // namespace

bool fits_window(const BufferUse& use) {
  const std::int64_t step = use.front().strip.step;
  const plan::Extent written = first_band_of(use, /*only_writes=*/true);
  return std::ranges::all_of(use, [&](const SweptStrip& x) { return x.strip.step == step; }) &&
         written.low < written.high && written.high - written.low <= step;
}

void add_windows(Sweep& sweep, std::vector<const BufferUse*> temporaries) {
  std::ranges::stable_sort(temporaries, {}, [](const BufferUse* x) { return x->front().part; });
  // For each place, the last part that needs it so far.
  std::vector<std::size_t> ends;
  std::int64_t size = 0;
  for (const BufferUse* use : temporaries) {
    auto place = std::ranges::find_if(ends, [&](auto end) { return end < use->front().part; });
    if (place == ends.end()) place = ends.emplace(place);
    *place = use->back().part;

    const Strip& strip = use->front().strip;
    const plan::Extent touched = first_band_of(*use, /*only_writes=*/false);
    const std::int64_t halo = first_band_of(*use, /*only_writes=*/true).low - touched.low;
    const std::int64_t advance = sweep.band_rows * strip.step;
    sweep.windows.push_back({strip.buffer, touched.low, advance, halo, place - ends.begin()});
    size = std::max(size, advance + std::max(halo, touched.high - touched.low - strip.step));
  }
  size = round_up(size, kWindowAlignment);
  for (Sweep::Window& window : sweep.windows) window.place *= size;
  sweep.window_bytes = std::ssize(ends) * size;
}

}  // namespace lanewise::graph
