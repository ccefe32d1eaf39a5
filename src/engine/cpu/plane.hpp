#pragma once

#include <vector>

#include "engine/cpu/row_pattern.hpp"
#include "plan/addressing.hpp"

namespace lanewise::engine::cpu {

/// How an operand reaches the kernel. Every way but the first goes through a small buffer that
/// stays in the cache, a tile at a time.
enum class Route : std::uint8_t {
  /// In place, by its strides.
  Direct,
  /// Transposed in registers.
  Transposed,
  /// Each row by its pattern.
  Packed,
  /// An input that is the same in every row, such as one value per colour: packed once.
  Repeated,
  /// An index, which is written out from its strides or its pattern.
  Counted,
};

/// An iteration as a stack of planes, each with rows and columns, which is what a kernel computes.
struct Planes {
  struct Operand {
    Route route = Route::Direct;
    bool is_output = false;
    std::int64_t itemsize = 1;
    // All in bytes, in the array itself.
    std::int64_t offset = 0;
    std::int64_t column_stride = 0;
    std::int64_t row_stride = 0;
    plan::Dims outer_strides{};
    /// Where its elements lie, if a folded row has them unevenly spaced.
    RowPattern pattern{};
  };

  std::int64_t columns = 1;
  std::int64_t rows = 1;
  /// Whether a row was folded from several dimensions.
  bool folded = false;
  /// The length of one more row, shorter than the rest, that folding left over. May be 0.
  std::int64_t leftover = 0;
  /// The dimensions that stack the planes, fastest first.
  plan::Dims outer;
  std::vector<Operand> operands;

  bool has(Route route) const;
};

/// `step` is the number of elements that the kernel computes at once. Rows shorter than that, or
/// not much longer, are folded together so that its vectors are full.
Planes make_planes(const plan::Iteration& iteration, const plan::Choice& choice, int step);

}  // namespace lanewise::engine::cpu
