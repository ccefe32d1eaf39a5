#include "backends/cpu/non_temporal.hpp"

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "backends/cpu/item.hpp"

namespace lanewise::backends::cpu {
namespace {

void copy_bytes(const char* from, char* to, std::int64_t bytes) {
  if (bytes > 0) std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

#if defined(__x86_64__)
// NOLINTBEGIN(portability-simd-intrinsics)

[[gnu::target("avx512f")]] void stream_by_64(const char* from, char* to, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += 64)
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to + i), _mm512_loadu_si512(from + i));
}

[[gnu::target("avx")]] void stream_by_32(const char* from, char* to, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += 32) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + i),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from + i)));
  }
}

void stream_by_16(const char* from, char* to, std::int64_t bytes) {
  for (std::int64_t i = 0; i < bytes; i += 16) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from + i)));
  }
}

auto* line_copier(std::int64_t vector_bytes) {
  if (vector_bytes >= 64) return stream_by_64;
  return vector_bytes >= 32 ? stream_by_32 : stream_by_16;
}

// NOLINTEND(portability-simd-intrinsics)
#else
auto* line_copier(std::int64_t /*vector_bytes*/) {
  return copy_bytes;
}
#endif

/// Bytes from the address to the start of a line.
std::int64_t gap_to_line(const char* address) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(address) % kCacheLine);
}

}  // namespace

NonTemporalWriter::NonTemporalWriter(char* line, std::int64_t vector_bytes)
    : copy_lines_(line_copier(vector_bytes)), buffer_(line + kCacheLine), end_(nullptr), held_(0) {}

void NonTemporalWriter::write(char* to, std::int64_t bytes) {
  if (to != end_ || bytes < kCacheLine) flush();
  if (bytes < kCacheLine) return copy_bytes(buffer_, to, bytes);
  const std::int64_t first = held_ > 0 ? -held_ : gap_to_line(to);
  copy_bytes(buffer_, to, first);
  held_ = (bytes - first) % kCacheLine;
  copy_lines_(buffer_ + first, to + first, bytes - first - held_);
  std::memcpy(buffer_ - kCacheLine, buffer_ + bytes - kCacheLine, kCacheLine);
  end_ = to + bytes;
}

void NonTemporalWriter::flush() {
  if (held_ > 0) copy_bytes(buffer_ - held_, end_ - held_, held_);
  held_ = 0;
}

/// AArch64's non-temporal stores are ordered by the same barriers as its other stores.
void fence_streams() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

}  // namespace lanewise::backends::cpu
