#include "backends/cpu/rows/walker.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/non_temporal.hpp"
#include "backends/cpu/rows/transposed_sums.hpp"
#include "base/arithmetic.hpp"

namespace lanewise::backends::cpu {

using Home = ir::Passes::Home;

// NOLINTNEXTLINE(*-member-init): `go_to` writes `origins_`, and `is_held_` tells of `held_`.
RowWalker::RowWalker(const RowSchedule& schedule, const Arguments& arguments, char* scratch)
    : schedule_(schedule), tiling_(schedule.tiling), arguments_(arguments), scratch_(scratch) {
  for (const auto& [offset, bytes] : schedule.zeroed)
    std::memset(scratch + offset, 0, static_cast<std::size_t>(bytes));
  if (!schedule.lengths) return;
  std::fill_n(reinterpret_cast<std::int64_t*>(scratch + *schedule.lengths), tiling_.rows,
              schedule.loops.positions.elements);
}

void RowWalker::go_to(std::int64_t tile) {
  const std::int64_t further = first_row_ + (tile - tile_) * tiling_.rows;
  const bool follows = tile_ >= 0 && further >= 0 && further < tiling_.span;
  tile_ = tile;
  // Most small calls are one tile, and a division would be a good part of their time.
  const std::int64_t span = follows || tile == 0 ? 0 : tile / tiling_.tiles_in_span;
  first_row_ = follows ? further : (tile - span * tiling_.tiles_in_span) * tiling_.rows;
  rows_ = std::min(tiling_.rows, tiling_.span - first_row_);
  if (follows) return;
  const plan::Iteration& rows = schedule_.loops.rows;
  for (std::size_t k = 0; k < rows.operands.size(); ++k) {
    const plan::Iteration::Operand& own = rows.operands[k];
    origins_[k] = (own.is_index ? 0 : reinterpret_cast<std::intptr_t>(arguments_.data[k])) +
                  own.offset + schedule_.loops.positions.operands[k].offset +
                  offset_at(std::span(rows.shape).subspan(tiling_.row_loops),
                            own.strides.data() + tiling_.row_loops, span);
  }
}

char* RowWalker::address_of(std::size_t operand, std::int64_t bytes) const {
  return reinterpret_cast<char*>(origins_[operand] + bytes);  // NOLINT(performance-no-int-to-ptr)
}

Stripe RowWalker::row_stripe(std::size_t operand, std::int64_t step) const {
  const plan::Iteration& rows = schedule_.loops.rows;
  return {std::span(rows.shape).first(tiling_.row_loops), rows.operands[operand].strides.data(),
          first_row_, rows_, step};
}

void RowWalker::copy_piece(TileCopy way, const Slot& slot) {
  Stripe rows = row_stripe(slot.operand, 0);
  const plan::Iteration& along = schedule_.loops.positions;
  const plan::Iteration::Operand& operand = along.operands[slot.operand];
  const std::int64_t pitch = tiling_.pitch(rows_, positions_, slot.itemsize);
  rows.step = tiling_.is_across ? slot.itemsize : pitch;
  if (tiling_.operands[slot.operand].is_shared) rows.count = 1;
  copy_tile(operand.is_index ? TileCopy::Count : way, origins_[slot.operand],
            scratch_ + slot.offset, slot.itemsize, rows,
            {along.shape, operand.strides.data(), position_, positions_,
             tiling_.is_across ? pitch : slot.itemsize});
}

/// Moves the first element of each row.
void RowWalker::copy_firsts(TileCopy way, const Slot& slot) {
  const plan::Iteration& along = schedule_.loops.positions;
  const plan::Iteration::Operand& operand = along.operands[slot.operand];
  if (way == TileCopy::Fill && along.elements == 0) {
    std::memset(scratch_ + slot.offset, 0, static_cast<std::size_t>(rows_ * slot.itemsize));
    return;
  }
  const std::intptr_t start = origins_[slot.operand] - operand.offset;
  const std::int64_t row_step = tiling_.operands[slot.operand].row_step;
  if (way == TileCopy::Drain && tiling_.row_loops == 1 &&
      (rows_ == 1 || row_step == slot.itemsize)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memcpy(reinterpret_cast<char*>(start + first_row_ * row_step), scratch_ + slot.offset,
                static_cast<std::size_t>(rows_ * slot.itemsize));
    return;
  }
  copy_tile(operand.is_index ? TileCopy::Count : way, start, scratch_ + slot.offset, slot.itemsize,
            row_stripe(slot.operand, slot.itemsize),
            {std::span(along.shape).first(1), operand.strides.data(), 0, 1, 0});
}

inline RowWalker::Runs RowWalker::runs_of(const Slot& slot, bool is_read) {
  const auto oriented = [&](char* data, std::int64_t row_step, std::int64_t position_step) {
    return tiling_.is_across ? Runs{data, row_step, position_step}
                             : Runs{data, position_step, row_step};
  };
  if (slot.home == Home::Row && !tiling_.is_flat)
    return oriented(scratch_ + slot.offset, slot.itemsize, 0);
  if (slot.home == Home::Array) {
    const RowTiling::Operand& way = tiling_.operands[slot.operand];
    if (way.is_direct) {
      const std::int64_t corner = first_row_ * way.row_step + position_ * way.position_step;
      return oriented(address_of(slot.operand, corner), way.row_step, way.position_step);
    }
    if (is_read) hold_piece(slot);
    if (way.is_shared) return {scratch_ + slot.offset, slot.itemsize, 0};
  }
  return {scratch_ + (slot.home == Home::Row ? slot.repeated : slot.offset), slot.itemsize,
          tiling_.pitch(rows_, positions_, slot.itemsize)};
}

void RowWalker::hold_piece(const Slot& slot) {
  const RowTiling::Operand& way = tiling_.operands[slot.operand];
  const Held wanted{origins_[slot.operand], way.moves_with_rows ? first_row_ : 0, rows_,
                    way.moves_with_positions ? position_ : 0, positions_};
  if (is_held_[slot.operand] && held_[slot.operand] == wanted) return;
  copy_piece(TileCopy::Fill, slot);
  held_[slot.operand] = wanted;
  is_held_.set(slot.operand);
}

void RowWalker::call_kernel(const RowSchedule::Step& step, std::int64_t columns, std::int64_t rows,
                            std::uint64_t flags, const auto& runs_of_slot) {
  std::array<char*, RowSchedule::kMostSlots> data;                // NOLINT(*-member-init)
  std::array<std::int64_t, 3 * RowSchedule::kMostSlots> strides;  // NOLINT(*-member-init)
  const std::size_t count = step.slots.size();
  // Sums go on from row to row if the rows fill their room.
  bool is_one_run =
      step.sums == 0 || (columns == tiling_.piece && columns % codegen::llvm::kSummedRun == 0);
  for (std::size_t k = 0; k < count; ++k) {
    const Slot& slot = step.slots[k];
    const bool is_sum = k + step.sums >= count;
    const Runs runs = runs_of_slot(slot, k);
    data[k] = runs.data;
    strides[2 * k] = runs.inner;
    strides[2 * k + 1] = runs.outer;
    strides[2 * count + k] = slot.lead;
    is_one_run = is_one_run && (is_sum || runs.outer == runs.inner * columns);
  }
  faults_ |= step.kernel->function(data.data(), strides.data(), arguments_.uniforms,
                                   is_one_run ? columns * rows : columns, is_one_run ? 1 : rows,
                                   flags, scratch_ + schedule_.workspace);
}

RowWalker::Runs RowWalker::sums_of(const Slot& slot) const {
  return {scratch_ + slot.offset, slot.itemsize, tiling_.sums_pitch(slot.itemsize)};
}

void RowWalker::run_row_step(const RowSchedule::Step& step) {
  if (step.slots.empty()) return;
  // A result that is an input has the same place, and the same values.
  const auto runs_of_rows = [&](const Slot& slot, std::size_t k) {
    if (step.access[k] == codegen::llvm::Access::Broadcast)
      return Runs{slot.home == Home::Array ? address_of(slot.operand, 0) : scratch_ + slot.offset,
                  0, 0};
    if (slot.home == Home::Array) copy_firsts(TileCopy::Fill, slot);
    return Runs{scratch_ + slot.offset, slot.itemsize, 0};
  };
  call_kernel(step, (rows_ + step.whole - 1) & -step.whole, 1, codegen::llvm::kMayRecompute,
              runs_of_rows);
}

void RowWalker::repeat_row_values(const RowSchedule::Step& step) {
  constexpr std::int64_t kStays = 0;
  for (const Slot& slot : step.slots) {
    if (slot.home != Home::Row) continue;
    const std::int64_t pitch = tiling_.pitch(rows_, tiling_.piece, slot.itemsize);
    copy_tile(TileCopy::Fill, reinterpret_cast<std::intptr_t>(scratch_ + slot.offset),
              scratch_ + slot.repeated, slot.itemsize,
              {{&rows_, 1}, &slot.itemsize, 0, rows_, tiling_.is_across ? slot.itemsize : pitch},
              {{&tiling_.piece, 1},
               &kStays,
               0,
               tiling_.piece,
               tiling_.is_across ? pitch : slot.itemsize});
  }
}

void RowWalker::run_element_step(const RowSchedule::Step& step) {
  RowWalker* const self = this;
  if (!step.slots.empty()) run_element_step(step, &self);
}

void RowWalker::run_element_step(const RowSchedule::Step& step, RowWalker* const* walkers) {
  const auto results =
      std::span(step.slots).first(step.slots.size() - step.sums).subspan(step.inputs);
  std::uint64_t flags = codegen::llvm::kMayRecompute;
  if (arguments_.in_place) {
    flags = !results.empty() && results.back().home == Home::Array ? 0 : flags;
  } else if (step.streams) {
    flags |= codegen::llvm::kStreamStores;
    has_streamed_ = true;
  }
  call_kernel(step, tiling_.is_across ? rows_ : positions_, tiling_.is_across ? positions_ : rows_,
              flags, [&](const Slot& slot, std::size_t k) {
                RowWalker& owner = *walkers[slot.stage];
                return k + step.sums >= step.slots.size() ? owner.sums_of(slot)
                                                          : owner.runs_of(slot, k < step.inputs);
              });
  for (const Slot& slot : results) {
    if (slot.home == Home::Array && !tiling_.operands[slot.operand].is_direct)
      walkers[slot.stage]->copy_piece(TileCopy::Drain, slot);
  }
}

FoldBlock RowWalker::block_of(const RowSchedule::Fold& fold) {
  const Slot& slot = fold.argument;
  if (tiling_.sums_transposed) {
    const plan::Iteration& along = schedule_.loops.positions;
    const Stripe rows = row_stripe(slot.operand, 0);
    TransposedSums::take(
        address_of(slot.operand, offset_at(rows.shape, rows.strides, first_row_)), slot.itemsize,
        {along.shape, along.operands[slot.operand].strides.data(), position_, positions_, 0},
        scratch_ + slot.offset);
    return {scratch_ + slot.offset, 0, 1, ceil_div(positions_, TransposedSums::kRun), 0,
            RowSchedule::kGap};
  }
  const Runs runs = fold.is_begun ? sums_of(slot) : runs_of(slot, true);
  const std::int64_t length =
      fold.is_begun ? ceil_div(positions_, codegen::llvm::kSummedRun) : positions_;
  FoldBlock block{runs.data, runs.outer, rows_, length, position_, RowSchedule::kGap};
  if (slot.home == Home::Array && tiling_.operands[slot.operand].is_direct) {
    const bool goes_on = !tiling_.is_across && block.has_close_rows(slot.itemsize);
    block.spare = goes_on ? (tiling_.span - first_row_ - rows_) * block.pitch : 0;
    block.is_far = true;
  }
  return block;
}

/// The pieces' states wait in levels, as the digits of a counter in base kFan do.
void RowWalker::fold_piece(const RowSchedule::Fold& fold, std::int64_t piece, bool is_last,
                           char* states) {
  constexpr std::int64_t kFan = RowSchedule::kFan;
  const auto place = [&](std::int64_t level, std::int64_t index) {
    return level == schedule_.levels
               ? states
               : scratch_ + fold.levels + (level * kFan + index % kFan) * fold.pitch;
  };
  char* work = scratch_ + schedule_.work;
  const FoldBlock block = block_of(fold);
  tiling_.is_across ? fold.folder.across(block, place(0, piece), work)
                    : fold.folder.along(block, place(0, piece), work);
  for (std::int64_t level = 0; level < schedule_.levels && (is_last || piece % kFan == kFan - 1);
       ++level, piece /= kFan) {
    fold.folder.merge({place(level, 0), fold.pitch, rows_, piece % kFan + 1},
                      place(level + 1, piece / kFan), work);
  }
}

void RowWalker::fold_all(const RowSchedule::Pass& pass, Home home, std::int64_t piece, bool is_last,
                         std::int64_t chunk) {
  for (const RowSchedule::Fold& fold : pass.folds) {
    if (fold.argument.home != home) continue;
    fold_piece(fold, piece, is_last, chunk < 0 ? scratch_ + fold.result : partials_of(fold, chunk));
  }
}

void RowWalker::finish_folds(const RowSchedule::Pass& pass) {
  for (const RowSchedule::Fold& fold : pass.folds) {
    if (tiling_.length == 0) fold.folder.clear(rows_, scratch_ + fold.result);
    fold.folder.finish(rows_, scratch_ + fold.result);
  }
}

void RowWalker::run_pass(const RowSchedule::Pass& pass, std::int64_t chunk) {
  const std::int64_t first = std::max<std::int64_t>(chunk, 0) * tiling_.chunk;
  const std::int64_t end = std::min(first + tiling_.chunk, tiling_.length);
  if (first == end) return;
  run_row_step(pass.per_row);
  if (tiling_.is_flat) repeat_row_values(pass.per_element);
  position_ = first;
  for (std::int64_t piece = 0; position_ < end; ++piece, position_ += tiling_.piece) {
    positions_ = std::min(tiling_.piece, end - position_);
    const bool is_last = position_ + positions_ == end;
    // Before the kernel, which may write over the array.
    fold_all(pass, Home::Array, piece, is_last, chunk);
    run_element_step(pass.per_element);
    fold_all(pass, Home::Tile, piece, is_last, chunk);
  }
}

char* RowWalker::partials_of(const RowSchedule::Fold& fold, std::int64_t chunk) const {
  return arguments_.data[tiling_.operands.size()] + fold.partials +
         (tile_ * tiling_.chunks + chunk) * fold.pitch;
}

void RowWalker::merge_chunks(std::size_t passes) {
  for (const RowSchedule::Pass& pass : std::span(schedule_.passes).first(passes)) {
    for (const RowSchedule::Fold& fold : pass.folds) {
      fold.folder.merge({partials_of(fold, 0), fold.pitch, rows_, tiling_.chunks},
                        scratch_ + fold.result, scratch_ + schedule_.work);
      fold.folder.finish(rows_, scratch_ + fold.result);
    }
  }
}

void RowWalker::write_reduced() {
  run_row_step(schedule_.finish);
  for (const Slot& output : schedule_.reduced_outputs) copy_firsts(TileCopy::Drain, output);
}

void RowWalker::run_rows(std::int64_t tile) {
  go_to(tile);
  for (const RowSchedule::Pass& pass : schedule_.passes) {
    run_pass(pass, -1);
    finish_folds(pass);
  }
  write_reduced();
}

void RowWalker::enter(std::int64_t tile) {
  go_to(tile);
  positions_ = tiling_.length;
  pass_ = 0;
  run_to_stage();
}

void RowWalker::run_to_stage() {
  for (; pass_ < schedule_.passes.size(); ++pass_) {
    const RowSchedule::Pass& pass = schedule_.passes[pass_];
    run_row_step(pass.per_row);
    fold_all(pass, Home::Array, 0, true, -1);
    if (!pass.per_element.slots.empty()) return;
    fold_all(pass, Home::Tile, 0, true, -1);
    finish_folds(pass);
  }
  write_reduced();
}

void RowWalker::leave_stage(bool is_done) {
  const RowSchedule::Pass& pass = schedule_.passes[pass_++];
  if (!is_done) run_element_step(pass.per_element);
  fold_all(pass, Home::Tile, 0, true, -1);
  finish_folds(pass);
  run_to_stage();
}

void RowWalker::run_chunk(std::size_t pass, std::int64_t tile, std::int64_t chunk) {
  if (tile != tile_) {
    go_to(tile);
    merge_chunks(pass);
  }
  run_pass(schedule_.passes[pass], chunk);
}

void RowWalker::finish_chunks(std::int64_t tile) {
  go_to(tile);
  merge_chunks(schedule_.passes.size());
  write_reduced();
}

Faults RowWalker::finish() const {
  if (has_streamed_) fence_streams();
  return faults_;
}

}  // namespace lanewise::backends::cpu
