#pragma once

#include <cstdint>

namespace lanewise::backends::cpu {

inline constexpr std::int64_t kCacheLine = 64;

/// Into the second-level cache. The address need not be valid.
inline void prefetch_line(std::intptr_t address) {
  __builtin_prefetch(reinterpret_cast<const char*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
  asm volatile("");  // Or GCC drops a loop that only prefetches.
}

/// Calls `function` with an unsigned integer of `itemsize` bytes, for code that moves elements
/// without reading them.
template <class Function>
void with_item(std::int64_t itemsize, Function function) {
  switch (itemsize) {
    case 1: return function(std::uint8_t{});
    case 2: return function(std::uint16_t{});
    case 4: return function(std::uint32_t{});
    case 8: return function(std::uint64_t{});
    default: return function(__uint128_t{});
  }
}

}  // namespace lanewise::backends::cpu
