#include "runtime/retirement.hpp"

namespace lanewise::runtime {
namespace {

constinit std::atomic<Resource*> unused = nullptr;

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

void collect() noexcept {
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

}  // namespace lanewise::runtime
