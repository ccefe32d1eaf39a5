#pragma once

#include "base/function_ref.hpp"

namespace lanewise::runtime::cpu {

/// Runs `work(i)` side by side for some of the `i` below `members`, at least one, and returns when
/// they have ended.
using Team = void (*)(int members, FunctionRef<void(int)> work);

/// Lanewise's own Team. Calls `work(0)` on this thread, and offers `work(1)` to `work(members - 1)`
/// to the pool's. An offer that no thread has taken when `work(0)` returns is withdrawn, and none
/// is made while the pool serves another caller. So `work(0)` must be able to finish the job alone,
/// and a call never waits for a thread to wake. Returns when all that started have ended. `work`
/// must not throw.
///
/// Threads start when first needed, sleep when idle, and start afresh in the child of a fork.
void run_on_pool(int members, FunctionRef<void(int)> work);

/// The most members that the pool serves: LANEWISE_NUM_THREADS, or else the cores that the cgroup
/// quota and the process's affinity mask allow. The mask is as it was when last read, which each
/// run on the pool does, and so does `reread`.
int pool_size(bool reread = false);

}  // namespace lanewise::runtime::cpu
