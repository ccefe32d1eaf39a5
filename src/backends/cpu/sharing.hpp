#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "backends/executable.hpp"
#include "base/float_environment.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

/// Each thread has a stretch of tiles of its own, the same in every launch, so that its cache stays
/// warm. When that is done it takes what the others have not reached.
struct alignas(64) Stretch {
  std::int64_t next;  // Shared through std::atomic_ref, so that an array of these starts unwritten.
  std::int64_t end;
};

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

}  // namespace lanewise::backends::cpu
