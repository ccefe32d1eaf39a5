#include "backends/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/item.hpp"
#include "backends/cpu/sharing.hpp"
#include "backends/cpu/walker.hpp"
#include "base/per_thread.hpp"
#include "lanewise/limits.hpp"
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

/// Most small calls are one tile that lies in the operands themselves, and need no walk.
Faults run_whole(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* workspace) {
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < schedule.operands.size(); ++k)
    data[k] = arguments.data[k] + schedule.operands[k].offset;
  const std::uint64_t flags = arguments.in_place ? 0 : codegen::llvm::kMayRecompute;
  return kernel.function(data.data(), schedule.kernel_strides.data(), arguments.uniforms,
                         schedule.tiling.columns(), schedule.tiling.rows, flags, workspace);
}

}  // namespace

Faults run_alone(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* scratch) {
  if (schedule.scratch_bytes == 0 && schedule.tiles == 1 && !schedule.tiling.streams)
    return run_whole(schedule, kernel, arguments, scratch);
  return run_tiles(schedule, kernel, arguments, scratch, 0, schedule.tiles);
}

Faults run_shared(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                  char* scratch, int members, Team team) {
  const std::int64_t apart = scratch_apart(schedule, kernel);
  const auto work = [&](int member, const auto& each) {
    Walker walker(schedule, kernel, arguments, scratch + apart * member);
    each([&](std::int64_t first, std::int64_t end) { walker.run(first, end); });
    return walker.finish();
  };
  return share_out(schedule.tiles, schedule.grain, members, team, work);
}

Faults launch(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
              Team team) {
  if (schedule.threads == 1) {
    // To find the thread's own scratch would be a good part of a small call's time.
    constexpr std::int64_t kNearbyBytes = 4096;
    alignas(kCacheLine) std::array<char, kNearbyBytes> nearby;  // NOLINT(*-member-init)
    const std::int64_t bytes = schedule.scratch_bytes + kernel.workspace_bytes;
    return run_alone(schedule, kernel, arguments,
                     bytes <= kNearbyBytes ? nearby.data() : scratch_for(bytes));
  }
  return run_shared(schedule, kernel, arguments,
                    scratch_for(scratch_apart(schedule, kernel) * schedule.threads),
                    schedule.threads, team);
}

Faults launch_all(std::span<const Launch> launches, int threads, Team team) {
  std::int64_t apart = 0;
  for (const Launch& one : launches) {
    const CpuExecutable& executable = own(*one.executable);
    const int members = threads == 1 ? executable.schedule().threads : 1;
    apart = std::max(apart, scratch_apart(executable.schedule(), executable.kernel()) * members);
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
    const Schedule& schedule = own(*one.executable).schedule();
    for (std::int64_t tile = 0; tile < schedule.tiles; tile += schedule.grain)
      pieces.emplace_back(&one, tile);
  }
  const auto work = [&](int member, const auto& each) {
    Faults faults = 0;
    each([&](std::int64_t piece, std::int64_t /*end*/) {
      const auto [one, tile] = pieces[static_cast<std::size_t>(piece)];
      const CpuExecutable& executable = own(*one->executable);
      const Schedule& schedule = executable.schedule();
      faults |= run_tiles(schedule, executable.kernel(), one->arguments, scratch + apart * member,
                          tile, std::min(tile + schedule.grain, schedule.tiles));
    });
    return faults;
  };
  return share_out(std::ssize(pieces), 1, threads, team, work);
}

Faults run_tiles(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                 char* scratch, std::int64_t first, std::int64_t end) {
  Walker walker(schedule, kernel, arguments, scratch);
  walker.run(first, end);
  return walker.finish();
}

std::int64_t scratch_apart(const Schedule& schedule, const Kernel& kernel) {
  // A page more, since a core's prefetcher would otherwise pull in its neighbour's lines.
  return schedule.scratch_bytes + kernel.workspace_bytes + 4096;
}

}  // namespace lanewise::backends::cpu
