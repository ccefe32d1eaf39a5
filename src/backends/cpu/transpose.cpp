#include "backends/cpu/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/item.hpp"

namespace lanewise::backends::cpu {
namespace {

/// How many columns ahead to prefetch, and how much of each.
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
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(a, b, (kHalf * kSide / 2 + kLane / 2 + kLane % 2 * kSide)...);
#else  // GCC 11
    return __builtin_shuffle(a, b, Row{(kHalf * kSide / 2 + kLane / 2 + kLane % 2 * kSide)...});
#endif
  }

  /// log2(side) perfect shuffles of the rows transpose a square. `from` and `to` give each row.
  [[gnu::always_inline]] static void transpose(const auto& from, const auto& to) {
    Row rows[kSide];    // NOLINT(*-avoid-c-arrays): std::array drops the attribute too.
    Row zipped[kSide];  // NOLINT(*-avoid-c-arrays)
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kSide; ++i) std::memcpy(&rows[i], from(i), sizeof(Row));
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
    for (std::size_t i = 0; i < kSide; ++i) std::memcpy(to(i), &rows[i], sizeof(Row));
  }
};

/// The same with its columns running up through memory, and how far that moves their starts in
/// the array and in the tile.
struct Upward {
  explicit Upward(const Transposition& given) : shape(given) {
    if (given.spread > 0) return;
    array_shift = (given.rows - 1) * given.spread * given.itemsize;
    tile_shift = (given.rows - 1) * given.pitch;
    shape.spread = -given.spread;
    shape.pitch = -given.pitch;
  }

  Transposition shape;
  std::int64_t array_shift = 0;
  std::int64_t tile_shift = 0;
};

/// Each column is a few lines on a page of its own, which no hardware prefetcher foresees.
void prefetch(const char* array, std::span<const std::int64_t> columns, std::int64_t length) {
  const std::int64_t bytes = std::min(length, kPrefetchedBytes);
  for (const std::int64_t column : columns) {
    const std::intptr_t first = reinterpret_cast<std::intptr_t>(array) + column;
    for (std::intptr_t line = first & -kCacheLine; line < first + bytes; line += kCacheLine)
      prefetch_line(line);
  }
}

template <class Item, bool kFills>
void move_singly(const Transposition& shape, char* array, char* tile) {
  constexpr std::int64_t kSize = sizeof(Item);
  for (const std::int64_t column : shape.columns) {
    for (std::int64_t r = 0; r < shape.rows; ++r) {
      char* in_array = array + column + r * shape.spread * kSize;
      char* in_tile = tile + r * shape.pitch;
      std::memcpy(kFills ? in_tile : in_array, kFills ? in_array : in_tile, kSize);
    }
    tile += kSize;
  }
}

/// Moves squares that cover the columns, or single elements if there is no room for a square.
template <class Item, int kSpread, bool kFills>
void move_items(const Transposition& shape, char* array, char* tile) {
  constexpr std::int64_t kSize = sizeof(Item);
  constexpr std::int64_t kSide = kSquareBytes / kSize;
  const std::int64_t columns = std::ssize(shape.columns);
  const std::int64_t length = (shape.rows - 1) * kSpread + 1;
  const std::int64_t pitch = shape.pitch;
  if (columns < kSide || length < kSide) return move_singly<Item, kFills>(shape, array, tile);
  // The last square of each direction backs up over the one before, so there are no edges.
  for (std::int64_t next_column = 0; next_column < columns; next_column += kSide) {
    const std::int64_t c = std::min(next_column, columns - kSide);
    if (shape.is_far && c + kAhead + kSide <= columns) {
      prefetch(array, shape.columns.subspan(static_cast<std::size_t>(c + kAhead), kSide),
               length * kSize);
    }
    std::array<char*, Square<Item>::kSide> starts;  // NOLINT(*-member-init)
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kSide; ++i)
      starts[i] = array + shape.columns[static_cast<std::size_t>(c) + i];
    for (std::int64_t next_item = 0; next_item < length; next_item += kSide) {
      const auto item = static_cast<std::size_t>(std::min(next_item, length - kSide));
      const auto in_array = [&](std::size_t i) { return starts[i] + item * kSize; };
      // An item between two elements lands on the row of the later one, which then replaces it.
      const auto in_tile = [&](std::size_t i) {
        return tile + c * kSize +
               static_cast<std::int64_t>((item + i + kSpread - 1) / kSpread) * pitch;
      };
      if constexpr (kFills) {
        Square<Item>::transpose(in_array, in_tile);
      } else {
        Square<Item>::transpose(in_tile, in_array);
      }
    }
  }
}

}  // namespace

void Transposition::fill(const char* array, char* tile) const {
  const Upward upward(*this);
  with_item(itemsize, [&](auto item) {
    using Item = decltype(item);
    constexpr std::array<void (*)(const Transposition&, char*, char*), kWidestSpread> kBySpread{
        move_items<Item, 1, true>, move_items<Item, 2, true>, move_items<Item, 3, true>};
    kBySpread[static_cast<std::size_t>(upward.shape.spread - 1)](
        upward.shape, const_cast<char*>(array) + upward.array_shift, tile + upward.tile_shift);
  });
}

void Transposition::drain(const char* tile, char* array) const {
  const Upward upward(*this);
  with_item(itemsize, [&](auto item) {
    move_items<decltype(item), 1, false>(upward.shape, array + upward.array_shift,
                                         const_cast<char*>(tile) + upward.tile_shift);
  });
}

}  // namespace lanewise::backends::cpu
