#include "engine/cpu/row_pattern.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#if defined(__x86_64__)
#include <tmmintrin.h>
#endif

#include "engine/cpu/item.hpp"

namespace lanewise::engine::cpu {
namespace {

constexpr std::int64_t kWindowBytes = 16;

#if defined(__x86_64__)
bool has_byte_shuffle() {
  return static_cast<bool>(__builtin_cpu_supports("ssse3"));
}

[[gnu::target("ssse3")]] void pack_windows(std::span<const RowPattern::Window> windows,
                                           const char* row, char* dense) {
#pragma GCC unroll 4
  for (const RowPattern::Window& window : windows) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(row + window.source));
    const __m128i order = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(&window.shuffle));
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(dense + window.destination),
                     _mm_shuffle_epi8(bytes, order));
  }
}
#else
bool has_byte_shuffle() {
  return false;
}

void pack_windows(std::span<const RowPattern::Window>, const char*, char*) {}
#endif

}  // namespace

RowPattern::RowPattern(std::vector<std::int64_t> offsets, std::int64_t itemsize)
    : offsets_(std::move(offsets)), itemsize_(itemsize) {
  if (has_byte_shuffle()) find_windows();
}

void RowPattern::find_windows() {
  // A window may cover the gaps between the row's elements, but nothing beyond its ends.
  const auto [lowest, highest] = std::minmax_element(offsets_.begin(), offsets_.end());
  const std::int64_t last_window = *highest + itemsize_ - kWindowBytes;
  if (last_window < *lowest) return;

  const auto per_window = static_cast<std::size_t>(kWindowBytes / itemsize_);
  for (std::size_t first = 0; first < offsets_.size();) {
    std::int64_t low = offsets_[first];
    std::int64_t high = low;
    std::size_t end = first + 1;
    for (; end < std::min(offsets_.size(), first + per_window); ++end) {
      const std::int64_t offset = offsets_[end];
      if (std::max(high, offset) + itemsize_ - std::min(low, offset) > kWindowBytes) break;
      low = std::min(low, offset);
      high = std::max(high, offset);
    }
    Window window{{}, std::min(low, last_window), static_cast<std::int64_t>(first) * itemsize_};
    for (std::size_t place = 0; first < end; ++first) {
      for (std::int64_t byte = 0; byte < itemsize_; ++byte) {
        window.shuffle[place++] = static_cast<std::uint8_t>(offsets_[first] - window.source + byte);
      }
    }
    windows_.push_back(window);
  }
  if (3 * windows_.size() > 2 * offsets_.size()) windows_ = {};
}

void RowPattern::pack(const char* row, char* dense, std::int64_t count) const {
  if (!windows_.empty() && count == std::ssize(offsets_)) return pack_windows(windows_, row, dense);
  with_item(itemsize_, [=, offsets = offsets_.data()](auto item) {
    constexpr std::int64_t kSize = sizeof item;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(dense + i * kSize, row + offsets[i], kSize);
  });
}

void RowPattern::unpack(const char* dense, char* row, std::int64_t count) const {
  with_item(itemsize_, [=, offsets = offsets_.data()](auto item) {
    constexpr std::int64_t kSize = sizeof item;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(row + offsets[i], dense + i * kSize, kSize);
  });
}

std::size_t RowPattern::bytes_held() const {
  return offsets_.capacity() * sizeof(std::int64_t) + windows_.capacity() * sizeof(Window);
}

}  // namespace lanewise::engine::cpu
