#include "backends/cpu/schedule.hpp"

#include <algorithm>
#include <bit>

#include "backends/cpu/costs.hpp"
#include "backends/cpu/item.hpp"
#include "base/arithmetic.hpp"
#include "codegen/llvm/emitter.hpp"
#include "ir/cost.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;

/// Elements that a thread takes at a time, if the call is large enough.
constexpr std::int64_t kShare = std::int64_t{1} << 15;
/// Tiles that follow each other should read an operand in runs of this many bytes, as long as all
/// that they touch has no more elements than the second figure.
constexpr std::int64_t kLongRun = 256;
constexpr std::int64_t kNeighbourhood = std::int64_t{1} << 17;

/// Enough to cover the latency of memory.
constexpr std::int64_t kLinesAhead = 64;
/// In bytes. The kernel prefetches along a longer row, and not in the next.
constexpr std::int64_t kLongestRowAhead = 8 << 10;

/// A row is folded from no more dimensions, since each has two elements or more.
constexpr std::size_t kMostFolded = std::bit_width(std::uint64_t{kLongestWhole});
/// Of a stride, in items. Up to it several elements come with one load, so packing pays sooner.
constexpr std::int64_t kNarrowSpread = 8;

/// Whether the kernel computes once for each row what stays the same along it.
bool hoists_from_rows(const ir::Program& kernel) {
  return kernel.nodes.size() <= codegen::llvm::kLongestFunction;
}

/// The extents of a block of tiles that uses up the lines that it touches.
plan::Dims neighbourhood_of(const plan::Iteration& iteration, const Tiling& tiling) {
  const plan::Dims tile = tiling.extents(iteration);
  plan::Dims block = tile;
  std::int64_t room = kNeighbourhood / (tiling.columns() * tiling.rows);
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    while (room > 1 && !iteration.operands[k].is_index) {
      const Run run = run_of(iteration, k, block);
      if (run.bytes >= kLongRun || !run.next) break;
      const std::size_t dim = *run.next;
      const std::int64_t held = block[dim] / tile[dim];
      const std::int64_t wanted = held * std::min(room, ceil_div(kLongRun, run.bytes));
      const std::int64_t tiles = even_part(ceil_div(iteration.shape[dim], tile[dim]), wanted, 1);
      if (tiles <= held) break;
      block[dim] = std::min(tiles * tile[dim], iteration.shape[dim]);
      room /= ceil_div(tiles, held);
    }
  }
  return block;
}

void nest_loops(Schedule& schedule, const plan::Iteration& iteration) {
  const auto add_loops = [&](const plan::Dims& steps, const plan::Dims& extents) {
    for (std::size_t dim = 0; dim < iteration.rank(); ++dim) {
      if (steps[dim] >= extents[dim]) continue;
      Schedule::Loop loop{dim, ceil_div(extents[dim], steps[dim]), steps[dim], {}};
      for (const auto& operand : iteration.operands)
        loop.strides.push_back(steps[dim] * operand.strides[dim]);
      schedule.tiles *= loop.count;
      schedule.loops.push_back(std::move(loop));
    }
  };
  const plan::Dims block = neighbourhood_of(iteration, schedule.tiling);
  add_loops(schedule.tiling.extents(iteration), block);
  add_loops(block, iteration.shape);
}

void place_operand(Schedule& schedule, const plan::Iteration& iteration, std::size_t k) {
  const plan::Iteration::Operand& walked = iteration.operands[k];
  const Tiling& tiling = schedule.tiling;
  const Route route = tiling.operands[k].route;
  Box box = tiling.box_of(iteration, k);
  const std::int64_t column_stride = route == Route::Direct ? walked.strides[0] : walked.itemsize;
  std::int64_t pitch = box.row_stride;
  if (route == Route::Streamed) schedule.scratch_bytes += kCacheLine;
  Schedule::Operand& operand = schedule.operands.emplace_back(Schedule::Operand{
      route, walked.is_output, walked.itemsize, walked.offset, schedule.scratch_bytes, {}, {}});
  if (route != Route::Direct) {
    const std::int64_t bytes = tiling.columns() * walked.itemsize;
    // An odd number of lines to a row spreads a column over the cache's sets.
    const std::int64_t padded = (ceil_div(bytes + Packer::kSlack, kCacheLine) | 1) * kCacheLine;
    if (pitch != 0 && route != Route::Streamed) pitch = padded;
    schedule.scratch_bytes += padded * box.rows;
  }
  if (route == Route::Packed || route == Route::Counted)
    operand.packer = Packer(std::move(box), tiling.operands[k].packing, schedule.vector_bytes);
  if (tiling.operands[k].is_prefetched) {
    operand.prefetcher = Prefetcher(iteration, k, tiling.extents(iteration));
    if (const std::int64_t lines = operand.prefetcher.lines())
      schedule.lead = std::max(schedule.lead, ceil_div(kLinesAhead, lines));
  }
  schedule.access.push_back(access_of(column_stride, walked.itemsize));
  schedule.kernel_strides.insert(schedule.kernel_strides.end(), {column_stride, pitch});
}

/// The offset in bytes at which the kernel prefetches an operand.
std::int64_t lead_of(const Schedule& schedule, const plan::Iteration& iteration, std::size_t k) {
  const Tiling& tiling = schedule.tiling;
  const Schedule::Operand& operand = schedule.operands[k];
  // Fetching an output that is in the cache only takes the place of a store.
  if (operand.is_output && (operand.route != Route::Direct || !is_far(iteration, k))) return 0;
  const std::int64_t stride = schedule.kernel_strides[2 * k];
  const std::int64_t pitch = schedule.kernel_strides[2 * k + 1];
  if (stride == 0) return 0;
  // What follows a row in memory may belong to a much later tile, so a later row is fetched.
  const std::int64_t rows_ahead =
      ceil_div(codegen::llvm::kPrefetchBytes, tiling.columns() * std::abs(stride));
  const bool has_short_rows = tiling.columns() * std::abs(stride) <= kLongestRowAhead;
  if (pitch != 0 && has_short_rows && tiling.rows >= 4 * rows_ahead) return rows_ahead * pitch;
  return stride > 0 ? codegen::llvm::kPrefetchBytes : -codegen::llvm::kPrefetchBytes;
}

}  // namespace

int threads_worth(double nanoseconds, int max_threads) {
  return static_cast<int>(
      std::clamp(nanoseconds / kWorthAThread, 1.0, static_cast<double>(max_threads)));
}

Pace pace_of(const ir::Program& kernel, const plan::Iteration& iteration,
             const codegen::llvm::Isa& isa) {
  const codegen::llvm::Step step = codegen::llvm::step_of(kernel, isa);
  const double each = kPerVectorOperation / step.lanes;
  Pace pace{step.elements(), 0, isa.throttles ? isa.vector_bytes / 2 : isa.vector_bytes,
            runtime::cpu::machine().last_level_cache_bytes};
  pace.lanes = step.lanes;
  pace.short_rows_end = step.short_rows_end();
  std::vector<bool> moves;
  for (const ir::Node& node : kernel.nodes) {
    moves.push_back(
        node.primitive == ir::Primitive::Input
            ? iteration.operands[node.bits].strides[0] != 0 ||
                  iteration.operands[node.bits].is_index
            : std::ranges::any_of(node.arguments(), [&](ir::Id arg) { return moves[arg]; }));
    const double nanoseconds = each * operations_of(kernel, node, 0);
    pace.nanoseconds += nanoseconds;
    if (!moves.back() && hoists_from_rows(kernel)) pace.row_nanoseconds += nanoseconds;
  }
  return pace;
}

plan::StagePrices stage_prices(const ir::Program& kernel, const codegen::llvm::Isa& isa) {
  return {kPerVectorOperation / codegen::llvm::step_of(kernel, isa).lanes,
          hoists_from_rows(kernel) ? std::optional(kPerLoneOperation) : std::nullopt, kPerByte,
          kPerStage};
}

Schedule make_schedule(const plan::Iteration& iteration, const plan::Choice& choice,
                       const Pace& pace, int max_threads) {
  Schedule schedule;
  Tiling& tiling = schedule.tiling = fastest_tiling(iteration, choice, pace, iteration.elements);
  schedule.nanoseconds = static_cast<double>(iteration.elements) * tiling.nanoseconds;
  const std::int64_t threads = threads_worth(schedule.nanoseconds, max_threads);

  // Several shares to a thread let the others make up for one that starts late.
  const std::int64_t share = threads == 1
                                 ? iteration.elements
                                 : std::min(kShare, ceil_div(iteration.elements, 4 * threads));
  if (tiling.columns() * tiling.rows > share)
    tiling = fastest_tiling(iteration, choice, pace, share);
  schedule.shape = iteration.shape;
  schedule.vector_bytes = pace.vector_bytes;
  nest_loops(schedule, iteration);
  schedule.grain = std::max<std::int64_t>(1, share / (tiling.columns() * tiling.rows));
  schedule.threads = static_cast<int>(std::min(threads, schedule.tiles));
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) place_operand(schedule, iteration, k);
  for (std::size_t k = 0; k < iteration.operands.size(); ++k)
    schedule.kernel_strides.push_back(lead_of(schedule, iteration, k));
  return schedule;
}

std::vector<std::vector<Access>> access_at_other_sizes(const plan::Iteration& iteration,
                                                       const plan::Choice& choice) {
  const auto pattern = [&](std::size_t sliced, bool packs_transposes, std::int64_t widest_packed) {
    std::vector<Access> access;
    for (const auto& operand : iteration.operands) {
      const plan::Dims& strides = operand.strides;
      const Access direct = access_of(strides[0], operand.itemsize);
      const bool is_transposed = choice.addressing == Addressing::Block &&
                                 strides[choice.tile_dimension] == operand.itemsize;
      const bool pays =
          is_transposed
              ? packs_transposes
              : !operand.is_output && std::abs(strides[0]) / operand.itemsize <= widest_packed;
      const bool is_packed = operand.is_index || !is_even(iteration.shape, strides, sliced + 1) ||
                             (direct == Access::Strided && pays);
      access.push_back(is_packed ? Access::Contiguous : direct);
    }
    return access;
  };
  std::vector<std::vector<Access>> patterns;
  for (std::size_t sliced = 0; sliced < std::min(iteration.rank(), kMostFolded); ++sliced) {
    patterns.insert(patterns.end(),
                    {pattern(sliced, false, 0), pattern(sliced, true, 0),
                     pattern(sliced, true, kNarrowSpread), pattern(sliced, true, INT64_MAX)});
  }
  return patterns;
}

}  // namespace lanewise::backends::cpu
