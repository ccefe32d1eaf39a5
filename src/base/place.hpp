#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "lanewise/config.hpp"

namespace lanewise {

/// Indexed by Target.
inline constexpr std::array<std::string_view, 4> kTargetNames{"cpu", "ascend", "cuda", "ascend-a5"};
/// Of one target.
inline constexpr std::size_t kMostDevices = 128;

/// The device whose memory an array is in. `Place{}` is the host, and every Ascend chip is
/// Target::Ascend.
struct Place {
  Target target;
  std::uint8_t index;

  bool is_host() const { return target == Target::Cpu; }
  bool operator==(const Place&) const = default;
};

/// As PyTorch writes it: "cpu", or "cuda:1".
inline std::string name(Place place) {
  const std::string target(kTargetNames[static_cast<std::size_t>(place.target)]);
  return place.is_host() ? target : target + ':' + std::to_string(place.index);
}

}  // namespace lanewise
