#pragma once

#include <vector>

#include "codegen/cuda/abi.hpp"
#include "plan/addressing.hpp"
#include "runtime/cuda/device.hpp"

namespace lanewise::backends::cuda {

using codegen::cuda::Access;
using codegen::cuda::Variant;

/// A call with at least one element, whose strides are whole elements.
struct Work {
  const ir::Program& kernel;
  const plan::Iteration& iteration;
  const plan::Choice& choice;
  /// For each operand of the iteration: Single for a 0-d input, Index, or else Strided.
  std::vector<Access> fixed;
};

/// The fastest one for this call.
Variant choose_variant(const Work& work, int architecture, bool shared);
bool can_serve(const Variant& general, const Work& work);

/// How a variant carries out a call.
struct Schedule {
  /// Refuses a call whose arguments no launch can take.
  Schedule(const Work& work, Variant chosen);
  /// With arguments that are all 0.
  Schedule(const ir::Program& kernel, Variant chosen);

  struct Mapped {
    std::size_t operand;
    runtime::cuda::TiledArray array;
  };

  Variant variant;
  codegen::cuda::Geometry geometry;
  codegen::cuda::ArgumentLayout layout;
  /// The arguments, but for what a launch adds. An address is to be added to its word.
  std::vector<std::uint64_t> words;
  std::uint32_t grid = 0;
  /// A launch gives the address of scratch after those of the operands.
  bool takes_scratch = false;
  /// Empty if no tile is whole.
  std::vector<Mapped> maps;

  codegen::cuda::Head head() const;
  void set_head(const codegen::cuda::Head& head);
  void set_size(std::size_t dim, std::int64_t size);
  void set_strides(std::size_t dim, const plan::Dims& strides);
  /// Moves each operand's address to the first element that `iteration` visits.
  void add_offsets(const plan::Iteration& iteration);
};

/// Each operand's, in elements.
plan::Dims strides_along(const plan::Iteration& iteration, std::size_t dim);
[[noreturn]] void refuse_rank(std::size_t operands, std::size_t rank, std::size_t room);

/// Of a grid's one dimension.
inline constexpr std::uint32_t kMostBlocks = (1U << 31U) - 1;

}  // namespace lanewise::backends::cuda
