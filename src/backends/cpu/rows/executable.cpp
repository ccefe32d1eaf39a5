#include "backends/cpu/rows/executable.hpp"

#include "backends/cpu/rows/pipeline.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/cpu/sharing.hpp"
#include "backends/cpu/tiled.hpp"
#include "base/arithmetic.hpp"
#include "base/sorted_set.hpp"
#include "base/text.hpp"
#include "codegen/llvm/emitter.hpp"

namespace lanewise::backends::cpu {
namespace {

/// In nanoseconds: what a thread takes at a time.
constexpr double kRowGrain = 8000;

/// Its tiles are those of the schedule, or in a pass over chunks, each chunk of each.
class RowExecutable final : public TiledExecutable {
 public:
  /// With chunks, the stage is a pass, or else one past the last.
  RowExecutable(Job given, std::shared_ptr<RowSchedule> schedule, std::size_t stage)
      : TiledExecutable(std::move(given)), schedule_(std::move(schedule)), stage_(stage) {
    const RowTiling& tiling = schedule_->tiling;
    shares_.tiles = tiling.tiles * (is_pass() ? tiling.chunks : 1);
    shares_.nanoseconds =
        tiling.chunks == 1 ? tiling.nanoseconds
        : is_pass()        ? tiling.nanoseconds / static_cast<double>(schedule_->passes.size())
                           : 0.2 * static_cast<double>(tiling.tiles * tiling.rows * tiling.chunks);
    shares_.threads = static_cast<int>(
        std::min<std::int64_t>(threads_worth(shares_.nanoseconds, job().threads), shares_.tiles));
    const double shares = std::max(shares_.nanoseconds / kRowGrain, 4.0 * shares_.threads);
    shares_.grain = std::max<std::int64_t>(
        1, static_cast<std::int64_t>(static_cast<double>(shares_.tiles) / shares));
  }

  Description describe() const override {
    const RowTiling& tiling = schedule_->tiling;
    const std::size_t passes = schedule_->passes.size();
    const int threads = static_cast<int>(std::min<std::int64_t>(
        threads_worth(tiling.nanoseconds, job().threads), tiling.tiles * tiling.chunks));
    Description made{
        .variant = codegen::llvm::host_isa().name,
        .sharing = fmt::format("{} thread{}", threads, threads == 1 ? "" : "s"),
        .tiles = fmt::format(", {} pass{} {} rows of {}, in tiles of {} x {}", passes,
                             passes == 1 ? "" : "es", tiling.is_across ? "across" : "along",
                             tiling.length, tiling.rows, tiling.piece),
        .threads = threads};
    if (schedule_->depth > 1) made.tiles += ", pipelined";
    if (tiling.chunks > 1) made.tiles += fmt::format(", in {} chunks", tiling.chunks);
    for (std::size_t k = 0; k < tiling.operands.size(); ++k) {
      made.routes.emplace_back(schedule_->loops.is_reduced[k] ? "reduced"
                               : tiling.operands[k].is_direct || tiling.sums_transposed
                                   ? "in place"
                                   : "packed into full vectors");
    }
    return made;
  }

  std::string source() const override {
    std::string all;
    for (const RowSchedule::Step* step : schedule_->steps())
      all += emit_kernel(*step->program, step->access, codegen::llvm::host_isa()).text;
    return all;
  }

  std::size_t bytes_held() const override {
    std::size_t bytes = 0;
    for (const RowSchedule::Step* step : schedule_->steps())
      bytes += step->program->nodes.size() * sizeof(ir::Node) +
               (step->kernel ? step->kernel->bytes() : 0);
    return stage_ == 0 ? bytes : 0;
  }

  std::vector<Accesses> recorded_accesses() const override {
    std::vector patterns = row_access_at_other_sizes(schedule_->loops);
    Accesses& own = patterns.emplace_back();
    for (std::size_t k = 0; k < schedule_->tiling.operands.size(); ++k)
      own.push_back(schedule_->tiling.access(k));
    return sorted_set(std::move(patterns));
  }

  bool load(Reach reach) override { return schedule_->load(reach); }

  std::int64_t scratch_apart() const override {
    return schedule_->walker_bytes() * static_cast<std::int64_t>(schedule_->depth) + kScratchGap;
  }

  Faults run_tiles(const Arguments& arguments, char* scratch, std::int64_t first,
                   std::int64_t end) const override {
    return run_thread(arguments, scratch, [&](const auto& run) { run(first, end); });
  }

  Faults run_shared(const Arguments& arguments, char* scratch, int members,
                    Team team) const override {
    const auto work = [&](int member, const auto& each) {
      return run_thread(arguments, scratch + scratch_apart() * member, each);
    };
    return share_out(shares_.tiles, shares_.grain, members, team, work);
  }

 private:
  bool is_pass() const { return schedule_->tiling.chunks > 1 && stage_ < schedule_->passes.size(); }

  /// `each(run)` calls `run(first, end)` for the tiles of this thread.
  template <class Each>
  Faults run_thread(const Arguments& arguments, char* scratch, const Each& each) const {
    if (schedule_->depth > 1) {
      RowPipeline pipeline(*schedule_, arguments, scratch);
      each([&](std::int64_t first, std::int64_t end) {
        for (std::int64_t tile = first; tile < end; ++tile) pipeline.add(tile);
      });
      return pipeline.finish();
    }
    RowWalker walker(*schedule_, arguments, scratch);
    each([&](std::int64_t first, std::int64_t end) { walk(walker, first, end); });
    return walker.finish();
  }

  void walk(RowWalker& walker, std::int64_t first, std::int64_t end) const {
    const std::int64_t chunks = schedule_->tiling.chunks;
    for (std::int64_t tile = first; tile < end; ++tile) {
      if (is_pass()) {
        walker.run_chunk(stage_, tile / chunks, tile % chunks);
      } else {
        chunks == 1 ? walker.run_rows(tile) : walker.finish_chunks(tile);
      }
    }
  }

  /// The stages of one plan share it.
  std::shared_ptr<RowSchedule> schedule_;
  std::size_t stage_;
};

}  // namespace

RowStages make_row_stages(Job job, plan::RowLoops loops) {
  const auto schedule = std::make_shared<RowSchedule>(job.kernel, std::move(loops), job.threads);
  RowStages made{{}, schedule->temporary_bytes};
  std::size_t stages = 1;
  if (schedule->tiling.chunks > 1) {
    stages = schedule->passes.size() + (schedule->reduced_outputs.empty() ? 0 : 1);
    job.iteration.operands.push_back(
        {.strides = plan::Dims(job.iteration.rank()), .is_output = true});
    job.roles.push_back(Role::Array);
  }
  for (std::size_t stage = 0; stage < stages; ++stage)
    made.stages.push_back(std::make_shared<RowExecutable>(job, schedule, stage));
  return made;
}

}  // namespace lanewise::backends::cpu
