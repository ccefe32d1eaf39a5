#include "backends/cuda/row_schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "ir/passes.hpp"

namespace lanewise::backends::cuda {
namespace {

using codegen::cuda::kReducingThreads;
using codegen::cuda::most_steps;
using codegen::cuda::Walk;

constexpr std::uint32_t kWarpBits = 5;
constexpr auto kBlockBits =
    static_cast<std::uint32_t>(std::countr_zero(unsigned{kReducingThreads}));
/// About as many as the largest GPUs run at once.
constexpr std::int64_t kEnoughBlocks = 1024;
/// A step waits for memory once, and this many waits take as long as scratch and another launch.
constexpr std::int64_t kStepsWorthAStage = 16;
constexpr std::int64_t kLeastStepsOfAChunk = 4;

std::uint32_t ceil_log2(std::int64_t count) {
  return count <= 1 ? 0 : static_cast<std::uint32_t>(std::bit_width(std::uint64_t(count) - 1));
}

/// The bytes of memory's sectors that an element takes up, if a warp walks the fastest dimension.
std::int64_t bytes_touched(const plan::Iteration& nest, const std::vector<bool>& is_reduced) {
  constexpr std::int64_t kSector = 32;
  std::int64_t bytes = 0;
  for (std::size_t k = 0; k < nest.operands.size(); ++k) {
    const plan::Iteration::Operand& operand = nest.operands[k];
    if (!is_reduced[k] && !operand.is_index)
      bytes += std::clamp(std::abs(operand.strides[0]), operand.itemsize, kSector);
  }
  return bytes;
}

/// In elements: the furthest that an operand's offset within one of the nests can be from 0.
std::int64_t furthest_offset(const plan::Iteration& nest) {
  std::int64_t furthest = 0;
  for (const plan::Iteration::Operand& operand : nest.operands) {
    std::int64_t span = 0;
    for (std::size_t dim = 0; dim < nest.rank(); ++dim)
      span += std::abs(operand.strides[dim] / operand.itemsize) * (nest.shape[dim] - 1);
    furthest = std::max(furthest, span);
  }
  return furthest;
}

}  // namespace

RowSharing::RowSharing(const ir::Program& kernel, const plan::RowLoops& loops,
                       std::vector<Access> fixed)
    : kernel_(kernel), loops_(loops), access_(std::move(fixed)) {
  for (std::size_t k = 0; k < access_.size(); ++k) {
    if (loops.is_reduced[k]) access_[k] = Access::Reduced;
  }
  const Variant usual{Walk::LongRows, access_};
  run_ = geometry_of(kernel, usual).lanes;
  for (const auto& pass : cut_passes(kernel, usual.reduced_results(kernel), false).passes) {
    ++passes_;
    folds_ += pass.folds.size();
  }
  folding_.rows = static_cast<std::uint64_t>(loops.rows.elements);
  folding_.length = static_cast<std::uint64_t>(loops.positions.elements);
  folding_.position_rank = static_cast<std::uint32_t>(loops.positions.rank());
  choose_lanes();
  choose_chunks();
  // A position or a row past the end is less than twice the count, and must fit too.
  constexpr std::int64_t kMostCounted = std::int64_t{1} << 30;
  const std::int64_t blocks = tiles(folding_.lane_bits) * std::int64_t(folding_.chunks);
  is_wide_ =
      std::max({loops.rows.elements, loops.positions.elements, blocks}) >= kMostCounted ||
      std::max(furthest_offset(loops.rows), furthest_offset(loops.positions)) >= 2 * kMostCounted ||
      std::max(folding_.steps, folding_.steps_over_chunks) > most_steps(false);
  folding_.tiles = {static_cast<std::uint64_t>(tiles(folding_.lane_bits)), is_wide_};
}

std::int64_t RowSharing::tiles(std::uint32_t lane_bits) const {
  return std::max<std::int64_t>(1, ceil_div(loops_.rows.elements, kReducingThreads >> lane_bits));
}

std::int64_t RowSharing::steps_over(std::int64_t length, std::uint32_t lane_bits) const {
  return std::int64_t{1} << ceil_log2(ceil_div(length, run_ << lane_bits));
}

void RowSharing::choose_lanes() {
  const std::int64_t length = loops_.positions.elements;
  is_across_ = loops_.rows.elements > 1 && bytes_touched(loops_.rows, loops_.is_reduced) <
                                               bytes_touched(loops_.positions, loops_.is_reduced);
  const std::uint32_t beside =
      is_across_ ? std::min(ceil_log2(loops_.rows.shape[0]), kWarpBits) : 0;
  std::uint32_t bits = std::min(ceil_log2(ceil_div(length, run_)), kBlockBits - beside);
  // With one pass nothing is gained by holding a row, and fewer lanes need no barrier.
  const std::uint32_t least = is_across_ ? kWarpBits - beside : kWarpBits;
  while (passes_ == 1 && bits > least && tiles(bits - 1) >= 4 * kEnoughBlocks &&
         steps_over(length, bits - 1) <= kStepsWorthAStage)
    --bits;
  folding_.lane_bits = bits;
  folding_.lane_shift = is_across_ ? kBlockBits - bits : 0;
}

void RowSharing::choose_chunks() {
  const std::int64_t length = loops_.positions.elements;
  const std::uint32_t bits = folding_.lane_bits;
  const auto chunks = [&](std::int64_t steps) {
    return std::max<std::int64_t>(1, ceil_div(length, steps * (run_ << bits)));
  };
  std::int64_t steps = steps_over(length, bits);
  if (passes_ != 0 && steps > kStepsWorthAStage) {
    // In a later pass each block folds its rows' chunks again, which must stay the smaller part.
    const auto is_long = [&](std::int64_t each) {
      return passes_ == 1 || 4 * chunks(each) <= each * (run_ << bits);
    };
    while (steps > kLeastStepsOfAChunk && tiles(bits) * chunks(steps) < kEnoughBlocks &&
           is_long(steps / 2))
      steps /= 2;
  }
  steps = std::min<std::int64_t>(steps, most_steps(true));
  folding_.steps = static_cast<std::uint32_t>(steps);
  folding_.chunks = static_cast<std::uint64_t>(passes_ != 0 ? chunks(steps) : 1);
  if (steps_over(chunks(steps), bits) > most_steps(true))
    refuse(ErrorKind::Value, "rows of {} elements are too long for a CUDA kernel", length);
  folding_.steps_over_chunks = static_cast<std::uint32_t>(steps_over(chunks(steps), bits));
}

std::size_t RowSharing::stages() const {
  if (folding_.chunks == 1) return 1;
  return passes_ + (std::ranges::count(access_, Access::Reduced) != 0 ? 1 : 0);
}

std::int64_t RowSharing::scratch_bytes() const {
  if (stages() == 1) return 0;
  return static_cast<std::int64_t>(std::max<std::size_t>(folds_, 1) * folding_.chunks *
                                   folding_.rows * codegen::cuda::kStateBytes);
}

std::vector<Variant> RowSharing::variants(bool shared) const {
  const plan::Iteration& positions = loops_.positions;
  const bool is_deep = positions.rank() + loops_.rows.rank() > codegen::cuda::kShallowRowRank;
  Variant best{Walk::ShortRows, access_, is_wide_, is_deep, shared};
  const int short_run = geometry_of(kernel_, best).lanes;
  if (positions.rank() > 1 && positions.shape[0] % run_ != 0) {
    best.walk = Walk::ScatteredRows;
  } else if (positions.elements > short_run) {
    best.walk = folding_.steps == 1 ? Walk::HeldRows : Walk::LongRows;
  }
  std::vector<Variant> found{best};
  for (Variant& general : general_row_variants(access_, shared)) {
    if ((general.wide || !is_wide_) && (general.deep || !is_deep))
      found.push_back(std::move(general));
  }
  return found;
}

Schedule RowSharing::schedule(Variant variant, std::size_t stage) const {
  Schedule made(kernel_, std::move(variant));
  const codegen::cuda::ArgumentLayout& layout = made.layout;
  const std::size_t rank = loops_.positions.rank() + loops_.rows.rank();
  if (rank > layout.rank) refuse_rank(layout.operands, rank, layout.rank);

  codegen::cuda::Folding folding = folding_;
  folding.tiles = {folding.tiles.size, made.variant.wide};
  folding.stage = folding.chunks == 1 ? -1 : static_cast<std::int32_t>(stage);
  std::memcpy(&made.words[layout.folding], &folding, sizeof folding);
  codegen::cuda::Head head{};
  head.blocks = folding.tiles.size * (stage < passes_ ? folding.chunks : 1);
  head.rank = static_cast<std::uint32_t>(rank);
  made.set_head(head);
  made.grid = static_cast<std::uint32_t>(std::min<std::uint64_t>(head.blocks, kMostBlocks));
  made.takes_scratch = scratch_bytes() != 0;

  std::size_t place = 0;
  for (const plan::Iteration* nest : {&loops_.positions, &loops_.rows}) {
    made.add_offsets(*nest);
    for (std::size_t dim = 0; dim < nest->rank(); ++dim, ++place) {
      if (dim + 1 < nest->rank()) made.set_size(place, std::max<std::int64_t>(nest->shape[dim], 1));
      made.set_strides(place, strides_along(*nest, dim));
    }
  }
  return made;
}

}  // namespace lanewise::backends::cuda
