#include "engine/cpu/transpose.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/cpu/item.hpp"

namespace lanewise::engine::cpu {
namespace {

/// How many rows ahead to prefetch, and how much of each.
constexpr std::int64_t kAhead = 16;
constexpr std::int64_t kPrefetchedBytes = 512;

template <class Item>
struct Square {
  static constexpr std::size_t kSide = kSquareBytes / sizeof(Item);
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Item Row __attribute__((vector_size(kSquareBytes)));

  /// Interleaves the low halves of two rows, or the high halves.
  template <std::size_t kHalf, std::size_t... kLane>
  static Row zip(Row a, Row b, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kHalf * kSide / 2 + kLane / 2 + kLane % 2 * kSide)...);
  }

  /// log2(side) perfect shuffles of the rows transpose a square.
  [[gnu::always_inline]] static void transpose(const char* from, std::int64_t from_pitch, char* to,
                                               std::int64_t to_pitch) {
    Row rows[kSide];    // NOLINT(*-avoid-c-arrays): std::array drops the attribute too.
    Row zipped[kSide];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 16
    for (Row& row : rows) std::memcpy(&row, std::exchange(from, from + from_pitch), sizeof row);
#pragma GCC unroll 4
    for (std::size_t round = 1; round < kSide; round *= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kSide / 2; ++i) {
        zipped[2 * i] = zip<0>(rows[i], rows[i + kSide / 2], std::make_index_sequence<kSide>{});
        zipped[2 * i + 1] = zip<1>(rows[i], rows[i + kSide / 2], std::make_index_sequence<kSide>{});
      }
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kSide; ++i) rows[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (const Row& row : rows) std::memcpy(std::exchange(to, to + to_pitch), &row, sizeof row);
  }
};

template <class Item>
void transpose_items(const char* from, std::int64_t from_pitch, char* to, std::int64_t to_pitch,
                     std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t kSize = sizeof(Item);
  constexpr std::int64_t kSide = kSquareBytes / kSize;
  if (rows < kSide || columns < kSide) {
    for (std::int64_t r = 0; r < rows; ++r) {
      for (std::int64_t c = 0; c < columns; ++c) {
        std::memcpy(to + c * to_pitch + r * kSize, from + r * from_pitch + c * kSize, kSize);
      }
    }
    return;
  }
  // The last square of each direction backs up over the one before, so there are no edges.
  for (std::int64_t next_row = 0; next_row < rows; next_row += kSide) {
    const std::int64_t r = std::min(next_row, rows - kSide);
    // Each row is a few lines on a page of its own, which no hardware prefetcher foresees.
    for (std::int64_t ahead = r + kAhead; ahead < std::min(r + kAhead + kSide, rows); ++ahead) {
      const std::int64_t bytes = std::min(columns * kSize, kPrefetchedBytes);
      for (std::int64_t byte = 0; byte < bytes; byte += 64)
        __builtin_prefetch(from + ahead * from_pitch + byte, 0, 2);
      __builtin_prefetch(from + ahead * from_pitch + bytes - 1, 0, 2);
    }
    for (std::int64_t next_column = 0; next_column < columns; next_column += kSide) {
      const std::int64_t c = std::min(next_column, columns - kSide);
      Square<Item>::transpose(from + r * from_pitch + c * kSize, from_pitch,
                              to + c * to_pitch + r * kSize, to_pitch);
    }
  }
}

}  // namespace

void transpose(const char* from, std::int64_t from_pitch, char* to, std::int64_t to_pitch,
               std::int64_t rows, std::int64_t columns, std::int64_t itemsize) {
  with_item(itemsize, [&](auto item) {
    transpose_items<decltype(item)>(from, from_pitch, to, to_pitch, rows, columns);
  });
}

}  // namespace lanewise::engine::cpu
