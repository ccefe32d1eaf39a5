#include "lanewise/stats.hpp"

#include "backends/code_cache.hpp"
#include "backends/counters.hpp"
#include "backends/registry.hpp"
#include "call/plan_cache.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise {

Stats stats() {
  return {
      .compiles = backends::counters.compiles.read(),
      .disk_hits = backends::counters.disk_hits.read(),
      .plan_hits = backends::counters.plan_hits.read(),
      .plan_misses = backends::counters.plan_misses.read(),
      .launches = backends::counters.launches.read(),
      .fallbacks = backends::counters.fallbacks.read(),
      .cached_plans = call::cached_plans(),
      .cached_kernels = backends::loaded_kernels(),
      .pooled_bytes = runtime::cpu::idle_buffer_bytes(),
  };
}

void empty_pool() {
  runtime::cpu::empty_buffer_pool();
  for (const Place place : backends::opened_places())
    backends::open_device(place).device.release_spare_memory();
}

}  // namespace lanewise
