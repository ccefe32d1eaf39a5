#pragma once

#include <cstdint>

namespace lanewise::runtime::cpu {

/// What this process may use of the machine.
struct Machine {
  /// LANEWISE_NUM_THREADS, or else the cores that the affinity mask and the cgroup quota allow.
  int threads;
  std::int64_t last_level_cache_bytes;
  /// Physical memory, or the cgroup's limit if that is less.
  std::int64_t memory_bytes;
  std::int64_t swap_bytes;
};

/// Read at first use, and again in the child of a fork.
const Machine& machine();

}  // namespace lanewise::runtime::cpu
