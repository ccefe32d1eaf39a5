#pragma once

#include <optional>

#include "backends/cpu/shuffle_gather.hpp"
#include "plan/layout.hpp"

namespace lanewise::backends::cpu {

/// Where the elements of a whole tile lie in one operand. Strides are in bytes.
struct Box {
  /// The dimensions that a row of the tile is folded from, fastest first. A tile at an edge has
  /// less of the last.
  plan::Dims sizes;
  plan::Dims strides;
  std::int64_t rows = 1;
  std::int64_t row_stride = 0;
  std::int64_t itemsize = 1;
  bool is_output = false;
  /// The operand is too large for the nearer caches.
  bool is_far = false;

  std::int64_t columns() const;
};

/// Whether one stride leads through the first `count` dimensions.
bool is_even(const plan::Dims& sizes, const plan::Dims& strides, std::size_t count);

/// A way to move a box to or from a dense tile.
struct Packing {
  enum class Method : std::uint8_t {
    /// An element at a time.
    Scalars,
    /// Dimension 0 is contiguous, and is copied in a few pieces.
    Runs,
    /// By shuffles. For inputs.
    Shuffles,
    /// Dimension `along` lies along memory, and is transposed in registers.
    Squares,
  };

  Method method = Method::Scalars;
  /// The rows count as the dimension after the last.
  std::size_t along = 0;
  /// A rough time for each element.
  double nanoseconds = 0;
};

/// Of an element that is loaded or stored alone, `stride` bytes from the last.
double scalar_nanoseconds(std::int64_t stride, bool is_far);

/// It uses no vectors that are wider than `vector_bytes`.
Packing fastest_packing(const Box& box, std::int64_t vector_bytes);

/// Moves tiles between an operand and a buffer, where a kernel has them in whole vectors.
class Packer {
 public:
  /// A row of the buffer needs this many bytes after its last element.
  static constexpr std::int64_t kSlack = ShuffleGather::kSlack;

  struct Tile {
    char* buffer;
    std::int64_t pitch;
    std::int64_t columns;
    std::int64_t rows;
  };

  Packer() = default;
  Packer(Box box, Packing packing, std::int64_t vector_bytes);

  // `corner` is the tile's first element in the operand.
  void fill(const char* corner, const Tile& tile) const;
  void drain(const Tile& tile, char* corner) const;
  /// For an index, with Method::Scalars: writes each element's offset, in elements.
  void count(std::int64_t corner, const Tile& tile) const;

  std::size_t bytes_held() const;

 private:
  /// Calls `visit(column, offset)` for each `every`th column of a row.
  void each_offset(std::int64_t columns, std::int64_t every, const auto& visit) const;
  void fill_by_shuffles(const char* row, char* dense, std::int64_t columns) const;
  template <bool kFills>
  void move_row(char* row, char* dense, std::int64_t columns) const;
  template <bool kFills>
  void move_squares(char* corner, const Tile& tile) const;

  Box box_;
  Packing packing_;
  std::int64_t vector_bytes_ = 0;
  /// The elements of a period, after which a row's offsets repeat `advance_` bytes further on. For
  /// squares, those of the dimensions before `along`.
  plan::Dims offsets_;
  std::int64_t advance_ = 0;
  /// The elements of a row before its last dimension steps.
  std::int64_t whole_ = 1;
  /// For squares, the offsets of the row's dimensions after `along`.
  plan::Dims blocks_;
  std::optional<ShuffleGather> shuffles_;
};

}  // namespace lanewise::backends::cpu
