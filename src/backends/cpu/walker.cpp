#include "backends/cpu/walker.hpp"

#include <algorithm>

#include "backends/cpu/item.hpp"

namespace lanewise::backends::cpu {

void Odometer::seek(std::int64_t tile) {
  const std::vector<Schedule::Loop>& loops = schedule_.loops;
  std::fill_n(position_.begin(), schedule_.shape.size(), 0);
  std::fill_n(indices_.begin(), loops.size(), 0);
  for (std::size_t k = 0; k < schedule_.operands.size(); ++k)
    corners_[k] = schedule_.operands[k].offset;
  for (std::size_t loop = 0; tile != 0; tile /= loops[loop++].count)
    move(loop, tile % loops[loop].count);
}

void Odometer::advance() {
  std::size_t loop = 0;
  for (; indices_[loop] + 1 == schedule_.loops[loop].count; ++loop) move(loop, -indices_[loop]);
  move(loop, 1);
}

void Odometer::move(std::size_t loop, std::int64_t steps) {
  const Schedule::Loop& moved = schedule_.loops[loop];
  indices_[loop] += steps;
  position_[moved.dim] += steps * moved.step;
  std::int64_t* corner = corners_.data();
  for (const std::int64_t stride : moved.strides) *corner++ += steps * stride;
}

// NOLINTNEXTLINE(*-member-init): the arrays are large, and filled only as far as they are used.
Walker::Walker(const Schedule& schedule, const Kernel& kernel, const Arguments& arguments,
               char* scratch)
    : schedule_(schedule),
      count_(schedule.operands.size()),
      kernel_(kernel),
      arguments_(arguments),
      scratch_(scratch),
      here_(schedule),
      ahead_(schedule) {
  std::fill_n(held_.begin(), count_, Held{nullptr, 0, 0});
  // A line that was just read is in the cache already, and streaming would only evict it.
  if (arguments.in_place) return;
  flags_ = codegen::llvm::kMayRecompute;
  if (!schedule.tiling.streams) return;
  // A line that gets both kinds of store goes to memory and back, so steps must not overlap.
  flags_ = codegen::llvm::kStreamStores;
  for (std::size_t k = 0; k < count_; ++k) {
    if (schedule.operands[k].route != Route::Streamed) continue;
    streams_[k] = NonTemporalWriter(scratch + schedule.operands[k].buffer - kCacheLine,
                                    schedule.vector_bytes);
    flags_ = codegen::llvm::kMayRecompute;
  }
}

void Walker::run(std::int64_t first, std::int64_t end) {
  const std::int64_t prefetching_end = schedule_.lead > 0 ? schedule_.tiles - schedule_.lead : 0;
  for (std::int64_t tile = first; tile < end; ++tile) {
    if (tile < prefetching_end) {
      tile == first ? ahead_.seek(tile + schedule_.lead) : ahead_.advance();
      prefetch();
    }
    tile == first ? here_.seek(tile) : here_.advance();
    run_tile();
  }
}

Faults Walker::finish() {
  if (!schedule_.tiling.streams || arguments_.in_place) return faults_;
  for (std::size_t k = 0; k < count_; ++k) {
    if (schedule_.operands[k].route == Route::Streamed) streams_[k].flush();
  }
  fence_streams();
  return faults_;
}

void Walker::prefetch() const {
  for (std::size_t k = 0; k < count_; ++k) {
    if (schedule_.tiling.operands[k].is_prefetched)
      schedule_.operands[k].prefetcher.fetch(arguments_.data[k], ahead_.corner(k));
  }
}

void Walker::run_tile() {
  const Tiling& tiling = schedule_.tiling;
  for (const Schedule::Loop& loop : schedule_.loops) {
    if (here_.left(loop.dim) <= 0) return;
  }
  columns_ = tiling.whole * std::min(tiling.slice, here_.left(tiling.sliced));
  rows_ = tiling.stacked != 0 ? std::min(tiling.rows, here_.left(tiling.stacked)) : 1;

  for (std::size_t k = 0; k < count_; ++k) {
    const Schedule::Operand& operand = schedule_.operands[k];
    if (is_buffered(operand)) {
      data_[k] = scratch_ + operand.buffer;
      if (!operand.is_output) fill(k);
    } else {
      data_[k] = arguments_.data[k] + here_.corner(k);
    }
  }
  faults_ |= kernel_.function(data_.data(), schedule_.kernel_strides.data(), arguments_.uniforms,
                              columns_, rows_, flags_, scratch_ + schedule_.scratch_bytes);
  for (std::size_t k = count_; k-- > 0 && schedule_.operands[k].is_output;) {
    if (is_buffered(schedule_.operands[k])) drain(k);
  }
}

bool Walker::is_buffered(const Schedule::Operand& operand) const {
  return operand.route != Route::Direct &&
         (operand.route != Route::Streamed || !arguments_.in_place);
}

Packer::Tile Walker::tile_of(std::size_t k) const {
  const std::int64_t pitch = schedule_.kernel_strides[2 * k + 1];
  return {data_[k], pitch, columns_, pitch != 0 ? rows_ : 1};
}

void Walker::fill(std::size_t k) {
  const Schedule::Operand& operand = schedule_.operands[k];
  const Packer::Tile tile = tile_of(k);
  if (operand.route == Route::Counted) return operand.packer.count(here_.corner(k), tile);
  const char* corner = arguments_.data[k] + here_.corner(k);
  Held& held = held_[k];
  if (held.corner == corner && held.columns >= tile.columns && held.rows >= tile.rows) return;
  operand.packer.fill(corner, tile);
  held = {corner, tile.columns, tile.rows};
}

void Walker::drain(std::size_t k) {
  const Schedule::Operand& operand = schedule_.operands[k];
  const Packer::Tile tile = tile_of(k);
  char* corner = arguments_.data[k] + here_.corner(k);
  if (operand.route == Route::Packed) return operand.packer.drain(tile, corner);
  streams_[k].write(corner, tile.rows * tile.columns * operand.itemsize);
}

}  // namespace lanewise::backends::cpu
