#pragma once

#include <atomic>
#include <cstdint>

namespace lanewise::backends {

class Counter {
 public:
  void add(std::uint64_t amount = 1) { count_.fetch_add(amount, std::memory_order_relaxed); }
  std::uint64_t read() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_ = 0;
};

/// The counts behind `lanewise::stats`.
struct Counters {
  Counter compiles;
  Counter disk_hits;
  Counter plan_hits;
  Counter plan_misses;
  Counter launches;
  Counter fallbacks;
};

inline constinit Counters counters;

}  // namespace lanewise::backends
