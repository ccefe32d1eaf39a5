#pragma once

#include <deque>
#include <map>
#include <memory>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/rows/folds.hpp"
#include "backends/cpu/rows/tiling.hpp"
#include "codegen/llvm/sums.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

/// How the CPU carries out a call that reduces: its passes, with a place in a thread's scratch for
/// each value. Once loaded it never changes.
class RowSchedule {
 public:
  /// An operand of a kernel or a fold.
  struct Slot {
    ir::Passes::Home home;
    std::int64_t itemsize;
    /// In scratch. For an array, it holds a copy of a piece, or for a row kernel, of the rows'
    /// first elements.
    std::int64_t offset;
    /// For an array.
    std::uint32_t operand = 0;
    /// For a value of each row in a flat tiling: where it is repeated over a piece.
    std::int64_t repeated = 0;
    /// How many bytes ahead it is prefetched.
    std::int64_t lead = 0;
    /// In the pipelined step: the stage whose tile it belongs to.
    std::size_t stage = 0;
  };

  struct Step {
    const ir::Program* program;
    std::size_t inputs;
    /// Empty if there is nothing to do.
    std::vector<Slot> slots{};
    std::vector<codegen::llvm::Access> access{};
    std::shared_ptr<const Kernel> kernel{};
    /// Its last so many slots get the sums of short runs.
    std::size_t sums = 0;
    /// A step over rows computes a multiple of so many, which spares its kernel a ragged end.
    std::int64_t whole = 1;
    /// It writes its outputs past the cache, unless the call is in place.
    bool streams = false;
  };

  struct Fold {
    Folder folder;
    Slot argument;
    /// In scratch: the rows' results, and for each level of the tree, the states that wait there.
    std::int64_t result;
    std::int64_t levels;
    /// In the temporary: the states of the first tile's chunks.
    std::int64_t partials;
    /// Of the states of one tile.
    std::int64_t pitch;
    /// The argument has the sums of short runs, which the pass's kernel took.
    bool is_begun = false;
  };

  struct Pass {
    Step per_row;
    Step per_element;
    std::vector<Fold> folds;
  };

  /// The states that one level of the tree over pieces merges.
  static constexpr std::int64_t kFan = 8;
  /// Bytes after each place in scratch, into which a fold's last vector may reach. They also keep
  /// places whose size is a power of two from aliasing in the cache.
  static constexpr std::int64_t kGap = 64;
  /// Of one step.
  static constexpr std::size_t kMostSlots = 2 * kMaxOperands;

  RowSchedule(std::shared_ptr<const ir::Program> kernel, plan::RowLoops given, int max_threads);
  // Its steps point into it.
  RowSchedule(const RowSchedule&) = delete;
  RowSchedule& operator=(const RowSchedule&) = delete;
  ~RowSchedule() = default;

  /// Those that have something to do.
  std::vector<Step*> steps();
  /// Gets the code of the steps. False if some is out of reach.
  bool load(Reach reach);
  /// The scratch of one walker, once loaded. A thread needs `depth` times as much.
  std::int64_t walker_bytes() const;

  plan::RowLoops loops;
  /// How many of the operands are inputs.
  std::size_t inputs;
  RowTiling tiling;
  std::vector<Pass> passes;
  Step finish{};
  /// The element steps of all the passes as one, and how many those are. Empty and 1 unless the
  /// passes are pipelined.
  Step pipelined{};
  std::size_t depth = 1;
  /// Each reduced output, and where in scratch its values end up.
  std::vector<Slot> reduced_outputs;
  /// Where in scratch the row's length is wanted, for each row.
  std::optional<std::int64_t> lengths;
  /// The places in scratch that are read past the last row, with their bytes.
  std::map<std::int64_t, std::int64_t> zeroed;
  /// Of the tree over the pieces of a chunk.
  std::int64_t levels = 0;
  /// In scratch: the room that folds work in, and then at the end, the kernels' workspace.
  std::int64_t work = 0;
  std::int64_t workspace = 0;
  std::int64_t scratch_bytes = 0;
  std::int64_t temporary_bytes = 0;

 private:
  std::int64_t take(std::int64_t bytes);
  std::int64_t take_piece(std::int64_t itemsize);
  Slot row_slot(ir::Passes::Source source);
  Slot element_slot(ir::Passes::Source source);
  Slot array_slot(std::uint64_t operand);
  Step row_step(const ir::Passes::Kernel& cut);
  Step element_step(const ir::Passes::Kernel& cut);
  Pass make_pass(std::size_t index);
  bool is_streamed_through(std::size_t operand) const;
  void choose_leads();
  void join_element_steps(const ir::Passes::Kernel& kernel);
  bool may_stream(const Step& step) const;
  Fold make_fold(const ir::Passes::Reduce& cut, const Slot& argument);

  std::shared_ptr<const ir::Program> kernel_;
  ir::Passes cut_;
  std::deque<codegen::llvm::SummingKernel> summing_;
  std::optional<ir::Passes::Kernel> pipelined_;
  // The places that have been given out.
  std::map<ir::Id, std::int64_t> of_rows_;
  std::map<ir::Id, std::int64_t> of_pieces_;
  std::map<std::uint64_t, std::int64_t> of_arrays_;
};

}  // namespace lanewise::backends::cpu
