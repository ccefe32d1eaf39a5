#pragma once

#include <cstdint>

#include "plan/layout.hpp"

namespace lanewise::plan {

/// The exact question is NP-complete, so the search is bounded and can end in Unknown. Slices,
/// transposes and broadcasts of ordinary arrays are decided in a few steps.
enum class Overlap : std::uint8_t { No, Yes, Unknown };

/// In bytes, between any two addresses.
inline std::int64_t distance(const char* from, const char* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

/// Whether two elements of the array share a byte.
Overlap self_overlap(const Layout& layout);

/// Whether two arrays share a byte, when the first element of `b` lies `distance` bytes after that
/// of `a`. Allocates nothing.
Overlap overlap(const Layout& a, const Layout& b, std::int64_t distance);

/// Whether `input`, broadcast to the shape of `output` and starting at the same address, reads
/// each element just where it is written. Allocates nothing.
bool same_elements(const Layout& input, const Layout& output);

}  // namespace lanewise::plan
