#pragma once

#include <cstdint>

namespace lanewise::runtime::cpu {

/// What this process may use of the machine.
struct Machine {
  /// LANEWISE_NUM_THREADS, or else the cores that the cgroup quota allows.
  int most_threads;
  /// Whether LANEWISE_NUM_THREADS is set. It then holds whatever the affinity mask says.
  bool threads_are_set;
  /// LANEWISE_CPU_CACHE_BYTES, or else as much of it as a call can count on.
  std::int64_t last_level_cache_bytes;
  /// Physical memory, or the cgroup's limit if that is less.
  std::int64_t memory_bytes;
  std::int64_t swap_bytes;
};

/// Read at first use, and again in the child of a fork.
const Machine& machine();

}  // namespace lanewise::runtime::cpu
