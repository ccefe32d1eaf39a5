#include "base/fork.hpp"

#include <pthread.h>

#include <array>

#include "base/error.hpp"

namespace lanewise {
namespace {

struct alignas(64) PaddedMutex {
  std::mutex mutex;
};

constinit std::array<PaddedMutex, static_cast<std::size_t>(Lock::Count)> mutexes;
// Written only in a new child, which has one thread.
constinit std::uint32_t depth = 0;

void lock_all() {
  for (PaddedMutex& padded : mutexes) padded.mutex.lock();
}

void unlock_all() {
  for (PaddedMutex& padded : mutexes) padded.mutex.unlock();
}

[[gnu::constructor]] void install_fork_handlers() {
  pthread_atfork(lock_all, unlock_all, [] {
    ++depth;
    unlock_all();
  });
}

}  // namespace

std::mutex& mutex(Lock lock) {
  return mutexes[static_cast<std::size_t>(lock)].mutex;
}

void LongMutex::lock() {
  if (depth_ != depth) [[unlikely]] {
    // No thread of this process has locked it yet.
    const std::lock_guard alone(mutex(Lock::Buffers));
    if (depth_ != depth && !std::unique_lock(mutex_, std::try_to_lock)) {
      refuse(ErrorKind::Runtime, "another thread was using it when the process forked");
    }
    depth_ = depth;
  }
  mutex_.lock();
}

bool LongMutex::try_lock() {
  if (!mutex_.try_lock()) return false;
  depth_.store(depth, std::memory_order_relaxed);
  return true;
}

std::uint32_t fork_depth() {
  return depth;
}

}  // namespace lanewise
