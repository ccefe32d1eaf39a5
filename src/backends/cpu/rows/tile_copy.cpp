#include "backends/cpu/rows/tile_copy.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/item.hpp"
#include "backends/cpu/transpose.hpp"

namespace lanewise::backends::cpu {
namespace {

/// A loop of a copy, with its steps in bytes.
struct CopyLoop {
  std::int64_t size = 1;
  std::int64_t array = 0;
  std::int64_t tile = 0;
};

/// Calls `visit(array offset, tile offset, inner, outer)` for the rectangles that make up a stripe.
void for_each_rectangle(const Stripe& stripe, const auto& visit) {
  const std::int64_t width = stripe.shape[0];
  if (stripe.shape.size() == 1) {
    return visit(stripe.first * stripe.strides[0], 0,
                 CopyLoop{stripe.count, stripe.strides[0], stripe.step}, CopyLoop{});
  }
  for (std::int64_t done = 0; done < stripe.count;) {
    const std::int64_t index = stripe.first + done;
    const std::int64_t left = stripe.count - done;
    const std::int64_t run = std::min(left, width - index % width);
    const std::int64_t runs =
        run < width ? 1 : std::min(left / width, stripe.shape[1] - index / width % stripe.shape[1]);
    visit(offset_at(stripe.shape, stripe.strides, index), done * stripe.step,
          CopyLoop{run, stripe.strides[0], stripe.step},
          CopyLoop{runs, stripe.strides[1], width * stripe.step});
    done += run * runs;
  }
}

/// Inlined, so that a step that is a constant lets the compiler use vectors.
template <class Item>
[[gnu::always_inline]] inline void move_items(const char* __restrict from, std::int64_t from_step,
                                              char* __restrict to, std::int64_t to_step,
                                              std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    Item item;
    std::memcpy(&item, from + i * from_step, sizeof item);
    std::memcpy(to + i * to_step, &item, sizeof item);
  }
}

template <class Item>
void move_runs(bool fills, char* array, char* tile, CopyLoop inner, CopyLoop outer) {
  constexpr std::int64_t kSize = sizeof(Item);
  const std::int64_t from_step = fills ? inner.array : inner.tile;
  const std::int64_t to_step = fills ? inner.tile : inner.array;
  for (std::int64_t run = 0; run < outer.size; ++run, array += outer.array, tile += outer.tile) {
    const char* from = fills ? array : tile;
    char* to = fills ? tile : array;
    switch (to_step == kSize ? from_step : -1 - 2 * kSize) {
      case kSize: std::memcpy(to, from, static_cast<std::size_t>(inner.size * kSize)); break;
      case 0: move_items<Item>(from, 0, to, kSize, inner.size); break;
      case -kSize: move_items<Item>(from, -kSize, to, kSize, inner.size); break;
      case 2 * kSize: move_items<Item>(from, 2 * kSize, to, kSize, inner.size); break;
      default: move_items<Item>(from, from_step, to, to_step, inner.size);
    }
  }
}

/// Fills each run with one element. The runs are adjacent, so a vector may spill into the next.
template <class Item>
void repeat_runs(char* array, char* tile, CopyLoop inner, CopyLoop outer) {
  constexpr std::int64_t kVector = 16;
  std::int64_t run = 0;
  for (; (outer.size - run - 1) * outer.tile >= 2 * kVector; ++run) {
    std::array<Item, kVector / sizeof(Item)> items;  // NOLINT(*-member-init)
    std::memcpy(items.data(), array + run * outer.array, sizeof(Item));
    items.fill(Item{items[0]});
    char* to = tile + run * outer.tile;
    for (const char* end = to + outer.tile; to < end; to += 2 * kVector) {
      std::memcpy(to, items.data(), kVector);
      std::memcpy(to + kVector, items.data(), kVector);
    }
  }
  outer.size -= run;
  move_runs<Item>(true, array + run * outer.array, tile + run * outer.tile, inner, outer);
}

void transpose_runs(bool fills, char* array, char* tile, std::int64_t itemsize, CopyLoop inner,
                    CopyLoop outer) {
  constexpr std::int64_t kBatch = 256;
  std::array<std::int64_t, kBatch> columns;  // NOLINT(*-member-init)
  for (std::int64_t i = 0; i < std::min(kBatch, inner.size); ++i)
    columns[static_cast<std::size_t>(i)] = i * inner.array;
  for (std::int64_t first = 0; first < inner.size; first += kBatch) {
    const auto count = static_cast<std::size_t>(std::min(kBatch, inner.size - first));
    const Transposition shape{std::span(columns).first(count),
                              outer.size,
                              outer.array / itemsize,
                              itemsize,
                              outer.tile,
                              std::abs(inner.array) > 4 * kCacheLine};
    fills ? shape.fill(array + first * inner.array, tile + first * itemsize)
          : shape.drain(tile + first * itemsize, array + first * inner.array);
  }
}

void count_runs(std::intptr_t address, char* tile, CopyLoop inner, CopyLoop outer) {
  for (std::int64_t run = 0; run < outer.size; ++run) {
    for (std::int64_t i = 0; i < inner.size; ++i) {
      const std::int64_t value = (address + run * outer.array + i * inner.array) / 8;
      std::memcpy(tile + run * outer.tile + i * inner.tile, &value, sizeof value);
    }
  }
}

void copy_plane(TileCopy way, std::intptr_t address, char* tile, std::int64_t itemsize,
                CopyLoop inner, CopyLoop outer) {
  if (way == TileCopy::Count) return count_runs(address, tile, inner, outer);
  char* array = reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
  const bool fills = way == TileCopy::Fill;
  const std::int64_t reach = std::abs(outer.array);
  if (inner.tile == itemsize && reach != 0 && reach < std::abs(inner.array) &&
      reach % itemsize == 0 && reach <= (fills ? kWidestSpread : 1) * itemsize &&
      std::min(inner.size, outer.size) * itemsize >= kSquareBytes)
    return transpose_runs(fills, array, tile, itemsize, inner, outer);
  if (fills && inner.array == 0 && inner.tile == itemsize && outer.tile == inner.size * itemsize) {
    return with_item(itemsize,
                     [&](auto item) { repeat_runs<decltype(item)>(array, tile, inner, outer); });
  }
  if (inner.size < 8 && outer.size > inner.size) std::swap(inner, outer);
  with_item(itemsize,
            [&](auto item) { move_runs<decltype(item)>(fills, array, tile, inner, outer); });
}

/// The inner loop goes along the tile, and the next along the array.
void copy_box(TileCopy way, std::intptr_t array, char* tile, std::int64_t itemsize,
              std::array<CopyLoop, 4> loops) {
  const auto bring_forward = [&](std::size_t place, auto step_of) {
    const auto rank = [&](const CopyLoop& x) { return std::pair(x.size == 1, step_of(x)); };
    std::iter_swap(&loops[place],
                   std::ranges::min_element(std::span(loops).subspan(place), {}, rank));
  };
  bring_forward(0, [](const CopyLoop& x) { return x.tile; });
  bring_forward(1, [](const CopyLoop& x) { return std::pair(x.array == 0, std::abs(x.array)); });
  for (std::int64_t i = 0; i < loops[3].size; ++i) {
    for (std::int64_t j = 0; j < loops[2].size; ++j) {
      copy_plane(way, array + i * loops[3].array + j * loops[2].array,
                 tile + i * loops[3].tile + j * loops[2].tile, itemsize, loops[0], loops[1]);
    }
  }
}

}  // namespace

std::int64_t offset_at(std::span<const std::int64_t> shape, const std::int64_t* strides,
                       std::int64_t index) {
  std::int64_t offset = 0;
  for (std::size_t dim = 0; dim < shape.size() && index != 0; ++dim) {
    if (dim + 1 == shape.size()) return offset + index * strides[dim];
    offset += index % shape[dim] * strides[dim];
    index /= shape[dim];
  }
  return offset;
}

void copy_tile(TileCopy way, std::intptr_t array, char* tile, std::int64_t itemsize,
               const Stripe& rows, const Stripe& positions) {
  for_each_rectangle(rows, [&](std::int64_t row, std::int64_t tile_row, CopyLoop a, CopyLoop b) {
    for_each_rectangle(
        positions, [&](std::int64_t at, std::int64_t tile_at, CopyLoop c, CopyLoop d) {
          copy_box(way, array + row + at, tile + tile_row + tile_at, itemsize, {a, b, c, d});
        });
  });
}

}  // namespace lanewise::backends::cpu
