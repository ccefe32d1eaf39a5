#include "backends/cpu/packer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/costs.hpp"
#include "backends/cpu/item.hpp"
#include "backends/cpu/transpose.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {
namespace {

using plan::Dims;
using Method = Packing::Method;

constexpr std::uint64_t kWidestMove = 16;
/// The elements of a period: enough to pay for its loop, with tables that stay in the cache.
constexpr std::int64_t kShortestPeriod = 128;
constexpr std::int64_t kLongestPeriod = 1024;

/// A run of so many bytes is moved in pieces of this size.
std::int64_t piece_of(std::int64_t bytes) {
  return static_cast<std::int64_t>(
      std::min(std::bit_floor(static_cast<std::uint64_t>(bytes)), kWidestMove));
}

std::int64_t product(const Dims& sizes, std::size_t first, std::size_t end) {
  std::int64_t all = 1;
  for (std::size_t dim = first; dim < end; ++dim) all *= sizes[dim];
  return all;
}

/// Of the first `count` elements of the dimensions from `first` on.
Dims offsets_of(const Box& box, std::size_t first, std::int64_t count) {
  Dims offsets(static_cast<std::size_t>(count));
  std::size_t inner = 1;
  for (std::size_t dim = first; inner < offsets.size(); ++dim) {
    const std::size_t end =
        std::min(offsets.size(), inner * static_cast<std::size_t>(box.sizes[dim]));
    for (std::size_t i = inner; i < end; ++i) offsets[i] = offsets[i - inner] + box.strides[dim];
    inner = end;
  }
  return offsets;
}

/// How many steps of the row's last dimension make a period, of whole vectors if that can be.
std::int64_t steps_in_period(const Box& box, std::int64_t whole, std::int64_t vector_bytes) {
  const std::int64_t lanes = std::max<std::int64_t>(1, vector_bytes / box.itemsize);
  std::int64_t multiple = lanes / std::gcd(whole, lanes);
  if (whole * multiple > kLongestPeriod) multiple = 1;
  return std::min(box.sizes.back(), round_up(ceil_div(kShortestPeriod, whole), multiple));
}

double ratio(std::int64_t part, std::int64_t all) {
  return static_cast<double>(part) / static_cast<double>(all);
}

std::optional<Packing> by_squares(const Box& box, std::size_t along) {
  const bool is_rows = along == box.sizes.size();
  const std::int64_t stride = std::abs(is_rows ? box.row_stride : box.strides[along]);
  const std::int64_t spread = stride / box.itemsize;
  if (stride % box.itemsize != 0 || spread == 0 || spread > (box.is_output ? 1 : kWidestSpread))
    return std::nullopt;
  const std::int64_t side = kSquareBytes / box.itemsize;
  const std::int64_t columns = product(box.sizes, 0, along);
  const std::int64_t rows = is_rows ? box.rows : box.sizes[along];
  const std::int64_t length = (rows - 1) * spread + 1;
  if (columns < side || length < std::max<std::int64_t>(side, 2)) return std::nullopt;
  const auto rounds = static_cast<double>(std::countr_zero(static_cast<std::uint64_t>(side)));
  const double square = static_cast<double>(side) * (kPerMove + rounds * kPerShuffle);
  const auto groups = static_cast<double>(ceil_div(columns, side));
  const double all =
      kPerTransposition + groups * (kPerRun + square * static_cast<double>(ceil_div(length, side)));
  return Packing{Method::Squares, along, all / static_cast<double>(columns * rows)};
}

}  // namespace

std::int64_t Box::columns() const {
  return product(sizes, 0, sizes.size());
}

bool is_even(const Dims& sizes, const Dims& strides, std::size_t count) {
  for (std::size_t dim = 1; dim < count; ++dim) {
    if (strides[dim] != strides[dim - 1] * sizes[dim - 1]) return false;
  }
  return true;
}

double scalar_nanoseconds(std::int64_t stride, bool is_far) {
  return kPerScalar + (is_far && std::abs(stride) >= 64 ? kPerFarScalar : 0);
}

Packing fastest_packing(const Box& box, std::int64_t vector_bytes) {
  Packing best{Method::Scalars, 0, scalar_nanoseconds(box.strides[0], box.is_far)};
  const auto consider = [&](const std::optional<Packing>& other) {
    if (other && other->nanoseconds < best.nanoseconds) best = *other;
  };
  const std::int64_t run = box.sizes[0] * box.itemsize;
  if (box.sizes.size() > 1 && box.strides[0] == box.itemsize) {
    const std::int64_t pieces = ceil_div(run, piece_of(run));
    const double each =
        pieces <= 2 ? kPerScalar + kPerMove : kPerRun + kPerMove * static_cast<double>(pieces);
    consider(Packing{Method::Runs, 0, each / static_cast<double>(box.sizes[0])});
  }
  for (std::size_t along = 1; along <= box.sizes.size(); ++along) consider(by_squares(box, along));
  if (box.is_output) return best;
  const Dims sample = offsets_of(box, 0, std::min(box.columns(), kShortestPeriod));
  if (const auto size = ShuffleGather::size_for(sample, box.itemsize, vector_bytes)) {
    const double each = kPerMove + kPerWindow * static_cast<double>(size->per_vector);
    const std::int64_t lanes = std::min(size->vector_bytes / box.itemsize, box.columns());
    // With about as many windows as lanes, they wait for memory as scalars do.
    if (3 * size->per_vector <= 2 * lanes)
      consider(Packing{Method::Shuffles, 0, each * ratio(1, lanes)});
  }
  return best;
}

Packer::Packer(Box box, Packing packing, std::int64_t vector_bytes)
    : box_(std::move(box)),
      packing_(packing),
      vector_bytes_(vector_bytes),
      whole_(product(box_.sizes, 0, box_.sizes.size() - 1)) {
  if (packing.method == Method::Squares) {
    offsets_ = offsets_of(box_, 0, product(box_.sizes, 0, packing.along));
    blocks_ = offsets_of(box_, packing.along + 1,
                         product(box_.sizes, packing.along + 1, box_.sizes.size()));
    return;
  }
  const std::int64_t steps = steps_in_period(box_, whole_, vector_bytes);
  offsets_ = offsets_of(box_, 0, whole_ * steps);
  advance_ = steps * box_.strides.back();
  if (packing.method == Method::Shuffles)
    shuffles_ = ShuffleGather::make(offsets_, box_.itemsize, vector_bytes);
}

void Packer::each_offset(std::int64_t columns, std::int64_t every, const auto& visit) const {
  const std::int64_t* const offsets = offsets_.data();
  const std::int64_t period = std::ssize(offsets_);
  for (std::int64_t first = 0, base = 0; first < columns; first += period, base += advance_) {
    const std::int64_t count = std::min(period, columns - first);
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; i += every) visit(first + i, base + offsets[i]);
  }
}

/// The last period backs up over the one before.
void Packer::fill_by_shuffles(const char* row, char* dense, std::int64_t columns) const {
  const ShuffleGather& shuffles = shuffles_.value();
  const std::int64_t period = std::ssize(offsets_);
  const std::int64_t repeats = columns / period;
  shuffles.gather(row, dense, repeats, advance_);
  if (repeats * period == columns) return;
  const std::int64_t last = columns - period;
  shuffles.gather_from(row + last / whole_ * box_.strides.back(), dense + last * box_.itemsize,
                       (repeats * period - last) * box_.itemsize);
}

template <bool kFills>
void Packer::move_row(char* row, char* dense, std::int64_t columns) const {
  const auto move = [](char* in_row, char* in_dense, std::size_t bytes) {
    std::memcpy(kFills ? in_dense : in_row, kFills ? in_row : in_dense, bytes);
  };
  const std::int64_t size = box_.itemsize;
  const std::int64_t run = packing_.method == Method::Runs ? box_.sizes[0] : 1;
  with_item(piece_of(run * size), [&](auto piece) {
    constexpr std::int64_t kPiece = sizeof piece;
    // The last piece of a run backs up over the one before.
    const std::int64_t last = run * size - kPiece;
    if (run == 1) {
      each_offset(columns, 1, [=](std::int64_t column, std::int64_t offset) {
        move(row + offset, dense + column * kPiece, kPiece);
      });
    } else if (last <= kPiece) {
      each_offset(columns, run, [=](std::int64_t column, std::int64_t offset) {
        move(row + offset, dense + column * size, kPiece);
        move(row + offset + last, dense + column * size + last, kPiece);
      });
    } else {
      each_offset(columns, run, [=](std::int64_t column, std::int64_t offset) {
        for (std::int64_t byte = 0; byte < last; byte += kPiece)
          move(row + offset + byte, dense + column * size + byte, kPiece);
        move(row + offset + last, dense + column * size + last, kPiece);
      });
    }
  });
}

template <bool kFills>
void Packer::move_squares(char* corner, const Tile& tile) const {
  const auto move = [](const Transposition& shape, char* array, char* buffer) {
    kFills ? shape.fill(array, buffer) : shape.drain(buffer, array);
  };
  const std::int64_t size = box_.itemsize;
  const std::size_t along = packing_.along;
  if (along == box_.sizes.size()) {
    const auto columns = std::span(offsets_).first(static_cast<std::size_t>(tile.columns));
    move({columns, tile.rows, box_.row_stride / size, size, tile.pitch, box_.is_far, vector_bytes_},
         corner, tile.buffer);
    return;
  }
  const std::int64_t inner = std::ssize(offsets_);
  const std::int64_t steps = tile.columns / inner;
  Transposition shape{offsets_,     0, box_.strides[along] / size, size, inner * size, box_.is_far,
                      vector_bytes_};
  for (std::int64_t r = 0; r < tile.rows; ++r) {
    const std::int64_t* block = blocks_.data();
    for (std::int64_t done = 0; done < steps; done += shape.rows) {
      shape.rows = std::min(box_.sizes[along], steps - done);
      move(shape, corner + r * box_.row_stride + *block++,
           tile.buffer + r * tile.pitch + done * shape.pitch);
    }
  }
}

void Packer::fill(const char* corner, const Tile& tile) const {
  char* const first = const_cast<char*>(corner);  // It is only read.
  if (packing_.method == Method::Squares) return move_squares<true>(first, tile);
  const bool by_shuffles = shuffles_ && tile.columns >= std::ssize(offsets_);
  for (std::int64_t r = 0; r < tile.rows; ++r) {
    char* const row = first + r * box_.row_stride;
    char* const dense = tile.buffer + r * tile.pitch;
    by_shuffles ? fill_by_shuffles(row, dense, tile.columns)
                : move_row<true>(row, dense, tile.columns);
  }
}

void Packer::drain(const Tile& tile, char* corner) const {
  if (packing_.method == Method::Squares) return move_squares<false>(corner, tile);
  for (std::int64_t r = 0; r < tile.rows; ++r)
    move_row<false>(corner + r * box_.row_stride, tile.buffer + r * tile.pitch, tile.columns);
}

void Packer::count(std::int64_t corner, const Tile& tile) const {
  constexpr int kToElements = 3;
  for (std::int64_t r = 0; r < tile.rows; ++r) {
    auto* const row = reinterpret_cast<std::int64_t*>(tile.buffer + r * tile.pitch);
    const std::int64_t first = corner + r * box_.row_stride;
    each_offset(tile.columns, 1, [=](std::int64_t column, std::int64_t offset) {
      row[column] = (first + offset) >> kToElements;
    });
  }
}

std::size_t Packer::bytes_held() const {
  return (offsets_.capacity() + blocks_.capacity()) * sizeof(std::int64_t) +
         (shuffles_ ? shuffles_->bytes_held() : 0);
}

}  // namespace lanewise::backends::cpu
