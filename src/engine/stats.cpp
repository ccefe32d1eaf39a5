#include "lanewise/stats.hpp"

#include "engine/backends.hpp"
#include "engine/caches.hpp"
#include "engine/counters.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise {

Stats stats() {
  return {
      .compiles = engine::counters.compiles.read(),
      .disk_hits = engine::counters.disk_hits.read(),
      .plan_hits = engine::counters.plan_hits.read(),
      .plan_misses = engine::counters.plan_misses.read(),
      .launches = engine::counters.launches.read(),
      .fallbacks = engine::counters.fallbacks.read(),
      .cached_plans = engine::cached_plans(),
      .cached_kernels = engine::cached_kernels(),
      .pooled_bytes = runtime::cpu::idle_buffer_bytes(),
  };
}

void empty_pool() {
  runtime::cpu::empty_buffer_pool();
  for (const Place place : engine::opened_places())
    engine::find_backend(place).device.release_spare_memory();
}

}  // namespace lanewise
