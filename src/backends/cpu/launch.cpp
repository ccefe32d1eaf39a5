#include "backends/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/item.hpp"
#include "backends/cpu/sharing.hpp"
#include "base/per_thread.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::backends::cpu {
namespace {

char* scratch_for(std::int64_t bytes) {
  static constinit PerThread<runtime::cpu::Buffer> scratches;
  runtime::cpu::Buffer& held = scratches.get();
  const auto size = static_cast<std::size_t>(bytes);
  if (!held || runtime::cpu::buffer_capacity(held.get()) < size)
    held = runtime::cpu::make_buffer(size);
  return held.get();
}

/// For a final class it makes no indirect call.
template <class Tiled>
Faults launch_tiles(const Tiled& tiled, const Arguments& arguments, Team team) {
  const int threads = tiled.shares().threads;
  if (threads > 1)
    return tiled.run_shared(arguments, scratch_for(tiled.scratch_apart() * threads), threads, team);
  // To find the thread's own scratch would be a good part of a small call's time.
  constexpr std::int64_t kNearbyBytes = 4096;
  alignas(kCacheLine) std::array<char, kNearbyBytes> nearby;  // NOLINT(*-member-init)
  const std::int64_t bytes = tiled.scratch_apart() - kScratchGap;
  return tiled.run_alone(arguments, bytes <= kNearbyBytes ? nearby.data() : scratch_for(bytes));
}

}  // namespace

Faults TiledExecutable::launch(const Arguments& arguments, const Venue& venue) const {
  return launch_tiles(*this, arguments, venue.team);
}

Faults CpuExecutable::launch(const Arguments& arguments, const Venue& venue) const {
  return launch_tiles(*this, arguments, venue.team);
}

Faults launch_all(std::span<const Launch> launches, int threads, Team team) {
  std::int64_t apart = 0;
  for (const Launch& one : launches) {
    const TiledExecutable& executable = own(*one.executable);
    const int members = threads == 1 ? executable.shares().threads : 1;
    apart = std::max(apart, executable.scratch_apart() * members);
  }
  char* scratch = scratch_for(apart * threads);
  if (threads == 1) {
    Faults faults = 0;
    for (const Launch& one : launches) faults |= own(*one.executable).launch(one.arguments, {team});
    return faults;
  }

  std::vector<std::pair<const Launch*, std::int64_t>> pieces;
  pieces.reserve(launches.size());
  for (const Launch& one : launches) {
    const TiledExecutable::Shares& shares = own(*one.executable).shares();
    for (std::int64_t tile = 0; tile < shares.tiles; tile += shares.grain)
      pieces.emplace_back(&one, tile);
  }
  const auto work = [&](int member, const auto& each) {
    Faults faults = 0;
    each([&](std::int64_t piece, std::int64_t /*end*/) {
      const auto [one, tile] = pieces[static_cast<std::size_t>(piece)];
      const TiledExecutable& executable = own(*one->executable);
      const TiledExecutable::Shares& shares = executable.shares();
      faults |= executable.run_tiles(one->arguments, scratch + apart * member, tile,
                                     std::min(tile + shares.grain, shares.tiles));
    });
    return faults;
  };
  return share_out(std::ssize(pieces), 1, threads, team, work);
}

}  // namespace lanewise::backends::cpu
