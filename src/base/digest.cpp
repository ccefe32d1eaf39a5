#include "base/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lanewise {

Digest digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Digest digest(std::span<const std::uint64_t> words) {
  return digest({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
}

std::string hex(const Digest& value) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const std::uint64_t word : value) {
    for (unsigned end = 64; end != 0; end -= 4) digits += kDigits[(word >> (end - 4)) & 15U];
  }
  return digits;
}

}  // namespace lanewise
