#include "backends/cpu/rows/tiling.hpp"

#include <algorithm>
#include <bit>

#include "backends/cpu/schedule.hpp"
#include "base/arithmetic.hpp"
#include "ir/cost.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;

/// A shorter row does not fill a vector, and a shorter run does not fill a kernel's step.
constexpr std::int64_t kShortRow = 16;
constexpr std::int64_t kShortRun = 64;
/// In bytes. The copies of a piece fit the first-level cache, and rows that several passes read
/// fit the second.
constexpr std::int64_t kNearBytes = 32 << 10;
constexpr std::int64_t kResidentBytes = 256 << 10;
/// Of a piece that is only folded, and of a run across rows.
constexpr std::int64_t kPlainPieceBytes = 64 << 10;
constexpr std::int64_t kWidestRunBytes = 4096;
/// To read whole cache lines, a piece has this many of the runs that are adjacent in memory.
constexpr std::int64_t kRunsOfATranspose = 16;
constexpr std::int64_t kLongestPiece = 1 << 18;
constexpr std::int64_t kMostChunks = 256;

// In nanoseconds.
constexpr double kPerOperationByte = 0.0025;
constexpr double kPerMovedByte = 0.01;
constexpr double kPerCopiedElement = 0.2;
constexpr double kPerRowOfAPass = 1;
/// A program's worker reports progress after each chunk.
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
    made_.is_across ? size_across() : size_along();
    made_.piece = std::clamp<std::int64_t>(made_.length, 1, made_.piece);
    made_.keeps = made_.piece >= made_.length;
    made_.tiles_in_span = ceil_div(made_.span, made_.rows);
    // Tiles of one size, in whole cache lines.
    made_.rows = std::min(
        made_.rows, round_up(ceil_div(made_.span, made_.tiles_in_span), made_.is_across ? 64 : 1));
    made_.tiles_in_span = ceil_div(made_.span, made_.rows);
    made_.tiles = made_.tiles_in_span * (loops_.rows.elements / made_.span);
    estimate();
    choose_chunks(threads_worth(made_.nanoseconds, max_threads));
    return std::move(made_);
  }

 private:
  void note_uses(const ir::Passes::Pass& pass) {
    has_kernels_ = has_kernels_ || !pass.per_element.is_idle();
    for (const ir::Passes::Source& input : pass.per_element.inputs) {
      if (input.home == ir::Passes::Home::Array) is_used_[kernel_.nodes[input.id].bits] = true;
    }
    for (const ir::Passes::Reduce& fold : pass.folds) {
      if (fold.argument.home != ir::Passes::Home::Array) continue;
      const std::uint64_t operand = kernel_.nodes[fold.argument.id].bits;
      is_used_[operand] = is_folded_[operand] = true;
    }
    for (const ir::Id id : pass.per_element.stored)
      copied_bytes_ += itemsize(kernel_.nodes[id].dtype);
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
    // Single lanes compare floats more slowly than a copy takes.
    const std::int64_t least_rows = folds(ir::Fold::Max, ir::Fold::ArgMin) ? 4 : 2;
    made_.is_across = rows.elements >= least_rows &&
                      ((made_.length < kShortRow && rows.elements > made_.length) ||
                       gathered(rows, loops_.positions) < gathered(loops_.positions, rows));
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
    }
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
    return std::max<std::int64_t>(1024,
                                  power_at_most(kNearBytes / std::max(copied_bytes_, widest_)));
  }

  std::int64_t resident_elements() const { return kResidentBytes / (copied_bytes_ + widest_); }

  void size_along() {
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
    made_.piece =
        std::max(elements / least_rows, power_at_least(std::min(least_piece, kLongestPiece)));
    if (passes_.passes.size() > 1 && made_.length * least_rows <= resident_elements())
      made_.piece = std::max(made_.piece, made_.length);
    const std::int64_t piece = std::clamp<std::int64_t>(made_.length, 1, made_.piece);
    made_.rows = std::min(made_.span, std::max(least_rows, elements / piece));
  }

  void size_across() {
    const std::int64_t length = std::max<std::int64_t>(made_.length, 1);
    const std::int64_t elements = usual_elements();
    made_.rows = std::max(kShortRun, kWidestRunBytes / widest_);
    const bool stays = passes_.passes.size() > 1 && resident_elements() / length >= 2 * kShortRun;
    if (stays) made_.rows = std::min(made_.rows, power_at_most(resident_elements() / length));
    if (length < kShortRow)
      made_.rows = std::clamp(power_at_most(elements / length), kShortRun, made_.rows);
    made_.rows = std::min(made_.rows, made_.span);
    const bool gives_position = folds(ir::Fold::ArgMax, ir::Fold::ArgMin);
    made_.piece =
        std::max<std::int64_t>(gives_position ? 32 : 8, power_at_most(elements / made_.rows));
    if (length < kShortRow || (stays && made_.rows >= kShortRun))
      made_.piece = std::max(made_.piece, length);
  }

  void estimate() {
    const auto passes = static_cast<double>(std::max<std::size_t>(passes_.passes.size(), 1));
    double each = kPerOperationByte * static_cast<double>(widest_) * operations_of(kernel_, 0);
    double bytes = 0;
    for (std::size_t k = 0; k < is_used_.size(); ++k) {
      const RowTiling::Operand& operand = made_.operands[k];
      if (is_copied(k) && !operand.is_shared) each += kPerCopiedElement;
      if (is_used_[k] && operand.moves_with_rows == (loops_.rows.elements > 1) &&
          operand.moves_with_positions)
        bytes += static_cast<double>(loops_.rows.operands[k].itemsize);
    }
    const auto rows = static_cast<double>(loops_.rows.elements);
    const double elements = rows * static_cast<double>(made_.length);
    made_.nanoseconds =
        elements * (each + kPerMovedByte * bytes * passes) + rows * passes * kPerRowOfAPass;
    made_.streams =
        elements * bytes > static_cast<double>(runtime::cpu::machine().last_level_cache_bytes);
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
  /// For each element of a piece: the bytes in scratch, and the largest item.
  std::int64_t copied_bytes_ = 0;
  std::int64_t widest_ = 1;
  RowTiling made_;
};

}  // namespace

std::int64_t RowTiling::pitch(std::int64_t tile_rows, std::int64_t positions,
                              std::int64_t itemsize) const {
  if (!is_across) return positions * itemsize;
  // A line more, or all the runs of a fold might fall in one set of the cache.
  return span < kShortRun ? tile_rows * itemsize : round_up(tile_rows * itemsize, 64) + 64;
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
