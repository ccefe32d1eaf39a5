#include "runtime/cpu/waiting.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

namespace lanewise::runtime::cpu {
namespace {

constexpr std::chrono::microseconds kLinger{50};

}  // namespace

bool linger_until(FunctionRef<bool()> done) {
  if (done()) return true;
  const auto end = std::chrono::steady_clock::now() + kLinger;
  do {
    sched_yield();
    if (done()) return true;
  } while (std::chrono::steady_clock::now() < end);
  return false;
}

void ring(Bell& bell) {
  ++std::atomic_ref(bell.rings);
  if (std::atomic_ref(bell.sleepers) == 0) return;
  syscall(SYS_futex, &bell.rings, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void sleep_on(Bell& bell, std::uint32_t seen, std::chrono::nanoseconds most) {
  const timespec timeout{most.count() / std::nano::den, most.count() % std::nano::den};
  ++std::atomic_ref(bell.sleepers);
  syscall(SYS_futex, &bell.rings, FUTEX_WAIT_PRIVATE, seen, &timeout, nullptr, 0);
  --std::atomic_ref(bell.sleepers);
}

}  // namespace lanewise::runtime::cpu
