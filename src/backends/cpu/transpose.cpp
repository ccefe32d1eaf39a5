#include "backends/cpu/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "backends/cpu/item.hpp"

namespace lanewise::backends::cpu {
namespace {

/// How many columns ahead to prefetch, and how much of each.
constexpr std::int64_t kAhead = 16;
constexpr std::int64_t kPrefetchedBytes = 512;

/// Squares side by side in a vector of `kBytes`. Each stays in its own 16 bytes, since shuffles
/// within those are the cheapest.
template <class Item, std::size_t kBytes>
struct Squares {
  static constexpr std::size_t kSide = kSquareBytes / sizeof(Item);
  static constexpr std::size_t kLanes = kBytes / sizeof(Item);
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Item Row __attribute__((vector_size(kBytes)));
  // NOLINTNEXTLINE(modernize-use-using, *-avoid-c-arrays): std::array drops the attribute too.
  typedef Row Rows[kSide];

  /// Of two rows, the lane that goes to `lane` when the low or high halves are interleaved.
  static constexpr std::size_t zipped(std::size_t half, std::size_t lane) {
    return lane / kSide * kSide + half * kSide / 2 + lane % kSide / 2 + lane % 2 * kLanes;
  }

  template <std::size_t kHalf, std::size_t... kLane>
  [[gnu::always_inline]] static void zip(const Row& a, const Row& b, Row& result,
                                         std::index_sequence<kLane...> /*lanes*/) {
#if __has_builtin(__builtin_shufflevector)
    result = __builtin_shufflevector(a, b, zipped(kHalf, kLane)...);
#else  // GCC 11
    result = __builtin_shuffle(a, b, Row{zipped(kHalf, kLane)...});
#endif
  }

  /// log2(side) perfect shuffles of the rows transpose a square.
  [[gnu::always_inline]] static void transpose(Rows& rows) {
    constexpr std::make_index_sequence<kLanes> kEach;
    Rows next;
#pragma GCC unroll 4
    for (std::size_t round = 1; round < kSide; round *= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kSide / 2; ++i) {
        zip<0>(rows[i], rows[i + kSide / 2], next[2 * i], kEach);
        zip<1>(rows[i], rows[i + kSide / 2], next[2 * i + 1], kEach);
      }
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kSide; ++i) rows[i] = next[i];
    }
  }
};

// Each `move` transposes kColumns columns. `from` and `to` give the address of each piece.

template <class Item>
struct OneSquare {
  using Shape = Squares<Item, kSquareBytes>;
  static constexpr std::size_t kColumns = Shape::kSide;

  [[gnu::always_inline]] static void move(const auto& from, const auto& to) {
    typename Shape::Rows rows;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Shape::kSide; ++i) std::memcpy(&rows[i], from(i), kSquareBytes);
    Shape::transpose(rows);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Shape::kSide; ++i) std::memcpy(to(i), &rows[i], kSquareBytes);
  }
};

#if defined(__x86_64__)
/// For fills. It has half the shuffles and stores of two single squares.
template <class Item>
struct TwoSquares {
  using Shape = Squares<Item, 2 * kSquareBytes>;
  static constexpr std::size_t kColumns = 2 * Shape::kSide;

  [[gnu::target("avx2")]] static void move(const auto& from, const auto& to) {
    typename Shape::Rows rows;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Shape::kSide; ++i) {
      // NOLINTNEXTLINE(portability-simd-intrinsics)
      rows[i] = reinterpret_cast<typename Shape::Row>(
          _mm256_loadu2_m128i(reinterpret_cast<const __m128i_u*>(from(i + Shape::kSide)),
                              reinterpret_cast<const __m128i_u*>(from(i))));
    }
    Shape::transpose(rows);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Shape::kSide; ++i) std::memcpy(to(i), &rows[i], sizeof rows[i]);
  }
};
#endif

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

/// Moves squares that cover the columns, which have room for one of `Mover`'s.
template <class Item, int kSpread, bool kFills, class Mover>
[[gnu::always_inline]] inline void move_squares(const Transposition& shape, char* array,
                                                char* tile) {
  constexpr std::int64_t kSize = sizeof(Item);
  constexpr std::int64_t kSide = kSquareBytes / kSize;
  constexpr std::int64_t kColumns = Mover::kColumns;
  const std::int64_t columns = std::ssize(shape.columns);
  const std::int64_t length = (shape.rows - 1) * kSpread + 1;
  const std::int64_t pitch = shape.pitch;
  // The last square of each direction backs up over the one before, so there are no edges.
  for (std::int64_t next_column = 0; next_column < columns; next_column += kColumns) {
    const std::int64_t c = std::min(next_column, columns - kColumns);
    if (shape.is_far && c + kAhead + kColumns <= columns) {
      prefetch(array, shape.columns.subspan(static_cast<std::size_t>(c + kAhead), kColumns),
               length * kSize);
    }
    std::array<char*, Mover::kColumns> starts;  // NOLINT(*-member-init)
#pragma GCC unroll 32
    for (std::size_t i = 0; i < kColumns; ++i)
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
        Mover::move(in_array, in_tile);
      } else {
        Mover::move(in_tile, in_array);
      }
    }
  }
}

#if defined(__x86_64__)
template <class Item, int kSpread>
[[gnu::target("avx2"), gnu::flatten]] void fill_by_two_squares(const Transposition& shape,
                                                               char* array, char* tile) {
  move_squares<Item, kSpread, true, TwoSquares<Item>>(shape, array, tile);
}
#endif

template <class Item, int kSpread, bool kFills>
void move_items(const Transposition& shape, char* array, char* tile) {
  constexpr std::int64_t kSide = kSquareBytes / sizeof(Item);
  const std::int64_t columns = std::ssize(shape.columns);
  if (columns < kSide || (shape.rows - 1) * kSpread + 1 < kSide)
    return move_singly<Item, kFills>(shape, array, tile);
#if defined(__x86_64__)
  if constexpr (kFills && kSide > 1) {
    if (shape.vector_bytes >= 2 * kSquareBytes && columns >= 2 * kSide)
      return fill_by_two_squares<Item, kSpread>(shape, array, tile);
  }
#endif
  move_squares<Item, kSpread, kFills, OneSquare<Item>>(shape, array, tile);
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
