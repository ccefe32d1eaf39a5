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
};

/// How a kernel reaches an operand along a row.
enum class Access : std::uint8_t {
  Contiguous,
  /// One element for the whole row. This and all after Strided are for inputs.
  Repeated,
  Strided,
  /// One element for the whole call, which may be among the arguments and in no device memory.
  Single,
  /// Its value is its offset.
  Index,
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
  /// There is room for more than kShallowRank dimensions.
  bool deep = false;
  /// One launch serves a table of calls.
  bool shared = false;

  bool is_tiled() const { return walk >= Walk::Tiles; }
  bool has_tile(std::size_t operand) const { return access[operand] >= Access::Transposed; }
  /// The operands that need a tensor map.
  std::size_t maps() const;
  /// Different for different variants.
  std::string spell() const;
};

inline constexpr std::size_t kShallowRank = 4;
/// Later GPUs have tensor maps too, but their driver faults on small arrays that are not dense.
inline constexpr int kArchitectureWithTensorMaps = 90;

/// `wanted`, whose accesses are those of the operands themselves, with the accesses that its walk
/// has for them. Where tensor maps would serve no operand, the tiles are plain ones.
Variant settle(const ir::Program& kernel, Variant wanted);

/// Those that take any strides: the first for a shallow call with 32-bit indices, and the last for
/// any call. `fixed` has Single for each 0-d input and Index for each index.
std::vector<Variant> general_variants(const std::vector<Access>& fixed, bool shared);

/// The work of one block.
struct Geometry {
  int threads;
  /// The elements of a vector. In a tile, a thread has a square of this side.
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
