#include "backends/cpu/rows/pipeline.hpp"

#include <algorithm>

namespace lanewise::backends::cpu {

RowPipeline::RowPipeline(const RowSchedule& schedule, const Arguments& arguments, char* scratch)
    : schedule_(schedule) {
  for (std::size_t i = 0; i < schedule.depth; ++i, scratch += schedule.walker_bytes())
    walkers_[i].emplace(schedule, arguments, scratch);
}

void RowPipeline::add(std::int64_t tile) {
  RowWalker& walker = walkers_[next_].value();
  next_ = next_ + 1 == schedule_.depth ? 0 : next_ + 1;
  walker.enter(tile);
  advance(&walker);
}

void RowPipeline::advance(RowWalker* entering) {
  const auto stages = std::span(stages_).first(schedule_.depth);
  for (RowWalker*& stage : stages) std::swap(stage, entering);
  const bool is_full = std::ranges::all_of(stages, [&](const RowWalker* walker) {
    return walker != nullptr && walker->rows() == stages.front()->rows();
  });
  if (is_full) stages.front()->run_element_step(schedule_.pipelined, stages.data());
  for (RowWalker* walker : stages) {
    if (walker != nullptr) walker->leave_stage(is_full);
  }
}

Faults RowPipeline::finish() {
  for (std::size_t stage = 1; stage < schedule_.depth; ++stage) advance(nullptr);
  Faults faults = 0;
  for (const std::optional<RowWalker>& walker : walkers_) {
    if (walker) faults |= walker->finish();
  }
  return faults;
}

}  // namespace lanewise::backends::cpu
