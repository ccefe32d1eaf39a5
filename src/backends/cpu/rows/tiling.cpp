#include "backends/cpu/rows/tiling.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/cpu/costs.hpp"
#include "backends/cpu/rows/transposed_sums.hpp"
#include "backends/cpu/schedule.hpp"
#include "base/arithmetic.hpp"
#include "ir/cost.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;

/// A shorter row does not fill a vector.
constexpr std::int64_t kShortRow = 16;
constexpr std::int64_t kShortRun = RowTiling::kShortRun;
/// A kernel that sums takes a ragged end through its workspace, which only so long a row repays.
constexpr std::int64_t kWorthAStagedEnd = 256;
/// In operations. A heavier kernel waits on its own chain of results, which a sum would lengthen.
constexpr double kLightKernel = 20;
/// In bytes moved. Pipelined passes hide the wait for data that is past the second-level cache.
/// Heavy passes must then sum too, which pays only for data that is further away.
constexpr double kWorthPipelining = 1 << 20;
constexpr double kWorthPipeliningHeavy = 8 << 20;
/// With fewer, a pipeline is seldom full, and threads get uneven shares.
constexpr std::int64_t kLeastTilesOfAThread = 8;
/// Between two passes a tile waits for a fold, a division and often a root. So many rows share that
/// wait, even if they then overflow the first-level cache.
constexpr std::int64_t kRowsWorthAStep = 16;
/// In bytes. The copies of a piece fit the first-level cache, and rows that several passes read
/// fit the second.
constexpr std::int64_t kNearBytes = 24 << 10;
constexpr std::int64_t kResidentBytes = 256 << 10;
/// Of a piece that is only folded, and of a run across rows.
constexpr std::int64_t kPlainPieceBytes = 64 << 10;
constexpr std::int64_t kWidestRunBytes = 4096;
/// The state of a position is costly to write, so its pieces are narrower and longer.
constexpr std::int64_t kWidestRunForPositions = 512;
/// To read whole cache lines, a piece has this many of the runs that are adjacent in memory.
constexpr std::int64_t kRunsOfATranspose = 16;
constexpr std::int64_t kLongestPiece = 1 << 18;
constexpr std::int64_t kLongestTransposedPiece = 1 << 22;
constexpr std::int64_t kMostChunks = 256;

/// In nanoseconds. A program's worker reports progress after each chunk.
constexpr double kLongestChunk = 2e6;

std::int64_t power_at_most(std::int64_t value) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

std::int64_t power_at_least(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

bool moves(const plan::Iteration::Operand& operand) {
  return std::ranges::any_of(operand.strides, [](std::int64_t stride) { return stride != 0; });
}

/// Whether one stride takes an operand through the first `loops` loops.
bool runs_on(const plan::Iteration& nest, std::size_t operand, std::size_t loops) {
  const plan::Dims& strides = nest.operands[operand].strides;
  for (std::size_t dim = 1; dim < loops; ++dim) {
    if (strides[dim] != strides[dim - 1] * nest.shape[dim - 1]) return false;
  }
  return true;
}

class RowTiler {
 public:
  RowTiler(const plan::RowLoops& loops, const ir::Program& kernel, const ir::Passes& passes)
      : loops_(loops), kernel_(kernel), passes_(passes), is_used_(loops.is_reduced.size()) {
    const std::size_t inputs = is_used_.size() - kernel.results.size();
    for (std::size_t k = inputs; k < is_used_.size(); ++k) is_used_[k] = !loops.is_reduced[k];
    is_folded_.resize(is_used_.size());
    for (const ir::Passes::Pass& pass : passes.passes) note_uses(pass);
    for (const ir::Node& node : kernel.nodes) {
      if (node.primitive != ir::Primitive::Reduce && node.primitive != ir::Primitive::Const)
        widest_ = std::max<std::int64_t>(widest_, itemsize(node.dtype));
    }
    made_.length = passes.passes.empty() ? 1 : loops.positions.elements;
  }

  RowTiling tile(int max_threads) && {
    choose_direction();
    route_operands();
    choose_sums();
    for (std::size_t pass = 0; pass < passes_.passes.size(); ++pass) count_stored(pass);
    made_.sums_transposed = can_sum_transposed();
    if (made_.sums_transposed) {
      size_transposed(max_threads);
    } else {
      made_.is_across ? size_across() : size_along(max_threads);
    }
    made_.piece = std::clamp<std::int64_t>(made_.length, 1, made_.piece);
    made_.keeps = made_.piece >= made_.length;
    made_.tiles_in_span = ceil_div(made_.span, made_.rows);
    // Tiles of one size.
    made_.rows =
        std::min(made_.rows, round_up(ceil_div(made_.span, made_.tiles_in_span), row_multiple()));
    made_.tiles_in_span = ceil_div(made_.span, made_.rows);
    made_.tiles = made_.tiles_in_span * (loops_.rows.elements / made_.span);
    estimate();
    const int threads = threads_worth(made_.nanoseconds, max_threads);
    choose_chunks(threads);
    made_.pipelines = is_worth_pipelining(threads);
    return std::move(made_);
  }

 private:
  void note_uses(const ir::Passes::Pass& pass) {
    has_kernels_ = has_kernels_ || !pass.per_element.is_idle();
    for (const ir::Passes::Source& input : pass.per_element.inputs) {
      if (input.home == ir::Passes::Home::Array) is_used_[kernel_.nodes[input.id].bits] = true;
    }
    for (const ir::Passes::Reduce& fold : pass.folds) {
      folds_short_rows_ = folds_short_rows_ && fold.fold < ir::Fold::ArgMax &&
                          itemsize(kernel_.nodes[fold.argument.id].dtype) >= 4;
      if (fold.argument.home != ir::Passes::Home::Array) continue;
      const std::uint64_t operand = kernel_.nodes[fold.argument.id].bits;
      is_used_[operand] = is_folded_[operand] = true;
    }
  }

  /// Of the values that a pass's kernel leaves in scratch, or finds repeated there.
  void count_stored(std::size_t pass) {
    const auto summing = made_.summing(passes_, pass);
    const ir::Passes::Kernel& kernel = summing ? summing->kernel : passes_.passes[pass].per_element;
    for (const ir::Id id : kernel.stored) copied_bytes_ += itemsize(kernel_.nodes[id].dtype);
    for (const ir::Passes::Source& input : kernel.inputs) {
      if (made_.is_flat && input.home == ir::Passes::Home::Row)
        copied_bytes_ += itemsize(kernel_.nodes[input.id].dtype);
    }
  }

  /// How many bytes of each element would have to be gathered, if the lanes ran along this nest.
  std::int64_t gathered(const plan::Iteration& nest, const plan::Iteration& other) const {
    std::int64_t bytes = 0;
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      const plan::Iteration::Operand& operand = nest.operands[k];
      const std::int64_t stride = std::abs(operand.strides[0]);
      if (!is_used_[k] || stride <= operand.itemsize) continue;
      bytes += is_transposed(nest, other, k) ? 4 * operand.itemsize : operand.itemsize;
    }
    return bytes;
  }

  /// Whether the operand lies along the other nest in memory.
  static bool is_transposed(const plan::Iteration& nest, const plan::Iteration& other,
                            std::size_t operand) {
    const std::int64_t beside = std::abs(other.operands[operand].strides[0]);
    return beside != 0 && beside < std::abs(nest.operands[operand].strides[0]);
  }

  void choose_direction() {
    const plan::Iteration& rows = loops_.rows;
    const std::int64_t saved = gathered(loops_.positions, rows) - gathered(rows, loops_.positions);
    const bool is_short = made_.length < kShortRow && rows.elements > made_.length;
    made_.is_across =
        rows.elements > 1 && (saved > 0 || (is_short && (saved == 0 || !folds_short_rows_)));
    // Single lanes find a position more slowly than a copy takes.
    if (rows.elements < 4 && folds(ir::Fold::ArgMax, ir::Fold::ArgMin)) made_.is_across = false;
    const bool is_enough =
        rows.shape[0] * made_.length >= 1024 &&
        (!made_.is_across || made_.length >= kShortRow || rows.shape[0] >= kShortRun);
    made_.row_loops = is_enough ? 1 : rows.rank();
    made_.span = is_enough ? rows.shape[0] : rows.elements;
    made_.is_flat = has_kernels_ && (made_.is_across ? made_.span : made_.length) < kShortRun;
  }

  void route_operands() {
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      const plan::Iteration::Operand& of_rows = loops_.rows.operands[k];
      const plan::Iteration::Operand& along = loops_.positions.operands[k];
      RowTiling::Operand operand{false, of_rows.strides[0], along.strides[0], moves(of_rows),
                                 moves(along)};
      const std::int64_t inner = made_.is_across ? operand.row_step : operand.position_step;
      const std::int64_t outer = made_.is_across ? operand.position_step : operand.row_step;
      const std::int64_t run = made_.is_across ? made_.span : made_.length;
      const std::int64_t runs = made_.is_across ? made_.length : made_.span;
      const bool is_input = k < is_used_.size() - kernel_.results.size();
      operand.is_direct = !is_index(k) && runs_on(loops_.rows, k, made_.row_loops) &&
                          runs_on(loops_.positions, k, loops_.positions.rank()) &&
                          (inner == along.itemsize || (inner == 0 && is_input && !is_folded_[k])) &&
                          (!made_.is_flat || runs == 1 || outer == inner * run);
      operand.is_shared =
          !made_.is_across && !made_.is_flat && !operand.moves_with_rows && is_input;
      made_.operands.push_back(operand);
      if (is_used_[k] && !operand.is_direct && !operand.is_shared) copied_bytes_ += along.itemsize;
      if (is_used_[k] && operand.is_direct && inner != 0 && outer != 0 && is_input &&
          passes_.passes.size() > 1)
        reread_bytes_ += along.itemsize;
    }
  }

  void choose_sums() {
    if (made_.is_across) return;
    if (made_.length % codegen::llvm::kSummedRun != 0 && made_.length < kWorthAStagedEnd) return;
    const bool is_far = passes_.passes.size() > 1 && bytes_moved() > kWorthPipeliningHeavy;
    made_.most_operations_to_sum = is_far ? std::numeric_limits<double>::max() : kLightKernel;
  }

  /// Whether the rows are only summed, and each operand lies as TransposedSums needs.
  bool can_sum_transposed() const {
    const plan::Iteration& positions = loops_.positions;
    const std::int64_t height = positions.shape.back();
    if (has_kernels_ || made_.is_across || folds(ir::Fold::Product, ir::Fold::ArgMin) ||
        height < TransposedSums::kLeastHeight || made_.length / height < TransposedSums::kRun ||
        made_.length / height * TransposedSums::kLeastHeight > kLongestTransposedPiece)
      return false;
    return std::ranges::all_of(kernel_.nodes, [&](const ir::Node& node) {
      if (node.primitive != ir::Primitive::Input || !is_used_[node.bits]) return true;
      return is_float(node.dtype) && is_copied(node.bits) &&
             positions.operands[node.bits].strides.back() == itemsize(node.dtype);
    });
  }

  void size_transposed(int max_threads) {
    const std::int64_t height = loops_.positions.shape.back();
    const std::int64_t lines = std::clamp<std::int64_t>(
        height / max_threads, 2 * TransposedSums::kLeastHeight, 2 * TransposedSums::kBand);
    made_.piece = power_at_most(std::min(made_.length / height * lines, kLongestTransposedPiece));
    made_.rows = 1;
  }

  /// Whether the kernel has one of the folds from `first` to `last`.
  bool folds(ir::Fold first, ir::Fold last) const {
    return std::ranges::any_of(kernel_.nodes, [&](const ir::Node& node) {
      const auto fold = static_cast<ir::Fold>(node.bits);
      return node.primitive == ir::Primitive::Reduce && fold >= first && fold <= last;
    });
  }

  bool is_index(std::size_t operand) const { return loops_.rows.operands[operand].is_index; }
  bool is_copied(std::size_t k) const { return is_used_[k] && !made_.operands[k].is_direct; }

  /// The elements of a piece, if nothing calls for more.
  std::int64_t usual_elements() const {
    if (copied_bytes_ == 0 && passes_.passes.size() == 1) return kPlainPieceBytes / widest_;
    const std::int64_t bytes = std::max(copied_bytes_ + reread_bytes_, widest_);
    return std::max<std::int64_t>(1024, kNearBytes / bytes);
  }

  std::int64_t resident_elements() const { return kResidentBytes / (copied_bytes_ + widest_); }

  /// Across rows that is whole cache lines. Along them, a fold takes several rows at once.
  std::int64_t row_multiple() const {
    if (made_.is_across) return 64;
    return made_.rows >= 24 ? 16 : made_.rows >= 6 ? 8 : 1;
  }

  void size_along(int max_threads) {
    const plan::Iteration& positions = loops_.positions;
    std::int64_t least_rows = 1;
    std::int64_t least_piece = 1;
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      if (!is_copied(k)) continue;
      const bool is_shared = made_.operands[k].is_shared && made_.span >= kRunsOfATranspose;
      if (is_shared || is_transposed(positions, loops_.rows, k)) least_rows = kRunsOfATranspose;
      const std::size_t fastest = positions.operands[k].fastest();
      const auto inside = plan::element_count(std::span(positions.shape).first(fastest));
      least_piece = std::max(least_piece, kRunsOfATranspose * inside.value_or(1));
    }
    const std::int64_t elements = usual_elements();
    made_.piece = std::max(power_at_most(elements / least_rows),
                           power_at_least(std::min(least_piece, kLongestPiece)));
    if (passes_.passes.size() > 1 && made_.length * least_rows <= resident_elements())
      made_.piece = std::max(made_.piece, made_.length);
    const std::int64_t piece = std::clamp<std::int64_t>(made_.length, 1, made_.piece);
    made_.rows = std::max(least_rows, elements / piece);
    if (passes_.passes.size() > 1 && piece == made_.length) {
      const std::int64_t share = loops_.rows.elements / (kLeastTilesOfAThread * max_threads);
      made_.rows =
          std::max(made_.rows, std::min({kRowsWorthAStep, resident_elements() / piece, share}));
    }
    made_.rows = std::min(made_.span, round_up(made_.rows, row_multiple()));
  }

  void size_across() {
    const std::int64_t length = std::max<std::int64_t>(made_.length, 1);
    const std::int64_t elements = usual_elements();
    const bool gives_position = folds(ir::Fold::ArgMax, ir::Fold::ArgMin);
    const bool is_narrower = gives_position && length >= kShortRun;
    made_.rows =
        std::max(kShortRun, (is_narrower ? kWidestRunForPositions : kWidestRunBytes) / widest_);
    const bool stays = passes_.passes.size() > 1 && resident_elements() / length >= 2 * kShortRun;
    if (stays) made_.rows = std::min(made_.rows, power_at_most(resident_elements() / length));
    if (length < kShortRow)
      made_.rows = std::clamp(power_at_most(elements / length), kShortRun, made_.rows);
    made_.rows = std::min(made_.rows, made_.span);
    made_.piece = std::max<std::int64_t>(gives_position ? 32 : 8,
                                         power_at_most(elements * 3 / 2 / made_.rows));
    if (length < kShortRow || (stays && made_.rows >= kShortRun))
      made_.piece = std::max(made_.piece, length);
  }

  double elements() const {
    return static_cast<double>(loops_.rows.elements) * static_cast<double>(made_.length);
  }

  /// Of the operands that no broadcast repeats.
  double bytes_moved() const {
    std::int64_t bytes = 0;
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      const RowTiling::Operand& operand = made_.operands[k];
      if (is_used_[k] && operand.moves_with_rows == (loops_.rows.elements > 1) &&
          operand.moves_with_positions)
        bytes += loops_.rows.operands[k].itemsize;
    }
    return elements() * static_cast<double>(bytes);
  }

  void estimate() {
    const auto passes = static_cast<double>(std::max<std::size_t>(passes_.passes.size(), 1));
    double each = kPerOperationByte * static_cast<double>(widest_) * operations_of(kernel_, 0);
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      if (is_copied(k) && !made_.operands[k].is_shared) each += kPerCopiedElement;
    }
    made_.nanoseconds = elements() * each + kPerMovedByte * bytes_moved() * passes +
                        static_cast<double>(loops_.rows.elements) * passes * kPerRowOfAPass;
    made_.streams =
        bytes_moved() > static_cast<double>(runtime::cpu::machine().last_level_cache_bytes);
  }

  bool is_worth_pipelining(int threads) const {
    if (!made_.keeps || made_.is_across || made_.is_flat || bytes_moved() < kWorthPipelining ||
        made_.tiles < kLeastTilesOfAThread * threads)
      return false;
    // The pipelined kernel sums wherever a pass can, and its folds are those of the passes.
    for (std::size_t pass = 0; pass < passes_.passes.size(); ++pass) {
      if (!made_.summing(passes_, pass) && codegen::llvm::summing_kernel(passes_, pass))
        return false;
    }
    return true;
  }

  void choose_chunks(int threads) {
    made_.chunk = std::max(made_.length, made_.piece);
    const double wanted = std::max(8.0 * threads, std::min(made_.nanoseconds / kLongestChunk, 1e9));
    const std::int64_t chunks =
        std::min(static_cast<std::int64_t>(wanted) / made_.tiles, kMostChunks);
    if (threads == 1 || made_.keeps || chunks < 2) return;
    made_.chunk = std::max(made_.piece, power_at_least(ceil_div(made_.length, chunks)));
    made_.chunks = ceil_div(made_.length, made_.chunk);
  }

  const plan::RowLoops& loops_;
  const ir::Program& kernel_;
  const ir::Passes& passes_;
  /// For each operand: a pass reads or writes it, and a fold reads it as it is.
  std::vector<bool> is_used_;
  std::vector<bool> is_folded_;
  bool has_kernels_ = false;
  /// Each fold has a loop that takes several short rows at once.
  bool folds_short_rows_ = true;
  /// For each element of a piece: the bytes in scratch, those of the inputs that several passes
  /// read in place, and the largest item.
  std::int64_t copied_bytes_ = 0;
  std::int64_t reread_bytes_ = 0;
  std::int64_t widest_ = 1;
  RowTiling made_;
};

}  // namespace

std::optional<codegen::llvm::SummingKernel> RowTiling::summing(const ir::Passes& passes,
                                                               std::size_t pass) const {
  // Not counting routines, which the usual case passes by, as `x ** 2` does a general power's.
  const ir::Program& program = passes.passes[pass].per_element.program;
  double operations = 0;
  for (const ir::Node& node : program.nodes)
    operations += node.primitive == ir::Primitive::Call ? 1 : operations_of(program, node, 0);
  if (operations > most_operations_to_sum) return std::nullopt;
  return codegen::llvm::summing_kernel(passes, pass);
}

Access RowTiling::access(std::size_t operand) const {
  const Operand& way = operands[operand];
  const bool stays = way.is_direct && (is_across ? way.row_step : way.position_step) == 0;
  return stays ? Access::Broadcast : Access::Contiguous;
}

RowTiling tile_rows(const plan::RowLoops& loops, const ir::Program& kernel,
                    const ir::Passes& passes, int max_threads) {
  return RowTiler(loops, kernel, passes).tile(max_threads);
}

std::vector<std::vector<Access>> row_access_at_other_sizes(const plan::RowLoops& loops) {
  // Along rows, across them, and flat.
  std::vector<std::vector<Access>> patterns(3);
  for (std::size_t k = 0; k < loops.is_reduced.size(); ++k) {
    const bool is_fixed = !loops.is_reduced[k] && !loops.rows.operands[k].is_index;
    const bool along = is_fixed && !moves(loops.positions.operands[k]);
    const bool across = is_fixed && loops.rows.operands[k].strides[0] == 0;
    auto pattern = patterns.begin();
    for (const bool stays : {along, across, along && across})
      pattern++->push_back(stays ? Access::Broadcast : Access::Contiguous);
  }
  return patterns;
}

}  // namespace lanewise::backends::cpu
