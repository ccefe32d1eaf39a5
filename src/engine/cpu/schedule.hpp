#pragma once

#include <vector>

#include "codegen/llvm/abi.hpp"
#include "codegen/llvm/isa.hpp"
#include "engine/cpu/plane.hpp"
#include "ir/program.hpp"

namespace lanewise::engine::cpu {

/// How the CPU carries out a plan: the planes, cut into tiles that threads share.
struct Schedule {
  Planes planes;
  std::int64_t tile_columns = 1;
  std::int64_t tile_rows = 1;
  std::int64_t tiles_across = 1;
  /// Counts the leftover row as a row of tiles.
  std::int64_t tiles_down = 1;
  /// In all planes.
  std::int64_t tiles = 1;
  /// A thread takes this many tiles at a time.
  std::int64_t grain = 1;

  /// The operands as the kernel sees them: how it steps, and its `strides` argument.
  std::vector<codegen::llvm::Access> access;
  std::vector<std::int64_t> kernel_strides;
  /// Where in a thread's scratch the tile of each operand lies, unless it is Route::Direct.
  std::vector<std::int64_t> tile_offsets;
  std::int64_t scratch_bytes = 0;

  int threads = 1;
  /// The operands are too large for the cache, so outputs should go past it.
  bool streams = false;
  /// A rough time on one thread.
  double nanoseconds = 0;
};

/// How many threads pay for themselves on work that would take one of them this long.
int threads_worth(double nanoseconds, int max_threads);

/// For an iteration with at least one element.
Schedule make_schedule(const plan::Iteration& iteration, const plan::Choice& choice,
                       const ir::Program& kernel, const codegen::llvm::Isa& isa, int max_threads);

/// The accesses that operands of the same kinds of layout get with long rows, and with short ones.
std::vector<std::vector<codegen::llvm::Access>> access_at_other_sizes(
    const plan::Iteration& iteration, const plan::Choice& choice);

}  // namespace lanewise::engine::cpu
