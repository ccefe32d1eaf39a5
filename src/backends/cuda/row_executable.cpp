#include "backends/cuda/row_executable.hpp"

#include "backends/cpu/rows/tiling.hpp"
#include "backends/cuda/executable.hpp"
#include "backends/cuda/row_schedule.hpp"
#include "base/sorted_set.hpp"
#include "base/text.hpp"
#include "lanewise/limits.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends::cuda {
namespace {

/// What the stages of a plan share.
struct Reduction {
  Reduction(const Job& job, plan::RowLoops given)
      : kernel(job.kernel),
        loops(std::move(given)),
        sharing(*kernel, loops, job.fixed_accesses<Access>()) {}

  std::shared_ptr<const ir::Program> kernel;
  plan::RowLoops loops;
  RowSharing sharing;
};

std::vector<Schedule> schedules_of(const RowSharing& sharing, bool shared, std::size_t stage) {
  std::vector<Schedule> schedules;
  for (Variant& variant : sharing.variants(shared))
    schedules.push_back(sharing.schedule(std::move(variant), stage));
  return schedules;
}

class RowExecutable final : public CudaExecutable {
 public:
  RowExecutable(const Job& given, std::shared_ptr<const Reduction> reduction, std::size_t stage)
      : CudaExecutable(given, schedules_of(reduction->sharing, given.is_for_program, stage)),
        reduction_(std::move(reduction)) {}

  Description describe() const override {
    const RowSharing& sharing = reduction_->sharing;
    const codegen::cuda::Folding& folding = sharing.folding();
    Description made{.sharing = blocks_text(folding.tiles.size * folding.chunks),
                     .tiles = fmt::format(", {} pass{} {} rows of {}, in runs of {} on {} thread{}",
                                          sharing.passes(), sharing.passes() == 1 ? "" : "es",
                                          sharing.is_across() ? "across" : "along", folding.length,
                                          schedule().geometry.lanes, 1U << folding.lane_bits,
                                          folding.lane_bits == 0 ? "" : "s")};
    if (schedule().variant.holds_rows()) made.tiles += ", held in registers";
    if (folding.chunks > 1)
      made.tiles += fmt::format(", in {} chunks and {} launches", folding.chunks, sharing.stages());
    for (const Access access : schedule().variant.access)
      made.routes.emplace_back(access == Access::Reduced ? "reduced" : "in place");
    return made;
  }

  // A record that is made on one target serves every other.
  std::vector<Accesses> recorded_accesses() const override {
    return sorted_set(cpu::row_access_at_other_sizes(reduction_->loops));
  }

  bool load(Reach reach) override {
    if (!CudaExecutable::load(reach)) return false;
    stages_ = {schedule()};
    while (!job().is_for_program && stages_.size() < reduction_->sharing.stages()) {
      stages_.push_back(reduction_->sharing.schedule(schedule().variant, stages_.size()));
      set_errors(stages_.back());
    }
    return true;
  }

  Faults launch(const Arguments& arguments, const Venue& venue) const override {
    const auto bytes = static_cast<std::size_t>(reduction_->sharing.scratch_bytes());
    if (bytes == 0) return CudaExecutable::launch(arguments, venue);
    StreamHandle stream = device().or_default(venue.stream);
    const auto launch_stages = [&](void* scratch) {
      std::array<char*, kMaxOperands + 1> data;  // NOLINT(*-member-init)
      *std::copy_n(arguments.data, job().roles.size(), data.begin()) = static_cast<char*>(scratch);
      Status status = Status::Ok;
      for (std::size_t i = 0; i < stages_.size() && status == Status::Ok; ++i) {
        status = cuda::launch(device(), stream, stages_[i], kernel(), host_values(),
                              {data.data(), arguments.uniforms, arguments.in_place}, venue.report);
      }
      return status;
    };
    runtime::check(device().with_scratch(stream, bytes, launch_stages), "launching its kernels");
    return 0;
  }

 private:
  std::shared_ptr<const Reduction> reduction_;
  /// Those that `launch` makes, once the kernel is loaded.
  std::vector<Schedule> stages_;
};

}  // namespace

RowStages make_row_stages(Job job, const plan::RowLoops& loops) {
  const auto reduction = std::make_shared<const Reduction>(job, loops);
  const RowSharing& sharing = reduction->sharing;
  job.choice.index_bits = sharing.is_wide() ? 64 : 32;
  if (!job.is_for_program) return {{std::make_shared<RowExecutable>(job, reduction, 0)}};
  RowStages made{{}, sharing.scratch_bytes()};
  if (made.temporary_bytes != 0) {
    job.iteration.operands.push_back(
        {.strides = plan::Dims(job.iteration.rank()), .is_output = true});
    job.roles.push_back(Role::Array);
  }
  for (std::size_t stage = 0; stage < sharing.stages(); ++stage)
    made.stages.push_back(std::make_shared<RowExecutable>(job, reduction, stage));
  return made;
}

}  // namespace lanewise::backends::cuda
