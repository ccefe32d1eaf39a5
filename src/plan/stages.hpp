#pragma once

#include "ir/hoist.hpp"
#include "plan/iteration.hpp"

// Which parts of a kernel to compute in earlier stages, and the loops of each stage.
namespace lanewise::plan {

/// A back end's rough figures, in nanoseconds.
struct StagePrices {
  /// An addition, for each element.
  double per_operation = 0;
  /// An addition that a kernel makes once for each row. Nothing if its kernels hoist no such work.
  std::optional<double> per_row_operation;
  /// A byte that is loaded or stored.
  double per_byte = 0;
  double per_stage = 0;
};

/// A call's temporaries take no more than this, or else than an eighth of its outputs.
inline constexpr std::int64_t kUsualScratchBytes = std::int64_t{64} << 20;

/// Whether some input has fewer elements than the iteration, without which nothing is hoisted.
bool has_broadcast(const Iteration& iteration);

/// Hoists each costly part of the kernel that varies along fewer dimensions than the iteration,
/// where that is faster. Nothing if one stage is best. It weighs the iteration as if it had
/// `shape`.
std::optional<ir::Stages> choose_stages(const ir::Program& kernel, const Iteration& iteration,
                                        const Dims& shape, const StagePrices& prices);

/// The loops of each stage. A temporary is dense, in the order of the call's loops, and has as many
/// elements as the iteration of the stage that writes it.
std::vector<Iteration> stage_iterations(const ir::Stages& cut, const Iteration& iteration);

}  // namespace lanewise::plan
