#pragma once

#include <cstdint>

namespace lanewise::bridge {

/// That a call ran here, or why it is left to PyTorch.
enum class Outcome : std::uint8_t {
  Ran,
  Excluded,
  /// A tensor is more than strided memory of a known dtype, or its device lacks a dtype.
  Unsupported,
  Empty,
  /// No formula has these settings.
  Settings,
  /// PyTorch raises or warns, or the planner refuses.
  Refused,
  /// Such calls have not yet cost enough to pay for a compile or a plan.
  Rare,
  Slower,
  Failed,
  /// This build of PyTorch draws other random numbers than Lanewise would.
  Differs,
  /// Only PyTorch has a kernel for this random op.
  Lacking,
  Count,
};

}  // namespace lanewise::bridge
