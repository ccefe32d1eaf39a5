#include "runtime/cpu/cgroup.hpp"

#include <algorithm>
#include <fstream>

#include "base/arithmetic.hpp"

namespace lanewise::runtime::cpu {
namespace {

/// Word `index` of a file. 0 if the file is missing or says "max".
std::int64_t read_number(const std::string& path, int index = 0) {
  std::ifstream file(path);
  std::int64_t number = 0;
  for (int i = 0; i <= index; ++i) {
    if (!(file >> number)) return 0;
  }
  return number;
}

void tighten(std::optional<std::int64_t>& limit, std::int64_t value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

void tighten_cores(CgroupLimits& limits, std::int64_t quota, std::int64_t period) {
  if (quota > 0 && period > 0) tighten(limits.cores, ceil_div(quota, period));
}

void read_group(CgroupLimits& limits, const std::string& folder) {
  tighten_cores(limits, read_number(folder + "/cpu.max"), read_number(folder + "/cpu.max", 1));
  tighten_cores(limits, read_number(folder + "/cpu.cfs_quota_us"),
                read_number(folder + "/cpu.cfs_period_us"));
  tighten(limits.memory_bytes, read_number(folder + "/memory.max"));
  tighten(limits.memory_bytes, read_number(folder + "/memory.limit_in_bytes"));
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& membership, const std::string& mount) {
  CgroupLimits limits;
  std::ifstream file(membership);
  // Each line is "number:controllers:path". Version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    const std::string listed = "," + controllers + ",";
    if (!controllers.empty() && listed.find(",cpu,") == std::string::npos &&
        listed.find(",memory,") == std::string::npos) {
      continue;
    }
    const std::string root = std::string(mount).append("/").append(controllers);
    // A container may see only its own group, at the root, so a missing folder is no error.
    for (;; path.erase(path.rfind('/'))) {
      read_group(limits, root + path);
      if (path.find('/') == std::string::npos) break;
    }
  }
  return limits;
}

}  // namespace lanewise::runtime::cpu
