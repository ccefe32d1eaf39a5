#include "backends/cpu/tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/costs.hpp"
#include "backends/cpu/item.hpp"
#include "backends/cpu/runs.hpp"
#include "backends/cpu/transpose.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;
using plan::Iteration;

/// A row of a multiple of this many elements has whole steps and whole cache lines.
constexpr std::int64_t kWholeSteps = 64;
/// How many dimensions are tried for the rows.
constexpr std::size_t kStackedTried = 6;
/// The buffers of a tile, which should stay in the first-level cache.
constexpr std::int64_t kBufferBytes = 16 << 10;
/// While a buffer is filled or drained, memory works one way only, so such phases are kept short.
constexpr std::int64_t kPhaseBytes = 4 << 10;
/// A block's rows, and its buffers, which should stay in the second level.
constexpr std::int64_t kBlockRows = 64;
constexpr std::int64_t kBlockBytes = 128 << 10;
/// The most rows that are stacked only to share an operand.
constexpr std::int64_t kSharingRows = 16;
/// Streaming pays in runs of this many bytes.
constexpr std::int64_t kShortestStream = 512;
/// Of all operands. The kernel streams longer rows itself, whatever their ends.
constexpr std::int64_t kLongestRaggedRow = std::int64_t{12} << 10;

double real(std::int64_t value) {
  return static_cast<double>(value);
}

/// Works out the tiling with one choice of dimensions.
class Trial {
 public:
  Trial(const Iteration& iteration, const Pace& pace, Tiling cut)
      : iteration_(iteration), pace_(pace), tiling_(std::move(cut)) {
    tiling_.operands.resize(iteration.operands.size());
  }

  Tiling run(bool is_block, std::int64_t most) && {
    for (std::size_t k = 0; k < tiling_.operands.size(); ++k) {
      tiling_.operands[k].is_prefetched = tiling_.streams && !iteration_.operands[k].is_output &&
                                          is_far(iteration_, k) &&
                                          (is_block || jumps(iteration_, k));
    }
    choose_extents(is_block, most);
    if (tiling_.streams && !is_block && !rows_share() && has_ragged_pieces()) {
      for (std::size_t k = 0; k < tiling_.operands.size(); ++k) {
        if (iteration_.operands[k].is_output) tiling_.operands[k].route = Route::Streamed;
      }
      choose_extents(is_block, most);
    }
    extents_ = tiling_.extents(iteration_);
    tiling_.nanoseconds = kernel_nanoseconds();
    for (std::size_t k = 0; k < tiling_.operands.size(); ++k)
      tiling_.nanoseconds += choose_route(k) + memory_nanoseconds(k);
    const auto is_packed_output = [&](std::size_t k) {
      return iteration_.operands[k].is_output && tiling_.operands[k].route == Route::Packed;
    };
    for (std::size_t k = 0; k < tiling_.operands.size(); ++k) {
      if (is_packed_output(k)) stop_streaming();
    }
    return std::move(tiling_);
  }

 private:
  using Walked = Iteration::Operand;

  std::int64_t length() const { return iteration_.shape[tiling_.sliced]; }
  std::int64_t height() const {
    return tiling_.stacked != 0 ? iteration_.shape[tiling_.stacked] : 1;
  }

  bool is_even(const Walked& operand) const {
    return cpu::is_even(iteration_.shape, operand.strides, tiling_.sliced + 1);
  }

  bool may_be_buffered(const Walked& operand) const {
    if (is_every_other(operand)) return false;
    return operand.is_index || !is_even(operand) ||
           access_of(operand.strides[0], operand.itemsize) == Access::Strided;
  }

  /// The kernel loads such an input in whole vectors.
  bool is_every_other(const Walked& operand) const {
    return !operand.is_output && !operand.is_index && operand.strides[0] == 2 * operand.itemsize &&
           is_even(operand);
  }

  bool is_same_in_rows(const Walked& operand) const {
    return tiling_.stacked != 0 && operand.strides[tiling_.stacked] == 0;
  }

  /// Whether stacked rows would save packing an operand, or reading it from afar.
  bool rows_share() const {
    for (std::size_t k = 0; k < iteration_.operands.size(); ++k) {
      const Walked& operand = iteration_.operands[k];
      if (is_same_in_rows(operand) && operand.strides[tiling_.sliced] != 0 &&
          (may_be_buffered(operand) || is_far(iteration_, k)))
        return true;
    }
    return false;
  }

  /// Whether each tile is one piece of every output, with rows so short that the kernel would
  /// leave much of them to ordinary stores, since they do not start or end with a line.
  bool has_ragged_pieces() const {
    const std::int64_t columns = tiling_.whole * length();
    std::int64_t bytes = 0;
    bool is_ragged = tiling_.columns() % pace_.step != 0;
    for (const Walked& operand : iteration_.operands) {
      if (operand.strides[tiling_.sliced] != 0) bytes += tiling_.columns() * operand.itemsize;
      if (!operand.is_output) continue;
      if (operand.strides[0] != operand.itemsize || !is_even(operand)) return false;
      if (tiling_.stacked == 0) continue;
      if (operand.strides[tiling_.stacked] != columns * operand.itemsize) return false;
      is_ragged = is_ragged || columns * operand.itemsize % kCacheLine != 0;
    }
    return is_ragged && bytes <= kLongestRaggedRow;
  }

  void stop_streaming() {
    tiling_.streams = false;
    for (Tiling::Operand& operand : tiling_.operands) {
      if (operand.route == Route::Streamed) operand.route = Route::Direct;
    }
  }

  std::int64_t step_multiple() const { return kWholeSteps / std::gcd(tiling_.whole, kWholeSteps); }

  void choose_slice(std::int64_t columns) {
    // A slice of one step would make an even operand look uneven.
    const std::int64_t steps = std::max<std::int64_t>(2, columns / tiling_.whole);
    tiling_.slice = even_part(length(), steps, 2 * steps >= step_multiple() ? step_multiple() : 1);
  }

  /// Of each column of a tile, in bytes.
  struct Buffered {
    std::int64_t once = 0;
    std::int64_t each_row = 0;
    /// The widest item that is buffered or prefetched from afar.
    std::int64_t widest = 0;
  };

  Buffered buffered() const {
    Buffered bytes;
    for (std::size_t k = 0; k < iteration_.operands.size(); ++k) {
      const Walked& operand = iteration_.operands[k];
      const Tiling::Operand& way = tiling_.operands[k];
      const bool is_buffered = may_be_buffered(operand) || way.route == Route::Streamed;
      if (is_buffered) (is_same_in_rows(operand) ? bytes.once : bytes.each_row) += operand.itemsize;
      if ((is_buffered || way.is_prefetched) && is_far(iteration_, k) && !is_same_in_rows(operand))
        bytes.widest = std::max(bytes.widest, operand.itemsize);
    }
    return bytes;
  }

  void choose_extents(bool is_block, std::int64_t most) {
    auto [once, each_row, widest] = buffered();
    if (is_block) {
      tiling_.rows = even_part(height(), kBlockRows, kSquareBytes);
      const std::int64_t bytes =
          std::clamp(tiling_.rows * kBlockBytes / kBlockRows, kBufferBytes, kBlockBytes);
      choose_slice(std::min(most, bytes / std::max<std::int64_t>(each_row, 4)) / tiling_.rows);
      if (tiling_.slice < length() || tiling_.rows == height()) return;
    } else {
      each_row = std::max(each_row, widest * kBufferBytes / kPhaseBytes);
      const bool shares = rows_share();
      tiling_.rows = shares ? even_part(height(), kSharingRows, 1) : 1;
      const std::int64_t bytes = once + tiling_.rows * each_row;
      std::int64_t columns = most / tiling_.rows;
      if (bytes > 0) columns = std::min(columns, std::max(kBufferBytes / bytes, 8 * kWholeSteps));
      if (shares) columns = std::min(columns, kBufferBytes / 4);
      choose_slice(columns);
      if (tiling_.slice < length()) return;
    }
    const std::int64_t area = each_row > 0 ? std::min(most, kBufferBytes / each_row) : most;
    const std::int64_t least = is_block ? tiling_.rows : 1;
    tiling_.rows =
        even_part(height(), std::max(least, area / tiling_.columns()), is_block ? kSquareBytes : 1);
  }

  double slices() const { return real(ceil_div(length(), tiling_.slice)); }
  /// Tiles at an edge are smaller.
  double mean_columns() const { return real(tiling_.whole * length()) / slices(); }
  double mean_rows() const { return real(height()) / real(ceil_div(height(), tiling_.rows)); }

  double kernel_nanoseconds() const {
    const double operands = real(std::ssize(iteration_.operands));
    const std::int64_t columns = tiling_.columns();
    const bool is_short = columns >= pace_.lanes && columns < pace_.short_rows_end;
    const std::int64_t step = is_short ? pace_.lanes : pace_.step;
    const std::int64_t wasted = round_up(columns, step) - columns;
    double row = is_short ? kPerShortRow + kPerShortStep * real(ceil_div(columns, step)) : kPerRow;
    row += kPerTile / mean_rows();
    if (wasted > 0 && !is_short) row += columns < pace_.step ? kPerStagedRow : kPerTail;
    const double each = pace_.nanoseconds + operands * 4 * kPerBufferedByte;
    const double hoisted =
        tiling_.sliced == 0 ? pace_.row_nanoseconds * std::max(0.0, 1 - real(step) / mean_columns())
                            : 0;
    return pace_.nanoseconds - hoisted + (operands * row + real(wasted) * each) / mean_columns();
  }

  /// Returns the time that the operand takes to get into vectors, or out of them.
  double choose_route(std::size_t k) {
    const Walked& walked = iteration_.operands[k];
    Tiling::Operand& operand = tiling_.operands[k];
    const double buffering = kPerBufferedByte * real(walked.itemsize);
    if (operand.route == Route::Streamed) return 2 * buffering;
    if (!may_be_buffered(walked)) return is_every_other(walked) ? buffering : 0;
    const Box box = tiling_.box_of(iteration_, k);
    const double scalars = scalar_nanoseconds(walked.strides[0], box.is_far);
    operand.packing = walked.is_index ? Packing{Packing::Method::Scalars, 0, scalars}
                                      : fastest_packing(box, pace_.vector_bytes);
    double uses = is_same_in_rows(walked) ? mean_rows() : 1;
    if (walked.strides[tiling_.sliced] == 0) uses *= slices();
    const double packing =
        (operand.packing.nanoseconds + kPerPackedRow / mean_columns()) / uses + buffering;
    const bool are_near = operand.packing.method == Packing::Method::Shuffles;
    const double loads = are_near ? kPerNearLoad : scalars;
    // From memory, the kernel's loads overlap with its other work, and the packer's with none.
    const double wait =
        are_near && tiling_.streams ? kPerByte * real(std::abs(walked.strides[0])) / uses : 0;
    if (!walked.is_index && is_even(walked) && loads <= packing + wait) return loads;
    operand.route = walked.is_index ? Route::Counted : Route::Packed;
    operand.is_repeated = uses > 1;
    return packing;
  }

  double memory_nanoseconds(std::size_t k) {
    const Walked& operand = iteration_.operands[k];
    if (operand.is_index) return 0;
    const Run run = run_of(iteration_, k, extents_);
    if (operand.is_output && run.bytes < kShortestStream) stop_streaming();
    double uses = 1;
    for (std::size_t dim = 0; dim < extents_.size(); ++dim) {
      if (operand.strides[dim] == 0) uses *= real(extents_[dim]);
    }
    if (!is_far(iteration_, k))
      return kPerByte * real(operand.itemsize) + kPerNearRun / real(run.elements) / uses;
    return kPerByte * real(operand.itemsize) +
           (kPerByte * real(run.bytes) + kPerFarRun) / real(run.elements) / uses;
  }

  const Iteration& iteration_;
  const Pace& pace_;
  Tiling tiling_;
  plan::Dims extents_;
};

}  // namespace

plan::Dims Tiling::extents(const Iteration& iteration) const {
  plan::Dims spanned(iteration.rank(), 1);
  std::copy_n(iteration.shape.begin(), sliced, spanned.begin());
  spanned[sliced] = slice;
  if (stacked != 0) spanned[stacked] = rows;
  return spanned;
}

Box Tiling::box_of(const Iteration& iteration, std::size_t operand) const {
  const Iteration::Operand& walked = iteration.operands[operand];
  const auto folded = static_cast<std::ptrdiff_t>(sliced + 1);
  const std::int64_t row_stride = stacked != 0 ? walked.strides[stacked] : 0;
  Box box{.sizes = {iteration.shape.begin(), iteration.shape.begin() + folded},
          .strides = {walked.strides.begin(), walked.strides.begin() + folded},
          .rows = row_stride != 0 ? rows : 1,
          .row_stride = row_stride,
          .itemsize = walked.itemsize,
          .is_output = walked.is_output,
          .is_far = is_far(iteration, operand)};
  box.sizes.back() = slice;
  return box;
}

Access access_of(std::int64_t stride, std::int64_t itemsize) {
  if (stride == itemsize) return Access::Contiguous;
  if (stride == -itemsize) return Access::Reversed;
  return stride == 0 ? Access::Broadcast : Access::Strided;
}

std::int64_t even_part(std::int64_t length, std::int64_t most, std::int64_t multiple) {
  const std::int64_t parts = ceil_div(length, std::max<std::int64_t>(most, 1));
  return std::min(length, round_up(ceil_div(length, parts), multiple));
}

Tiling fastest_tiling(const Iteration& iteration, const plan::Choice& choice, const Pace& pace,
                      std::int64_t most) {
  double bytes = 0;
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) bytes += footprint(iteration, k);
  Tiling cut;
  cut.streams = bytes > real(pace.last_level_cache_bytes);

  std::optional<Tiling> best;
  const auto consider = [&](std::size_t stacked) {
    const auto crosses = [&](const Iteration::Operand& operand) {
      return std::abs(operand.strides[stacked]) < kCacheLine && operand.strides[stacked] != 0 &&
             std::abs(operand.strides[cut.sliced]) > std::abs(operand.strides[stacked]);
    };
    const bool is_block = stacked != 0 && (std::ranges::any_of(iteration.operands, crosses) ||
                                           (choice.addressing == Addressing::Block &&
                                            cut.sliced == 0 && stacked == choice.tile_dimension));
    cut.stacked = stacked;
    Tiling tried = Trial(iteration, pace, cut).run(is_block, most);
    if (!best || tried.nanoseconds < best->nanoseconds) best = std::move(tried);
  };
  for (; cut.sliced < iteration.rank() && cut.whole <= kLongestWhole; ++cut.sliced) {
    const std::size_t end = std::min(iteration.rank(), cut.sliced + 1 + kStackedTried);
    if (cut.sliced + 1 == end) consider(0);
    for (std::size_t stacked = cut.sliced + 1; stacked < end; ++stacked) consider(stacked);
    if (choice.tile_dimension >= end) consider(choice.tile_dimension);
    cut.whole *= iteration.shape[cut.sliced];
  }
  return std::move(best).value();
}

}  // namespace lanewise::backends::cpu
