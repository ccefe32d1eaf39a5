#include "runtime/cpu/thread_pool.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

#include "base/fork.hpp"
#include "lanewise/limits.hpp"
#include "runtime/cpu/machine.hpp"
#include "runtime/cpu/thread.hpp"

namespace lanewise::runtime::cpu {
namespace {

/// Long enough to bridge the gap between calls in a loop, which saves each a system call.
constexpr std::chrono::microseconds kSpin{100};

/// Returns whether `done` came true in time.
template <class Predicate>
bool spin_until(Predicate done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  do {
    for (int i = 0; i < 16; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#endif
    }
    sched_yield();  // A stream's thread may be waiting for this core.
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// One thread, and the word through which a caller hands it work.
class alignas(64) Worker {
 public:
  bool start(int member) {
    member_ = member;
    const auto entry = [](void* self) -> void* { static_cast<Worker*>(self)->serve(); };
    const auto started = start_thread("lanewise", entry, this);
    thread_ = started.value_or(pthread_t{});
    return started.has_value();
  }

  void confine(const Affinity& affinity) const { affinity.confine(thread_); }

  void offer(const FunctionRef<void(int)>& work) {
    work_ = &work;
    if (state_.exchange(State::Offered) == State::Asleep) wake();
  }

  void withdraw_or_join() {
    if (change(State::Offered, State::Idle)) return;
    if (spin_until([&] { return state_.load() != State::Running; })) return;
    if (change(State::Running, State::Awaited)) sleep_while(State::Awaited);
  }

 private:
  enum class State : std::uint32_t {
    Idle,
    Asleep,
    Offered,
    Running,
    /// Running, with the caller asleep until it ends.
    Awaited,
  };

  [[noreturn]] void serve() {
    for (;;) {
      if (spin_until([&] { return state_.load() == State::Offered; })) {
        if (!change(State::Offered, State::Running)) continue;
        (*work_)(member_);
        if (state_.exchange(State::Idle) == State::Awaited) wake();
      } else if (change(State::Idle, State::Asleep)) {
        sleep_while(State::Asleep);
      }
    }
  }

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void sleep_while(State state) {
    while (state_.load() == state) {
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, state, nullptr, nullptr, 0);
    }
  }

  /// Wakes both sides: a worker may fall asleep before the caller that it woke has left the word.
  void wake() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 2, nullptr, nullptr, 0); }

  std::atomic<State> state_ = State::Idle;
  /// Written only while the worker cannot be running.
  const FunctionRef<void(int)>* work_ = nullptr;
  int member_ = 0;
  pthread_t thread_{};
};

struct Pool {
  pid_t process = getpid();
  /// 0 until the mask is first read.
  std::atomic<int> size = 0;
  /// Held by the one caller that the pool serves, which alone may touch what follows.
  std::atomic_flag busy;
  std::size_t started = 0;
  /// Of the threads that have started.
  Affinity affinity;
  std::array<Worker, kMaxThreads - 1> workers;

  int resize(const Affinity& now) {
    const int most = machine().most_threads;
    const int members = machine().threads_are_set ? most : std::min(most, now.cores());
    size.store(members, std::memory_order_relaxed);
    return members;
  }

  /// Returns how many threads are ready to help.
  std::size_t muster(int members) {
    const Affinity now = Affinity::of(process);
    const auto wanted = static_cast<std::size_t>(std::min(members, resize(now)) - 1);
    const std::size_t confined = now == affinity ? started : 0;
    affinity = now;
    while (started < wanted && workers[started].start(static_cast<int>(started) + 1)) ++started;
    for (std::size_t i = confined; i < started; ++i) workers[i].confine(now);
    return std::min(wanted, started);
  }
};

Pool& this_pool() {
  static constinit PerProcess<Pool> pools;
  return pools.get([] { return Pool{}; });
}

}  // namespace

int pool_size(bool reread) {
  Pool& pool = this_pool();
  const int size = pool.size.load(std::memory_order_relaxed);
  return size != 0 && !reread ? size : pool.resize(Affinity::of(pool.process));
}

void run_on_pool(int members, FunctionRef<void(int)> work) {
  Pool& pool = this_pool();
  if (pool.busy.test_and_set(std::memory_order_acquire)) return work(0);
  const std::size_t helpers = pool.muster(members);
  for (std::size_t i = 0; i < helpers; ++i) pool.workers[i].offer(work);
  work(0);
  for (std::size_t i = 0; i < helpers; ++i) pool.workers[i].withdraw_or_join();
  pool.busy.clear(std::memory_order_release);
}

}  // namespace lanewise::runtime::cpu
