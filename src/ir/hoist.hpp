#pragma once

#include <bitset>
#include <optional>

#include "ir/program.hpp"
#include "lanewise/limits.hpp"

// Loop-invariant code motion. In `x * cos(angle)`, the cosine reads only `angle`. If that is
// broadcast, an earlier kernel can compute each cosine once. The stages have the same primitives
// on the same values, so no bit changes.
namespace lanewise::ir {

/// A bit for each input of the original kernel.
using InputSet = std::bitset<kMaxOperands>;

/// A value that takes fewer additions than this is computed again, and not stored and loaded.
inline constexpr double kLeastHoisted = 8;
/// What hoisting gives `operations_of` as the share of vectors that take a branch.
inline constexpr double kHoistedBranchShare = 0.25;

/// A kernel as kernels that run one after another. Their arrays are numbered: the original's
/// inputs, then its results, then the temporaries. Each stage has the original's uniforms.
struct Stages {
  struct Stage {
    Program kernel;
    /// For each input of `kernel`, and then for each result.
    std::vector<std::uint32_t> arrays;
  };

  struct Temporary {
    DType dtype;
    /// The stage that writes it.
    std::size_t stage;
  };

  /// One stage, which is the whole kernel.
  explicit Stages(const Program& kernel);

  /// Only the last writes the original's results.
  std::vector<Stage> stages;
  /// For each stage but the last, the set that it was hoisted for.
  std::vector<InputSet> hoisted;
  std::vector<Temporary> temporaries;
  /// The number of the first temporary.
  std::uint32_t given = 0;
};

/// Moves the costly values that depend only on `inputs` out of the last stage, into a new stage
/// before it. Nothing if there are none, or if a stage would have too many operands. The result
/// does not depend on the order of the nodes, so its digests are the same on every architecture.
std::optional<Stages> hoist(const Stages& whole, const InputSet& inputs);

}  // namespace lanewise::ir
