#pragma once

#include <cstdint>
#include <optional>

namespace lanewise {

/// Hardware that a call can be planned for.
enum class Target : std::uint8_t {
  Cpu,
  /// The A2 and A3 chips.
  Ascend,
  Cuda,
  /// The A5 chips.
  AscendA5,
};

/// Options for one call. They change how the call runs and never its result.
struct Config {
  /// Use block addressing wherever the target allows it. Unset, the target's default holds.
  std::optional<bool> prefer_block = std::nullopt;
  /// The most threads that the call may use. 0 leaves the process's limit in force.
  int threads = 0;
  /// Hold the call to this target's limits on block addressing, wherever it runs.
  std::optional<Target> limits = std::nullopt;
  /// False plans the call afresh and keeps nothing in the plan cache.
  bool plan_cache = true;
};

}  // namespace lanewise
