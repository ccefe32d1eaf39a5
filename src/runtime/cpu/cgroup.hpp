#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lanewise::runtime::cpu {

/// The tightest limits of this process's control group and its ancestors, in version 1 or 2.
struct CgroupLimits {
  /// The processor quota, rounded up to whole cores.
  std::optional<std::int64_t> cores;
  std::optional<std::int64_t> memory_bytes;
};

/// `membership` lists the process's groups, and `mount` is where the hierarchies are.
CgroupLimits read_cgroup_limits(const std::string& membership = "/proc/self/cgroup",
                                const std::string& mount = "/sys/fs/cgroup");

}  // namespace lanewise::runtime::cpu
