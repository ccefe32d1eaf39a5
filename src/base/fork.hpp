#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace lanewise {

/// The process-wide locks. A thread that holds one may take only those after it in this list.
enum class Lock : std::uint8_t {
  Compiler,
  Bundles,
  Records,
  Decisions,
  Deferred,
  Plans,
  Programs,
  Kernels,
  Watchlists,
  Launches,
  Streams,
  Buffers,
  Count
};

/// `fork` waits for all of these, so a child never inherits one that is held, nor the half-changed
/// state behind it.
std::mutex& mutex(Lock lock);

/// How many forks lie between the process that loaded Lanewise and this one. State that does not
/// survive a fork, such as threads, is stale once this changes.
std::uint32_t fork_depth();

/// A mutex that may be held for long, so that `fork` cannot wait for it. If a thread held it at the
/// fork, then in the child `lock` throws an Error, and does not wait for a thread that is not
/// there.
class LongMutex {
 public:
  void lock();
  bool try_lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
  std::atomic<std::uint32_t> depth_ = fork_depth();
};

/// A value that is made at first use, and made again in the child of a fork. It is never
/// destroyed, since threads may outlive `main`. Unlike a function's static, it has no guard that a
/// fork could leave locked; in return, racing threads may each make one, and all but one discard
/// it.
template <class T>
class PerProcess {
 public:
  template <class Make>
  T& get(Make make) {
    Entry* entry = entry_.load(std::memory_order_acquire);
    if (entry != nullptr && entry->depth == fork_depth()) [[likely]] {
      return entry->value;
    }
    std::unique_ptr<Entry> made(new Entry{make(), fork_depth()});
    if (entry_.compare_exchange_strong(entry, made.get())) entry = made.release();
    return entry->value;
  }

 private:
  struct Entry {
    T value;
    std::uint32_t depth;
  };

  std::atomic<Entry*> entry_ = nullptr;
};

}  // namespace lanewise
