#include "backends/cpu/program_body.hpp"

#include "backends/cpu/packed_kernels.hpp"
#include "backends/tasks.hpp"
#include "binder/cpu/entries.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::backends::cpu {
namespace {

class ProgramBody final : public binder::cpu::Body {
 public:
  ProgramBody(const ProgramWork& work, const Tasks& tasks)
      : kernels_(work, tasks.order),
        starts_(tasks.starts),
        scratch_(runtime::cpu::make_buffer(
            static_cast<std::size_t>(kernels_.scratch_apart() * tasks.workers))) {
    for (const auto& task : tasks.graph) parts_.push_back(task.parts);
    // The pool's threads start now, and not in a run.
    if (tasks.workers > 1) runtime::cpu::run_on_pool(tasks.workers, [](int /*member*/) {});
  }

  Status execute(binder::protocol::Item item, const std::byte* arguments,
                 int worker) const noexcept override {
    const BorrowedFloatEnvironment as_caller(*reinterpret_cast<const FloatEnvironment*>(arguments));
    char* scratch = scratch_.get() + kernels_.scratch_apart() * worker;
    const std::int64_t parts = parts_[item.task];
    PackedKernels::Addresses room;  // NOLINT(*-member-init)
    for (std::uint32_t place = starts_[item.task]; place < starts_[item.task + 1]; ++place) {
      const PackedKernels::Entry& entry = kernels_[place];
      const std::int64_t tiles = entry.executable->shares().tiles;
      const std::int64_t first = parts == 1 ? 0 : tiles * item.part / parts;
      const std::int64_t end = parts == 1 ? tiles : tiles * (item.part + 1) / parts;
      const Faults faults = entry.executable->run_tiles(
          kernels_.arguments_of(entry, arguments, room), scratch, first, end);
      if (const Status status = entry.error_of(faults); status != Status::Ok) return status;
    }
    return Status::Ok;
  }

 private:
  PackedKernels kernels_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> parts_;
  runtime::cpu::Buffer scratch_;
};

}  // namespace

binder::Blueprint make_blueprint(const ProgramWork& work) {
  Tasks tasks = make_tasks(work.kernels, work.threads);
  const std::shared_ptr<const binder::cpu::Body> body = std::make_shared<ProgramBody>(work, tasks);
  return {std::move(tasks.graph), work.layout.bytes, static_cast<std::uint32_t>(tasks.workers),
          body};
}

}  // namespace lanewise::backends::cpu
