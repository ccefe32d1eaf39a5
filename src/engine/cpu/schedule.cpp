#include "engine/cpu/schedule.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "codegen/llvm/emitter.hpp"
#include "engine/cpu/transpose.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::engine::cpu {
namespace {

using codegen::llvm::Access;

constexpr std::int64_t kCacheLine = 64;
/// Elements that a thread takes at a time, if the call is large enough.
constexpr std::int64_t kShare = std::int64_t{1} << 15;
/// Elements of a tile with packed operands, which should stay in the first-level cache.
constexpr std::int64_t kPackedTile = 2048;
/// A block's rows, and the bytes of its transposed operands, which should stay in the second level.
constexpr std::int64_t kBlockRows = 64;
constexpr std::int64_t kBlockBytes = std::int64_t{128} << 10;

// A model of one core, in nanoseconds. It only has to be right within a factor of two or so.
constexpr double kPerByte = 0.016;
constexpr double kPerVectorOperation = 0.15;
constexpr double kPerScatteredElement = 0.25;
/// A thread is used only if it gets this much work.
constexpr double kWorthAThread = 5000;

Access access_of(std::int64_t stride, std::int64_t itemsize) {
  if (stride == itemsize) return Access::Contiguous;
  if (stride == -itemsize) return Access::Reversed;
  return stride == 0 ? Access::Broadcast : Access::Strided;
}

/// The bytes that the operands hold. A broadcast counts once.
double footprint(const plan::Iteration& iteration) {
  double total = 0;
  for (const auto& operand : iteration.operands) {
    if (operand.is_index) continue;
    auto bytes = static_cast<double>(operand.itemsize);
    for (std::size_t dim = 0; dim < iteration.rank(); ++dim) {
      if (operand.strides[dim] != 0) bytes *= static_cast<double>(iteration.shape[dim]);
    }
    total += bytes;
  }
  return total;
}

double nanoseconds_per_element(const Planes& planes, const ir::Program& kernel, int lanes) {
  double operations = 0;
  for (const ir::Node& node : kernel.nodes) {
    const bool slow = node.primitive == ir::Primitive::Div || node.primitive == ir::Primitive::Sqrt;
    if (!node.arguments().empty()) operations += slow ? 8 : 1;
    // A routine whose condition is no comparison of elements is not a rare one.
    const ir::Primitive test = kernel.nodes[node.args[0]].primitive;
    if (node.primitive == ir::Primitive::Call &&
        (test == ir::Primitive::Const || test == ir::Primitive::Uniform)) {
      const ir::Program& routine = kernel.routines[node.bits];
      operations += static_cast<double>(routine.nodes.size()) * (routine.loops() ? 16 : 1);
    }
  }
  double time = operations * kPerVectorOperation / lanes;
  for (const Planes::Operand& operand : planes.operands) {
    time += static_cast<double>(operand.itemsize) * kPerByte;
    const bool in_vectors =
        operand.route == Route::Direct
            ? access_of(operand.column_stride, operand.itemsize) != Access::Strided
            : operand.route == Route::Repeated;
    if (!in_vectors) time += kPerScatteredElement;
  }
  return time;
}

/// The least part, a multiple of `multiple`, that cuts `length` into as few parts as `most` does.
std::int64_t even_part(std::int64_t length, std::int64_t most, std::int64_t multiple) {
  const std::int64_t parts = ceil_div(length, std::max<std::int64_t>(most, 1));
  return std::min(length, round_up(ceil_div(length, parts), multiple));
}

void choose_tiles(Schedule& schedule, bool blocked, std::int64_t share) {
  const Planes& planes = schedule.planes;
  if (planes.has(Route::Counted)) share = std::min(share, kPackedTile);
  if (planes.folded) {
    schedule.tile_columns = planes.columns;
    if (planes.has(Route::Packed)) share = std::min(share, kPackedTile);
    schedule.tile_rows = even_part(planes.rows, share / planes.columns, 1);
  } else if (blocked && planes.rows > 1) {
    std::int64_t transposed_bytes = 0;
    for (const Planes::Operand& operand : planes.operands) {
      if (operand.route == Route::Transposed) transposed_bytes += operand.itemsize;
    }
    const std::int64_t area =
        std::min(share, kBlockBytes / std::max(transposed_bytes, std::int64_t{4}));
    schedule.tile_rows = even_part(planes.rows, kBlockRows, kSquareBytes);
    schedule.tile_columns = even_part(planes.columns, area / schedule.tile_rows, kCacheLine);
  } else {
    schedule.tile_columns = even_part(planes.columns, share, kCacheLine);
    schedule.tile_rows = even_part(planes.rows, share / schedule.tile_columns, 1);
  }
  schedule.tiles_across = ceil_div(planes.columns, schedule.tile_columns);
  schedule.tiles_down = ceil_div(planes.rows, schedule.tile_rows) + (planes.leftover != 0 ? 1 : 0);
  schedule.tiles = schedule.tiles_across * schedule.tiles_down;
  for (const std::int64_t size : planes.outer) schedule.tiles *= size;
}

void place_operands(Schedule& schedule) {
  for (const Planes::Operand& operand : schedule.planes.operands) {
    std::int64_t column_stride = operand.column_stride;
    std::int64_t row_stride = operand.row_stride;
    schedule.tile_offsets.push_back(schedule.scratch_bytes);
    if (operand.route != Route::Direct) {
      // An odd number of lines to a row spreads a column over the cache's sets.
      const std::int64_t lines =
          ceil_div(schedule.tile_columns * operand.itemsize + RowPattern::kSlack, kCacheLine) | 1;
      const bool repeated = operand.route == Route::Repeated;
      column_stride = operand.itemsize;
      row_stride = repeated ? 0 : lines * kCacheLine;
      schedule.scratch_bytes += lines * kCacheLine * (repeated ? 1 : schedule.tile_rows);
    }
    schedule.access.push_back(access_of(column_stride, operand.itemsize));
    schedule.kernel_strides.insert(schedule.kernel_strides.end(), {column_stride, row_stride});
  }
}

}  // namespace

int threads_worth(double nanoseconds, int max_threads) {
  return static_cast<int>(
      std::clamp(nanoseconds / kWorthAThread, 1.0, static_cast<double>(max_threads)));
}

Schedule make_schedule(const plan::Iteration& iteration, const plan::Choice& choice,
                       const ir::Program& kernel, const codegen::llvm::Isa& isa, int max_threads) {
  const codegen::llvm::Step step = codegen::llvm::step_of(kernel, isa);
  Schedule schedule;
  schedule.planes = make_planes(iteration, choice, step.elements());
  schedule.nanoseconds = static_cast<double>(iteration.elements) *
                         nanoseconds_per_element(schedule.planes, kernel, step.lanes);
  const std::int64_t threads = threads_worth(schedule.nanoseconds, max_threads);

  // Several shares to a thread let the others make up for one that starts late.
  const std::int64_t share = threads == 1
                                 ? iteration.elements
                                 : std::min(kShare, ceil_div(iteration.elements, 4 * threads));
  choose_tiles(schedule, choice.addressing == Addressing::Block, share);
  schedule.grain = std::max<std::int64_t>(1, share / (schedule.tile_columns * schedule.tile_rows));
  schedule.threads = static_cast<int>(std::min(threads, schedule.tiles));
  place_operands(schedule);

  const auto cache = static_cast<double>(runtime::cpu::machine().last_level_cache_bytes);
  schedule.streams = footprint(iteration) > cache && !schedule.planes.has(Route::Packed);
  return schedule;
}

std::vector<std::vector<Access>> access_at_other_sizes(const plan::Iteration& iteration,
                                                       const plan::Choice& choice) {
  std::vector<Access> long_rows;
  std::vector<Access> short_rows;
  for (const auto& operand : iteration.operands) {
    const plan::Dims& strides = operand.strides;
    const Access direct =
        operand.is_index ? Access::Contiguous : access_of(strides[0], operand.itemsize);
    const bool transposed = choice.addressing == Addressing::Block && direct == Access::Strided &&
                            strides[choice.tile_dimension] == operand.itemsize;
    const bool packed = iteration.rank() > 1 && strides[1] != strides[0] * iteration.shape[0];
    long_rows.push_back(transposed ? Access::Contiguous : direct);
    short_rows.push_back(packed ? Access::Contiguous : direct);
  }
  return {long_rows, short_rows};
}

}  // namespace lanewise::engine::cpu
