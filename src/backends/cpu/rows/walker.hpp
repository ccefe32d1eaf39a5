#pragma once

#include <array>
#include <bitset>

#include "backends/cpu/rows/schedule.hpp"
#include "backends/cpu/rows/tile_copy.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

/// One thread's work on a call that reduces. It allocates nothing. If rows are cut into chunks,
/// the temporary is the last of the arguments.
class RowWalker {
 public:
  RowWalker(const RowSchedule& schedule, const Arguments& arguments, char* scratch);

  /// All the work for a tile whose rows are one chunk.
  void run_rows(std::int64_t tile);
  /// One pass over one chunk, after the earlier passes over all chunks.
  void run_chunk(std::size_t pass, std::int64_t tile, std::int64_t chunk);
  /// Writes the reduced outputs, after all passes over all chunks.
  void finish_chunks(std::int64_t tile);
  /// Call it last.
  Faults finish() const;

  // In a pipeline, a tile waits before each element step. Such a step is a stage.

  /// Does the work before the tile's first stage.
  void enter(std::int64_t tile);
  /// Runs the present stage unless it `is_done`, and then the work up to the next.
  void leave_stage(bool is_done);
  /// `walkers` has the walker of each slot's stage. Their tiles have as many rows as this one.
  void run_element_step(const RowSchedule::Step& step, RowWalker* const* walkers);
  std::int64_t rows() const { return rows_; }

 private:
  using Slot = RowSchedule::Slot;

  /// The present piece of a value, with its steps in bytes along a run and from run to run.
  struct Runs {
    char* data;
    std::int64_t inner;
    std::int64_t outer;
  };

  /// The elements that an array's copy holds.
  struct Held {
    std::intptr_t origin;
    std::int64_t first_row;
    std::int64_t rows;
    std::int64_t position;
    std::int64_t positions;

    bool operator==(const Held&) const = default;
  };

  void go_to(std::int64_t tile);
  /// So many bytes past the operand's origin.
  char* address_of(std::size_t operand, std::int64_t bytes) const;
  Stripe row_stripe(std::size_t operand, std::int64_t step) const;
  void copy_piece(TileCopy way, const Slot& slot);
  void copy_firsts(TileCopy way, const Slot& slot);
  void hold_piece(const Slot& slot);
  Runs runs_of(const Slot& slot, bool is_read);
  Runs sums_of(const Slot& slot) const;

  void call_kernel(const RowSchedule::Step& step, std::int64_t columns, std::int64_t rows,
                   std::uint64_t flags, const auto& runs_of_slot);
  void run_row_step(const RowSchedule::Step& step);
  void repeat_row_values(const RowSchedule::Step& step);
  void run_element_step(const RowSchedule::Step& step);
  FoldBlock block_of(const RowSchedule::Fold& fold);
  void fold_piece(const RowSchedule::Fold& fold, std::int64_t piece, bool is_last, char* states);
  void fold_all(const RowSchedule::Pass& pass, ir::Passes::Home home, std::int64_t piece,
                bool is_last, std::int64_t chunk);
  void finish_folds(const RowSchedule::Pass& pass);
  void run_to_stage();
  /// `chunk` is negative if the folds' states go to their places in scratch.
  void run_pass(const RowSchedule::Pass& pass, std::int64_t chunk);
  char* partials_of(const RowSchedule::Fold& fold, std::int64_t chunk) const;
  void merge_chunks(std::size_t passes);
  void write_reduced();

  const RowSchedule& schedule_;
  const RowTiling& tiling_;
  Arguments arguments_;
  char* scratch_;
  Faults faults_ = 0;
  bool has_streamed_ = false;

  /// In a pipeline: the pass that the tile has reached.
  std::size_t pass_ = 0;
  std::int64_t tile_ = -1;
  /// For each operand, the address of the first element of the first row of the tile's span.
  std::array<std::intptr_t, kMaxOperands> origins_;
  /// The tile's rows in its span.
  std::int64_t first_row_ = 0;
  std::int64_t rows_ = 0;
  /// Of the present piece.
  std::int64_t position_ = 0;
  std::int64_t positions_ = 0;

  std::bitset<kMaxOperands> is_held_;
  std::array<Held, kMaxOperands> held_;
};

}  // namespace lanewise::backends::cpu
