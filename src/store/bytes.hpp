#pragma once

#include <bit>
#include <string_view>
#include <type_traits>

namespace lanewise::store {

// Files hold structures as a little-endian machine does, which is every one that Lanewise runs on.
static_assert(std::endian::native == std::endian::little);

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  static_assert(std::has_unique_object_representations_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// What `bytes` is too short for is 0.
template <class Plain>
Plain from_bytes(std::string_view bytes) {
  Plain value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace lanewise::store
