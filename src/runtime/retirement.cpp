#include "runtime/retirement.hpp"

namespace lanewise::runtime {
namespace {

constinit std::atomic<Resource*> unused = nullptr;
constinit std::atomic<Poller*> pollers = nullptr;
constinit std::atomic<bool (*)() noexcept> foreign_captures = nullptr;

}  // namespace

bool Resource::share() noexcept {
  int uses = uses_.load();
  while (uses != 0 && !uses_.compare_exchange_weak(uses, uses + 1)) {
  }
  return uses != 0;
}

void Resource::release() noexcept {
  if (uses_.fetch_sub(1) != 1) return;
  next_ = unused.load();
  while (!unused.compare_exchange_weak(next_, this)) {
  }
}

void Poller::start_polling() noexcept {
  older_ = pollers.load();
  while (!pollers.compare_exchange_weak(older_, this)) {
  }
}

void collect() noexcept {
  for (Poller* poller = pollers.load(); poller != nullptr; poller = poller->older_) poller->poll();
  // Retiring one resource may release others.
  while (unused.load(std::memory_order_relaxed) != nullptr && !this_thread_captures()) {
    for (Resource* resource = unused.exchange(nullptr); resource != nullptr;) {
      std::exchange(resource, resource->next_)->retire();
    }
  }
}

int& captures_of_this_thread() noexcept {
  static constinit thread_local int captures = 0;
  return captures;
}

bool this_thread_captures() noexcept {
  const auto ask = foreign_captures.load(std::memory_order_relaxed);
  return captures_of_this_thread() != 0 || (ask != nullptr && ask());
}

void watch_foreign_captures(bool (*ask)() noexcept) noexcept {
  foreign_captures = ask;
}

}  // namespace lanewise::runtime
