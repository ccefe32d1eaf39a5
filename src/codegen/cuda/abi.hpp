#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "codegen/cuda/variant.hpp"

// What the host passes to a kernel. The prelude has the same structs.
namespace lanewise::codegen::cuda {

inline constexpr const char* kKernelSymbol = "kernel";
/// Of all the parameters of one launch.
inline constexpr std::size_t kMostParameterBytes = 32764;
inline constexpr std::size_t kTensorMapBytes = 128;
/// The dimensions of a tiled kernel and of its tensor maps: columns, rows, and three of planes.
inline constexpr std::size_t kTiledRank = 5;

/// Starts a call's arguments.
struct Head {
  std::uint64_t elements;
  std::uint64_t blocks;
  /// The address of a word that takes the code of the first error, or 0.
  std::uint64_t report;
  /// For each ir::Fault, its code, and above that the byte of the word that takes the code. 0 where
  /// it is no error.
  std::array<std::uint16_t, 4> errors;
  std::uint32_t rank;
  /// For tiles: the strides, and the addresses of any tensor maps, allow the path with vectors.
  std::uint32_t vectors;
  /// For tiles: of a plane, whose last row may be short.
  std::uint64_t columns;
  std::uint64_t rows;
  std::uint64_t last_columns;
};

/// For a dividend whose top bit is clear, the quotient is `(mul_high(n, multiplier) + n) >> shift`.
struct Divisor {
  Divisor() = default;
  Divisor(std::uint64_t divisor, bool wide);

  std::uint64_t size;
  std::uint64_t multiplier;
  std::uint64_t shift;
};

/// How a reduction is shared out. A block has a tile of rows, and one chunk of each.
struct Folding {
  std::uint64_t rows;
  std::uint64_t length;
  /// Of each row.
  std::uint64_t chunks;
  Divisor tiles;
  /// Powers of two: the runs that a thread takes from a chunk, and from a row's list of chunks.
  std::uint32_t steps;
  std::uint32_t steps_over_chunks;
  /// The threads of a row are those whose numbers differ only in `lane_bits` bits from this one.
  std::uint32_t lane_shift;
  std::uint32_t lane_bits;
  /// The dimensions along a row, which stand before those from row to row.
  std::uint32_t position_rank;
  /// With chunks, the pass of this launch, or one past the last. Otherwise -1.
  std::int32_t stage;
};

/// The room in scratch for the state of one fold over one chunk.
inline constexpr std::size_t kStateBytes = 16;

/// Where the parts of a call's arguments begin, in words of 8 bytes.
struct ArgumentLayout {
  /// Refuses a kernel whose arguments no launch can take.
  ArgumentLayout(const ir::Program& kernel, const Variant& variant);

  /// The struct `Arguments`, for the kernel's text.
  std::string declaration() const;

  std::size_t operands;
  /// That there is room for.
  std::size_t rank;
  /// The address of each operand's first element. For an index, its first value. A reduction
  /// has one more, that of its scratch.
  static constexpr std::size_t kData = sizeof(Head) / 8;
  /// Two words for each Single, which hold its element if its address is 0.
  std::size_t values;
  std::size_t uniforms;
  /// A Divisor for each dimension but the slowest.
  std::size_t sizes;
  /// For each dimension, each operand's stride in elements. The slowest is always in the last
  /// place.
  std::size_t strides = 0;
  /// A reduction's Folding.
  std::size_t folding = 0;
  std::size_t words = 0;
};

/// The parameter of a shared launch.
struct Table {
  /// Device addresses: the arguments of each call, and the end of each one's blocks as 32 bits.
  std::uint64_t calls;
  std::uint64_t ends;
  /// A word that is not 0 once the run has failed, after which no block does anything.
  std::uint64_t failed;
  /// In place of each Head's.
  std::uint64_t report;
  std::uint64_t count;
};

}  // namespace lanewise::codegen::cuda
