#include "backends/cpu/launch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/walker.hpp"
#include "base/per_thread.hpp"
#include "lanewise/limits.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::backends::cpu {
namespace {

/// Each thread has a stretch of tiles of its own, the same in every launch, so that its cache stays
/// warm. When that is done it takes what the others have not reached.
struct alignas(64) Stretch {
  std::int64_t next;  // Shared through std::atomic_ref, so that an array of these starts unwritten.
  std::int64_t end;
};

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
  const std::uint64_t flags = (arguments.in_place ? 0 : codegen::llvm::kMayRecompute) |
                              std::uint64_t{schedule.tiling.steady} << codegen::llvm::kSteadyShift;
  return kernel.function(data.data(), schedule.kernel_strides.data(), arguments.uniforms,
                         schedule.tiling.columns(), schedule.tiling.rows, flags, workspace);
}

/// Shares out the units in [0, count), `grain` at a time. Each member of the team calls
/// `work(member, each)`, and `each(run)` calls `run(first, end)` for the units that it gets.
template <class Work>
Faults share_out(std::int64_t count, std::int64_t grain, int members, Team team, const Work& work) {
  const auto threads = static_cast<std::size_t>(members);
  std::array<Stretch, kMaxThreads> stretches;  // NOLINT(*-member-init)
  for (std::int64_t i = 0; i < members; ++i)
    stretches[static_cast<std::size_t>(i)] = {count * i / members, count * (i + 1) / members};
  const FloatEnvironment callers = current_float_environment();
  std::atomic<Faults> faults = 0;

  team(members, [&](int member) {
    const BorrowedFloatEnvironment as_caller(callers);
    const auto each = [&](const auto& run) {
      for (std::size_t i = 0; i < threads; ++i) {
        Stretch& stretch = stretches[(static_cast<std::size_t>(member) + i) % threads];
        const std::atomic_ref next(stretch.next);
        // A look first, since to add would take the line from its owner, and wait for our stores.
        while (next.load(std::memory_order_relaxed) < stretch.end) {
          const std::int64_t first = next.fetch_add(grain, std::memory_order_relaxed);
          if (first < stretch.end) run(first, std::min(first + grain, stretch.end));
        }
      }
    };
    if (const Faults found = work(member, each)) faults |= found;
  });
  return faults;
}

Faults launch_team(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
                   Team team) {
  const std::int64_t apart = scratch_apart(schedule, kernel);
  char* scratch = scratch_for(apart * schedule.threads);
  const auto work = [&](int member, const auto& each) {
    Walker walker(schedule, kernel, arguments, scratch + apart * member);
    each([&](std::int64_t first, std::int64_t end) { walker.run(first, end); });
    return walker.finish();
  };
  return share_out(schedule.tiles, schedule.grain, schedule.threads, team, work);
}

}  // namespace

Faults launch(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
              Team team) {
  if (schedule.threads > 1) return launch_team(schedule, kernel, arguments, team);
  char* scratch = scratch_for(schedule.scratch_bytes + kernel.workspace_bytes);
  if (schedule.scratch_bytes == 0 && schedule.tiles == 1 && !schedule.tiling.streams)
    return run_whole(schedule, kernel, arguments, scratch);
  return run_tiles(schedule, kernel, arguments, scratch, 0, schedule.tiles);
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
