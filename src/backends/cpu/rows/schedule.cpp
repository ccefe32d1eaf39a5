#include "backends/cpu/rows/schedule.hpp"

#include <algorithm>
#include <bitset>

#include "backends/cpu/rows/transposed_sums.hpp"
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/pipelined.hpp"
#include "ir/canonical.hpp"

namespace lanewise::backends::cpu {

using codegen::llvm::Access;
using Home = ir::Passes::Home;

RowSchedule::RowSchedule(std::shared_ptr<const ir::Program> kernel, plan::RowLoops given,
                         int max_threads)
    : loops(std::move(given)),
      inputs(loops.is_reduced.size() - kernel->results.size()),
      kernel_(std::move(kernel)) {
  const std::vector is_reduced(loops.is_reduced.begin() + static_cast<std::ptrdiff_t>(inputs),
                               loops.is_reduced.end());
  cut_ = cut_passes(*kernel_, is_reduced, true);
  tiling = tile_rows(loops, *kernel_, cut_, max_threads);
  if (!tiling.keeps) cut_ = cut_passes(*kernel_, is_reduced, false);
  for (std::int64_t pieces = ceil_div(tiling.chunk, tiling.piece); pieces > 1; ++levels)
    pieces = ceil_div(pieces, kFan);

  for (std::size_t index = 0; index < cut_.passes.size(); ++index)
    passes.push_back(make_pass(index));
  finish = row_step(cut_.finish);
  for (std::size_t i = 0; i < is_reduced.size(); ++i) {
    if (is_reduced[i]) {
      reduced_outputs.push_back(row_slot({kernel_->results[i], Home::Row}));
      reduced_outputs.back().operand = static_cast<std::uint32_t>(inputs + i);
    } else {
      Step& last = passes.back().per_element;
      last.slots.insert(last.slots.end() - static_cast<std::ptrdiff_t>(last.sums),
                        array_slot(inputs + i));
      last.access.push_back(Access::Contiguous);
    }
  }
  if (tiling.pipelines) pipelined_ = codegen::llvm::pipelined_kernel(cut_);
  if (tiling.keeps && !tiling.is_across && passes.size() > 1) choose_leads();
  if (pipelined_) join_element_steps(*pipelined_);
  for (Pass& pass : passes)
    pass.per_element.streams = tiling.streams && may_stream(pass.per_element);
  pipelined.streams = tiling.streams && may_stream(pipelined);
  std::int64_t widest = 0;
  for (const Pass& pass : passes) {
    for (const Fold& fold : pass.folds) widest = std::max(widest, fold.argument.itemsize);
  }
  const std::int64_t folded =
      ceil_div(tiling.piece, tiling.sums_transposed ? TransposedSums::kRun : 1);
  work = take(Folder::work_bytes(tiling.rows * std::max({folded, tiling.chunks, kFan}), widest));
  workspace = scratch_bytes;
  for (const Step* step : steps()) {
    if (step->slots.size() > kMostSlots)
      refuse(ErrorKind::Value, "a pass over its rows is past the limit of {} values", kMostSlots);
  }
}

RowSchedule::Pass RowSchedule::make_pass(std::size_t index) {
  const ir::Passes::Pass& cut = cut_.passes[index];
  const auto summing = tiling.summing(cut_, index);
  const ir::Passes::Kernel& kernel =
      summing ? summing_.emplace_back(*summing).kernel : cut.per_element;
  const std::vector<ir::Id> summed = summing ? summing->summed : std::vector<ir::Id>{};
  Pass pass{row_step(cut.per_row), element_step(kernel), {}};
  Step& step = pass.per_element;
  for (const ir::Id id : summed) {
    const std::int64_t size = itemsize(kernel_->nodes[id].dtype);
    step.slots.push_back({Home::Tile, size, take(tiling.rows * tiling.sums_pitch(size))});
    step.access.push_back(Access::Contiguous);
    ++step.sums;
  }
  for (const ir::Passes::Reduce& fold : cut.folds) {
    const auto place = std::ranges::find(summed, fold.argument.id);
    const bool is_begun = fold.fold == ir::Fold::Sum && place != summed.end();
    pass.folds.push_back(make_fold(fold, is_begun ? *(step.slots.end() - (summed.end() - place))
                                                  : element_slot(fold.argument)));
    pass.folds.back().is_begun = is_begun;
  }
  return pass;
}

void RowSchedule::join_element_steps(const ir::Passes::Kernel& kernel) {
  std::vector<const Step*> stages;
  for (const Pass& pass : passes) {
    if (!pass.per_element.slots.empty()) stages.push_back(&pass.per_element);
  }
  depth = stages.size();
  pipelined = {&kernel.program, kernel.inputs.size()};
  // The inputs, the stored values and the sums.
  for (std::size_t group = 0; group < 3; ++group) {
    for (std::size_t stage = 0; stage < depth; ++stage) {
      const Step& step = *stages[stage];
      const std::array bounds{std::size_t{0}, step.inputs, step.slots.size() - step.sums,
                              step.slots.size()};
      for (std::size_t k = bounds[group]; k < bounds[group + 1]; ++k) {
        pipelined.slots.emplace_back(step.slots[k]).stage = stage;
        pipelined.access.push_back(step.access[k]);
      }
    }
  }
  pipelined.sums = codegen::llvm::count_sums(kernel.program);
}

/// Whether each tile has other elements of the array, and kernels work on them in place.
bool RowSchedule::is_streamed_through(std::size_t operand) const {
  const RowTiling::Operand& way = tiling.operands[operand];
  return !loops.is_reduced[operand] && way.is_direct && way.row_step > 0 && way.position_step != 0;
}

/// A step that reads an array again, as softmax's exponential does after its maximum, prefetches
/// the next tile. Otherwise the first pass would wait for memory, and memory would idle in the
/// rest.
void RowSchedule::choose_leads() {
  // For each array that has been read: the stage that did so, and whether a pipelined kernel
  // prefetches it already.
  std::map<std::uint32_t, std::int64_t> first_stages;
  std::bitset<kMaxOperands> is_prefetched;
  std::int64_t stage = 0;
  for (Pass& pass : passes) {
    for (const Fold& fold : pass.folds) {
      if (fold.argument.home == Home::Array) first_stages.emplace(fold.argument.operand, stage);
    }
    Step& step = pass.per_element;
    for (Slot& slot : std::span(step.slots).first(step.inputs)) {
      if (slot.home != Home::Array || !is_streamed_through(slot.operand)) continue;
      const auto [first, is_new] = first_stages.emplace(slot.operand, stage);
      const std::int64_t tile_bytes = tiling.rows * tiling.operands[slot.operand].row_step;
      if (is_prefetched[slot.operand]) {
        slot.lead = 0;
      } else if (!is_new) {
        slot.lead = (stage - first->second + 1) * tile_bytes;
      }
      is_prefetched[slot.operand] = pipelined_.has_value();
    }
    if (pipelined_ && !step.slots.empty()) ++stage;
  }
}

bool RowSchedule::may_stream(const Step& step) const {
  if (step.slots.empty()) return false;
  auto results = std::span(step.slots).first(step.slots.size() - step.sums).subspan(step.inputs);
  if (step.sums != 0) {
    // Such a kernel streams only its last output. It does not align its steps, and a cache line
    // that gets both kinds of store goes to memory and back.
    const int elements = step_of(*step.program, codegen::llvm::host_isa(), step.access).elements();
    if (results.empty() || tiling.length % elements != 0) return false;
    results = results.last(1);
  }
  return std::ranges::all_of(results, [&](const Slot& slot) {
    return slot.home == Home::Array && tiling.operands[slot.operand].is_direct;
  });
}

std::int64_t RowSchedule::take(std::int64_t bytes) {
  return std::exchange(scratch_bytes, scratch_bytes + round_up(bytes, 64) + kGap);
}

std::int64_t RowSchedule::take_piece(std::int64_t itemsize) {
  return take(tiling.pitch(tiling.rows, tiling.piece, itemsize) *
              (tiling.is_across ? tiling.piece : tiling.rows));
}

RowSchedule::Slot RowSchedule::row_slot(ir::Passes::Source source) {
  const ir::Node& node = kernel_->nodes[source.id];
  const auto [entry, added] = of_rows_.try_emplace(source.id);
  // No state or element is larger.
  if (added) entry->second = take(16 * round_up(tiling.rows, codegen::llvm::kLongestStep));
  if (node.primitive == ir::Primitive::Reduce &&
      static_cast<ir::Fold>(node.bits) == ir::Fold::Length)
    lengths = entry->second;
  return {source.home, itemsize(node.dtype), entry->second,
          source.home == Home::Array ? static_cast<std::uint32_t>(node.bits) : 0};
}

RowSchedule::Slot RowSchedule::array_slot(std::uint64_t operand) {
  const std::int64_t size = loops.rows.operands[operand].itemsize;
  const auto [entry, added] = of_arrays_.try_emplace(operand);
  if (added && !tiling.operands[operand].is_direct) {
    entry->second = tiling.sums_transposed
                        ? take(ceil_div(tiling.piece, TransposedSums::kRun) * size)
                        : take_piece(size);
  }
  return {.home = Home::Array,
          .itemsize = size,
          .offset = entry->second,
          .operand = static_cast<std::uint32_t>(operand),
          .lead = codegen::llvm::kPrefetchBytes};
}

RowSchedule::Slot RowSchedule::element_slot(ir::Passes::Source source) {
  const ir::Node& node = kernel_->nodes[source.id];
  if (source.home == Home::Array) return array_slot(node.bits);
  if (source.home == Home::Row) {
    Slot slot = row_slot(source);
    if (tiling.is_flat) slot.repeated = take_piece(slot.itemsize);
    return slot;
  }
  const auto [entry, added] = of_pieces_.try_emplace(source.id);
  if (added) entry->second = take_piece(itemsize(node.dtype));
  return {Home::Tile, itemsize(node.dtype), entry->second};
}

RowSchedule::Step RowSchedule::row_step(const ir::Passes::Kernel& cut) {
  Step step{&cut.program, cut.inputs.size()};
  for (const ir::Passes::Source& input : cut.inputs) step.slots.push_back(row_slot(input));
  for (const ir::Id id : cut.stored) step.slots.push_back(row_slot({id, Home::Row}));
  step.access.assign(step.slots.size(), Access::Contiguous);
  for (std::size_t k = 0; k < step.inputs; ++k) {
    if (cut.is_fixed[k]) step.access[k] = Access::Broadcast;
  }
  // Lanes past the last row compute on zeros or on earlier rows, which must have no effect or cost.
  if (step.slots.empty() || cut.program.has(ir::Primitive::Flag) || !cut.program.routines.empty())
    return step;
  step.whole = step_of(cut.program, codegen::llvm::host_isa(), step.access).elements();
  for (std::size_t k = 0; k < step.inputs; ++k) {
    if (cut.is_fixed[k]) continue;
    std::int64_t& bytes = zeroed[step.slots[k].offset];
    bytes = std::max(bytes, round_up(tiling.rows, step.whole) * step.slots[k].itemsize);
  }
  return step;
}

RowSchedule::Step RowSchedule::element_step(const ir::Passes::Kernel& cut) {
  Step step{&cut.program, cut.inputs.size()};
  for (const ir::Passes::Source& input : cut.inputs) {
    const Slot& slot = step.slots.emplace_back(element_slot(input));
    const bool stays = input.home == Home::Row && !tiling.is_across && !tiling.is_flat;
    step.access.push_back(input.home == Home::Array ? tiling.access(slot.operand)
                          : stays                   ? Access::Broadcast
                                                    : Access::Contiguous);
  }
  for (const ir::Id id : cut.stored) step.slots.push_back(element_slot({id, Home::Tile}));
  step.access.resize(step.slots.size(), Access::Contiguous);
  return step;
}

RowSchedule::Fold RowSchedule::make_fold(const ir::Passes::Reduce& cut, const Slot& argument) {
  const codegen::llvm::Isa& isa = codegen::llvm::host_isa();
  const Folder folder(cut.fold, kernel_->nodes[cut.argument.id].dtype,
                      isa.throttles ? isa.vector_bytes / 2 : isa.vector_bytes);
  const std::int64_t pitch = round_up(tiling.rows * folder.state_bytes(), 64) + 64;
  const std::int64_t partials = temporary_bytes;
  if (tiling.chunks > 1) temporary_bytes += tiling.tiles * tiling.chunks * pitch;
  return {folder,   argument, row_slot({cut.id, Home::Row}).offset, take(levels * kFan * pitch),
          partials, pitch};
}

std::vector<RowSchedule::Step*> RowSchedule::steps() {
  std::vector<Step*> all;
  for (Pass& pass : passes) all.insert(all.end(), {&pass.per_row, &pass.per_element});
  all.insert(all.end(), {&finish, &pipelined});
  std::erase_if(all, [](const Step* step) { return step->slots.empty(); });
  return all;
}

std::int64_t RowSchedule::walker_bytes() const {
  // A load waits for an earlier store to the same place in another page, so the walkers of a
  // pipeline start at different places in their pages.
  constexpr std::int64_t kPage = 4096;
  const auto walkers = static_cast<std::int64_t>(depth);
  return round_up(depth == 1 ? scratch_bytes : round_up(scratch_bytes, kPage) + kPage / walkers,
                  64);
}

bool RowSchedule::load(Reach reach) {
  return std::ranges::all_of(steps(), [&](Step* step) {
    if (!step->kernel)
      step->kernel = load_kernel(*step->program, ir::digest(*step->program), step->access, reach);
    if (!step->kernel) return false;
    scratch_bytes = std::max(scratch_bytes, workspace + step->kernel->workspace_bytes);
    return true;
  });
}

}  // namespace lanewise::backends::cpu
