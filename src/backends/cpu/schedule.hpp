#pragma once

#include <vector>

#include "backends/cpu/runs.hpp"
#include "backends/cpu/tiling.hpp"
#include "codegen/llvm/isa.hpp"
#include "plan/stages.hpp"

namespace lanewise::backends::cpu {

/// How the CPU carries out a plan: loops over tiles, which threads share.
struct Schedule {
  /// A dimension may have two loops, of which the inner can run past its end.
  struct Loop {
    std::size_t dim;
    std::int64_t count;
    /// Along the dimension.
    std::int64_t step;
    /// In each operand.
    plan::Dims strides;
  };

  struct Operand {
    Route route = Route::Direct;
    bool is_output = false;
    // In bytes, in the array itself.
    std::int64_t itemsize = 1;
    std::int64_t offset = 0;
    /// Where in a thread's scratch its tile lies, unless it is Route::Direct.
    std::int64_t buffer = 0;
    Packer packer;
    Prefetcher prefetcher;
  };

  Tiling tiling;
  plan::Dims shape;
  /// Fastest first.
  std::vector<Loop> loops;
  std::int64_t tiles = 1;
  /// A thread takes this many tiles at a time.
  std::int64_t grain = 1;
  /// How many tiles ahead operands are prefetched. 0 if none is.
  std::int64_t lead = 0;

  std::vector<Operand> operands;
  /// The operands as the kernel sees them: how it steps, and its `strides` argument, with leads.
  std::vector<codegen::llvm::Access> access;
  std::vector<std::int64_t> kernel_strides;
  std::int64_t scratch_bytes = 0;
  /// The widest vectors that move tiles.
  std::int64_t vector_bytes = 0;

  int threads = 1;
  /// A rough time on one thread.
  double nanoseconds = 0;
};

/// How many threads pay for themselves on work that would take one of them this long.
int threads_worth(double nanoseconds, int max_threads);

/// On this machine.
Pace pace_of(const ir::Program& kernel, const plan::Iteration& iteration,
             const codegen::llvm::Isa& isa);
plan::StagePrices stage_prices(const ir::Program& kernel, const codegen::llvm::Isa& isa);

/// For an iteration with at least one element.
Schedule make_schedule(const plan::Iteration& iteration, const plan::Choice& choice,
                       const Pace& pace, int max_threads);

/// The accesses that operands of the same kinds of layout get at other sizes. Some may repeat.
std::vector<std::vector<codegen::llvm::Access>> access_at_other_sizes(
    const plan::Iteration& iteration, const plan::Choice& choice);

}  // namespace lanewise::backends::cpu
