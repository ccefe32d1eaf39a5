#include "runtime/cpu/machine.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "base/environment.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "lanewise/limits.hpp"
#include "runtime/cpu/cgroup.hpp"

namespace lanewise::runtime::cpu {
namespace {

/// The cache that one core can reach. sysconf adds up those of all a processor's dies.
std::int64_t last_level_cache_bytes() {
  std::int64_t largest = 0;
  for (int index = 0; index < 5; ++index) {
    std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index));
    if (std::int64_t kibibytes = 0; file >> kibibytes) largest = std::max(largest, kibibytes << 10);
  }
  return largest > 0 ? largest : std::int64_t{16} << 20;
}

/// All the cores of an Intel socket share theirs, and a call that fills half of it already misses.
std::int64_t usable_cache_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_is("intel")) return last_level_cache_bytes() / 2;
#endif
  return last_level_cache_bytes();
}

Machine read_machine() {
  const CgroupLimits limits = read_cgroup_limits();
  const auto set = environment_integer("LANEWISE_NUM_THREADS", 1, kMaxThreads);
  const std::int64_t cores =
      std::min<std::int64_t>(limits.cores.value_or(kMaxThreads), kMaxThreads);
  struct sysinfo system {};
  sysinfo(&system);
  const auto memory = static_cast<std::int64_t>(system.totalram * system.mem_unit);
  return {
      .most_threads = static_cast<int>(set.value_or(cores)),
      .threads_are_set = set.has_value(),
      .last_level_cache_bytes =
          environment_integer("LANEWISE_CPU_CACHE_BYTES", 64, std::int64_t{1} << 40)
              .value_or(usable_cache_bytes()),
      .memory_bytes = std::min(memory, limits.memory_bytes.value_or(memory)),
      .swap_bytes = static_cast<std::int64_t>(system.totalswap * system.mem_unit),
  };
}

}  // namespace

const Machine& machine() {
  static constinit PerProcess<Machine> current;
  return current.get(read_machine);
}

}  // namespace lanewise::runtime::cpu
