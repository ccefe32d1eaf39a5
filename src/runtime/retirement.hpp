#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace lanewise::runtime {

/// Something that queued work or a graph uses. A device's own threads may not free memory or touch
/// a framework's objects, and no thread may while it captures. So a resource whose last use is over
/// is only listed, and `collect` retires it later.
class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  /// Adds a use, unless the last one is over.
  bool share() noexcept;
  /// Ends a use. Takes no lock, and may be called from any thread.
  void release() noexcept;

  /// As `release`, but if it was the last use, retires the resource at once.
  void release_here() noexcept {
    if (uses_.fetch_sub(1) == 1) retire();
  }

 protected:
  virtual void retire() noexcept { delete this; }
  /// Gives a resource that was retired, and is kept for reuse, its first use again.
  void revive() noexcept { uses_.store(1, std::memory_order_relaxed); }

 private:
  friend void collect() noexcept;

  std::atomic<int> uses_ = 1;
  Resource* next_ = nullptr;
};

struct Release {
  void operator()(Resource* resource) const noexcept { resource->release(); }
};

/// One use of a resource.
template <class T = Resource>
using Use = std::unique_ptr<T, Release>;

/// A new resource that owns a share of `owner`.
inline Use<> use_of(std::shared_ptr<const void> owner) {
  struct Share final : Resource {
    explicit Share(std::shared_ptr<const void> given) : owner(std::move(given)) {}
    std::shared_ptr<const void> owner;
  };
  return Use<>(new Share(std::move(owner)));
}

/// Retires each resource whose uses are over, unless this thread is capturing. The caller holds no
/// lock of Lanewise's.
void collect() noexcept;

/// Collects when a call of the user's returns or throws.
struct CollectAtExit {
  CollectAtExit() = default;
  CollectAtExit(const CollectAtExit&) = delete;
  CollectAtExit& operator=(const CollectAtExit&) = delete;
  ~CollectAtExit() { collect(); }
};

/// How many captures this thread has begun and not ended. Each back end keeps it up to date.
int& captures_of_this_thread() noexcept;

/// One of those, or one that a framework began.
bool this_thread_captures() noexcept;
/// From now on, `ask` says whether the calling thread is in a framework's capture.
void watch_foreign_captures(bool (*ask)() noexcept) noexcept;

/// For a device that finds out by asking that a stream has passed a point. `collect` has it ask.
class Poller {
 public:
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

 protected:
  Poller() = default;
  ~Poller() = default;

  /// Once. It must never be destroyed after that.
  void start_polling() noexcept;
  /// Ends the uses that its streams have passed.
  virtual void poll() noexcept = 0;

 private:
  friend void collect() noexcept;

  Poller* older_ = nullptr;
};

/// As std::make_shared, but if the last owner lets go during a capture, the object waits for a
/// `collect` after it.
template <class T, class... Args>
std::shared_ptr<T> make_retiring(Args&&... args) {
  struct Box final : Resource {
    explicit Box(Args&&... given) : value(std::forward<Args>(given)...) {}
    T value;
  };
  auto* box = new Box(std::forward<Args>(args)...);
  return {&box->value,
          [box](T* /*value*/) { this_thread_captures() ? box->release() : delete box; }};
}

}  // namespace lanewise::runtime
