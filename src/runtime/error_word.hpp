#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "lanewise/status.hpp"

namespace lanewise::runtime {

/// Clears a word in which a device reports errors, and returns the Status in its lowest byte that
/// is not 0. A kernel that can fail in several ways has a byte for each, in the order of its ops,
/// so its threads need no atomics to agree on the first.
inline Status take_error(std::uint32_t& word) {
  const std::uint32_t bytes = std::atomic_ref(word).exchange(0);
  return static_cast<Status>(bytes >> (std::countr_zero(bytes) & 24) & 0xffU);
}

}  // namespace lanewise::runtime
