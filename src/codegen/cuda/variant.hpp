#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::codegen::cuda {

/// How a kernel's threads find their elements. Each walk with vectors also has a scalar path, which
/// a block takes at an edge, or if an address of this launch is not aligned.
enum class Walk : std::uint8_t {
  /// One dimension, in vectors.
  Flat,
  /// Rows whose length and strides are whole vectors.
  Rows,
  /// Any strides.
  Elements,
  /// Square tiles, which a transposed input reaches through padded shared memory.
  Tiles,
  /// Square tiles, which tensor maps fill. For kArchitectureWithTensorMaps.
  MappedTiles,
  // The rest are for kernels that reduce. They find out at each load whether a vector will do.
  /// A thread holds a whole row of a few elements in its registers.
  ShortRows,
  /// The threads of a row hold it in their registers, so that a later pass loads nothing.
  HeldRows,
  /// Rows of any length, which each pass reads again, and which may be cut into chunks.
  LongRows,
  /// As LongRows, where a thread's adjacent positions need not lie in one dimension.
  ScatteredRows,
};

/// How a kernel reaches an operand along a row.
enum class Access : std::uint8_t {
  Contiguous,
  /// One element for the whole row. This, Single, Index and the tiles are for inputs.
  Repeated,
  Strided,
  /// One element for the whole call, which may be among the arguments and in no device memory.
  Single,
  /// Its value is its offset.
  Index,
  /// An output with one element for each row of a reduction.
  Reduced,
  /// Through a tile in shared memory, since it is contiguous from row to row.
  Transposed,
  /// Contiguous, through a tile that a tensor map fills.
  Mapped,
};

/// All that a kernel's text depends on, besides its IR.
struct Variant {
  Walk walk = Walk::Elements;
  /// For each input and then each result.
  std::vector<Access> access{};
  /// Indices have 64 bits.
  bool wide = false;
  /// There is room for more than kShallowRank dimensions, or kShallowRowRank.
  bool deep = false;
  /// One launch serves a table of calls.
  bool shared = false;

  bool is_tiled() const { return walk == Walk::Tiles || walk == Walk::MappedTiles; }
  bool reduces() const { return walk >= Walk::ShortRows; }
  bool holds_rows() const { return walk == Walk::ShortRows || walk == Walk::HeldRows; }
  /// For each result of the kernel.
  std::vector<bool> reduced_results(const ir::Program& kernel) const;
  bool has_tile(std::size_t operand) const { return access[operand] >= Access::Transposed; }
  /// The operands that need a tensor map.
  std::size_t maps() const;
  /// Different for different variants.
  std::string spell() const;
};

inline constexpr std::size_t kShallowRank = 4;
/// For a reduction: the dimensions along a row and those from row to row, together.
inline constexpr std::size_t kShallowRowRank = 6;
inline constexpr int kReducingThreads = 256;
/// Later GPUs have tensor maps too, but their driver faults on small arrays that are not dense.
inline constexpr int kArchitectureWithTensorMaps = 90;

/// `wanted`, whose accesses are those of the operands themselves, with the accesses that its walk
/// has for them. Where tensor maps would serve no operand, the tiles are plain ones.
Variant settle(const ir::Program& kernel, Variant wanted);

/// Those that take any strides: the first for a shallow call with 32-bit indices, and the last for
/// any call. `fixed` has Single for each 0-d input and Index for each index.
std::vector<Variant> general_variants(const std::vector<Access>& fixed, bool shared);

/// The same for a kernel that reduces, where `fixed` also has Reduced.
std::vector<Variant> general_row_variants(const std::vector<Access>& fixed, bool shared);

/// The most runs that a thread folds in one pass. Each doubling costs a sum one more register.
constexpr std::uint32_t most_steps(bool wide) {
  return wide ? 1U << 19U : 1U << 9U;
}

/// The work of one block.
struct Geometry {
  int threads;
  /// The elements of a vector. In a tile, a thread has a square of this side. In a reduction, the
  /// adjacent positions that a thread has at a time.
  int lanes;
  /// The vectors that a thread has in flight for each operand.
  int vectors;
  /// The elements that it has in flight on the scalar path.
  int scalars;

  int elements() const { return threads * lanes * vectors; }
  /// Of a tile.
  int side() const { return 16 * lanes; }
};

Geometry geometry_of(const ir::Program& kernel, const Variant& variant);

}  // namespace lanewise::codegen::cuda
