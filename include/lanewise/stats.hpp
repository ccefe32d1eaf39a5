#pragma once

#include <cstdint>

#include "lanewise/export.hpp"

namespace lanewise {

/// Counts since the process began, then the present size of each cache.
struct Stats {
  std::uint64_t compiles = 0;
  /// Kernels read from a bundle or from the disk cache.
  std::uint64_t disk_hits = 0;
  std::uint64_t plan_hits = 0;
  std::uint64_t plan_misses = 0;
  std::uint64_t launches = 0;
  /// Calls of PyTorch's ops that Lanewise took over and handed back. A direct call never is.
  std::uint64_t fallbacks = 0;

  std::uint64_t cached_plans = 0;
  std::uint64_t cached_kernels = 0;
  /// Memory of freed outputs that is kept for reuse.
  std::uint64_t pooled_bytes = 0;
};

LANEWISE_API Stats stats();

/// Returns the memory of freed outputs to the operating system.
LANEWISE_API void empty_pool();

}  // namespace lanewise
