#include "runtime/cpu/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

#include "base/fork.hpp"
#include "lanewise/limits.hpp"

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
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// One thread, and the word through which a caller hands it work.
class alignas(64) Worker {
 public:
  bool start(int member) {
    member_ = member;
    // Signals are for the program's own threads. A new thread inherits this mask.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const auto entry = [](void* self) -> void* { static_cast<Worker*>(self)->serve(); };
    const bool started = pthread_create(&thread, nullptr, entry, this) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (started) {
      pthread_setname_np(thread, "lanewise");
      pthread_detach(thread);
    }
    return started;
  }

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
};

struct Pool {
  /// Held by the one caller that the pool serves, which alone may touch the rest.
  std::atomic_flag busy;
  std::size_t started = 0;
  std::array<Worker, kMaxThreads - 1> workers;
};

}  // namespace

void run_on_pool(int members, FunctionRef<void(int)> work) {
  static constinit PerProcess<Pool> pools;
  Pool& pool = pools.get([] { return Pool{}; });
  if (pool.busy.test_and_set(std::memory_order_acquire)) return work(0);

  const auto wanted = static_cast<std::size_t>(members - 1);
  while (pool.started < wanted &&
         pool.workers[pool.started].start(static_cast<int>(pool.started) + 1)) {
    ++pool.started;
  }
  const std::size_t helpers = std::min(wanted, pool.started);
  for (std::size_t i = 0; i < helpers; ++i) pool.workers[i].offer(work);
  work(0);
  for (std::size_t i = 0; i < helpers; ++i) pool.workers[i].withdraw_or_join();
  pool.busy.clear(std::memory_order_release);
}

}  // namespace lanewise::runtime::cpu
