#pragma once

#include <vector>

#include "backends/cpu/packer.hpp"
#include "codegen/llvm/abi.hpp"
#include "plan/addressing.hpp"

namespace lanewise::backends::cpu {

/// The most elements of the dimensions that a row takes whole.
inline constexpr std::int64_t kLongestWhole = 1024;

/// How an operand reaches the kernel. Every way but the first goes through a small buffer that
/// stays in the cache, a tile at a time.
enum class Route : std::uint8_t {
  /// In place, by its strides.
  Direct,
  /// By a Packer.
  Packed,
  /// An index, which a Packer writes out.
  Counted,
  /// By a NonTemporalWriter, unless the launch is in place. The tile is one piece of an output.
  Streamed,
};

/// A tile is what a kernel computes in one call. Its rows are folded from the dimensions before
/// `sliced`, which they take whole, and a slice of that one.
struct Tiling {
  struct Operand {
    Route route = Route::Direct;
    Packing packing;
    /// What is packed for one row serves the others, or the next tile.
    bool is_repeated = false;
    /// Its part of a tile is fetched some tiles ahead.
    bool is_prefetched = false;
  };

  std::size_t sliced = 0;
  /// The dimension that gives the rows, which comes after `sliced`. 0 if there is none.
  std::size_t stacked = 0;
  /// The elements of the dimensions before `sliced`.
  std::int64_t whole = 1;
  std::int64_t slice = 1;
  std::int64_t rows = 1;
  std::vector<Operand> operands;
  /// The outputs go past the cache: by the kernel's own stores, unless they are Route::Streamed.
  bool streams = false;
  /// A rough time for each element, on one thread.
  double nanoseconds = 0;

  std::int64_t columns() const { return whole * slice; }
  /// How much of each dimension a tile spans.
  plan::Dims extents(const plan::Iteration& iteration) const;
  Box box_of(const plan::Iteration& iteration, std::size_t operand) const;
};

/// What the choice of tiles needs to know of the kernel and the machine.
struct Pace {
  /// The elements that the kernel computes at once.
  std::int64_t step = 0;
  /// Of the arithmetic for one element.
  double nanoseconds = 0;
  std::int64_t vector_bytes = 0;
  std::int64_t last_level_cache_bytes = 0;
  /// The part of `nanoseconds` that reads only inputs which are broadcast along dimension 0.
  double row_nanoseconds = 0;
  /// Rows of `lanes` elements or more, and under `short_rows_end`, go a vector at a time.
  std::int64_t lanes = 0;
  std::int64_t short_rows_end = 0;
};

codegen::llvm::Access access_of(std::int64_t stride, std::int64_t itemsize);

/// The least part, a multiple of `multiple`, that cuts `length` into as few parts as `most` does.
std::int64_t even_part(std::int64_t length, std::int64_t most, std::int64_t multiple);

/// Tries the ways to cut the iteration into tiles of at most about `most` elements, and returns the
/// one that a model of the processor finds fastest.
Tiling fastest_tiling(const plan::Iteration& iteration, const plan::Choice& choice,
                      const Pace& pace, std::int64_t most);

}  // namespace lanewise::backends::cpu
