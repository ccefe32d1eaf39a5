#pragma once

#include "base/arithmetic.hpp"
#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/sums.hpp"
#include "ir/passes.hpp"
#include "plan/rows.hpp"

namespace lanewise::backends::cpu {

/// How a call that reduces is cut up. A tile is some rows, a piece is their elements at some
/// positions, and a chunk is a run of pieces. None of these choices changes a bit of a result.
struct RowTiling {
  /// A shorter run does not fill a kernel's step.
  static constexpr std::int64_t kShortRun = codegen::llvm::kLongestStep;

  struct Operand {
    /// Kernels and folds work on the array itself. Otherwise on a copy of the piece.
    bool is_direct = false;
    /// In the array, from row to row and from position to position, if it is direct.
    std::int64_t row_step = 0;
    std::int64_t position_step = 0;
    bool moves_with_rows = false;
    bool moves_with_positions = false;
    /// One copy of a row serves all the rows of a tile.
    bool is_shared = false;
  };

  /// The lanes of a vector are different rows. Otherwise they are neighbours in one row.
  bool is_across = false;
  /// That direction is too short for a kernel's loop, so a kernel takes a piece as one run.
  bool is_flat = false;
  /// A piece has whole rows, so a pass reads what an earlier pass computed.
  bool keeps = false;
  /// No piece is copied, since TransposedSums begins each sum.
  bool sums_transposed = false;
  /// An element kernel with no more operations takes the first levels of its sums.
  double most_operations_to_sum = -1;
  /// One loop does all the passes, each on another tile, if their kernels can be joined.
  bool pipelines = false;
  /// Outputs go past the cache.
  bool streams = false;

  /// A tile's rows lie within this many of the fastest loops over rows, which have `span` rows.
  std::size_t row_loops = 1;
  std::int64_t span = 1;
  std::int64_t rows = 1;
  std::int64_t tiles_in_span = 1;
  std::int64_t tiles = 1;

  /// Of a row, and then of a piece and a chunk, which are powers of two unless they are whole rows.
  std::int64_t length = 1;
  std::int64_t piece = 1;
  std::int64_t chunk = 1;
  /// With more than one, each pass is a stage, and the chunks' states lie in a temporary.
  std::int64_t chunks = 1;

  std::vector<Operand> operands;
  /// A rough time on one thread.
  double nanoseconds = 0;

  /// Bytes from run to run in the copy of a piece with so many rows and positions.
  std::int64_t pitch(std::int64_t tile_rows, std::int64_t positions, std::int64_t itemsize) const {
    if (!is_across) return positions * itemsize;
    // A line more, or all the runs of a fold might fall in one set of the cache.
    return span < kShortRun ? tile_rows * itemsize : round_up(tile_rows * itemsize, 64) + 64;
  }
  /// The same for the sums that a kernel has begun. A row's last step may spill into the next row,
  /// which is written later, or into the gap after the last.
  std::int64_t sums_pitch(std::int64_t itemsize) const {
    return ceil_div(piece, codegen::llvm::kSummedRun) * itemsize;
  }
  /// The kernel of a pass, if it is to sum.
  std::optional<codegen::llvm::SummingKernel> summing(const ir::Passes& passes,
                                                      std::size_t pass) const;
  /// How an element kernel steps through an operand.
  codegen::llvm::Access access(std::size_t operand) const;
};

/// `passes` are those of `kernel` that keep their values.
RowTiling tile_rows(const plan::RowLoops& loops, const ir::Program& kernel,
                    const ir::Passes& passes, int max_threads);

/// For a record: how element kernels step through the operands at other sizes.
std::vector<std::vector<codegen::llvm::Access>> row_access_at_other_sizes(
    const plan::RowLoops& loops);

}  // namespace lanewise::backends::cpu
