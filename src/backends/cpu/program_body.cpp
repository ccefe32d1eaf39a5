#include "backends/cpu/program_body.hpp"

#include "backends/cpu/launch.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

ProgramBody::ProgramBody(const ProgramWork& work, const Tasks& tasks)
    : layout_(work.layout), starts_(tasks.starts) {
  for (const std::uint32_t index : tasks.order) {
    const ProgramKernel& call = work.kernels[index];
    const CpuExecutable& executable = own(*executables_.emplace_back(call.executable));
    kernels_.push_back({&executable.schedule(), &executable.kernel(), executable.job().rules,
                        static_cast<std::uint32_t>(buffers_.size()),
                        static_cast<std::uint32_t>(call.slots.size()),
                        static_cast<std::uint32_t>(call.first_uniform), call.in_place});
    buffers_.insert(buffers_.end(), call.slots.begin(), call.slots.end());
    scratch_apart_ =
        std::max(scratch_apart_, scratch_apart(executable.schedule(), executable.kernel()));
  }
  for (const auto& task : tasks.graph) parts_.push_back(task.parts);
  scratch_ = runtime::cpu::make_buffer(static_cast<std::size_t>(scratch_apart_ * tasks.workers));
  // The pool's threads start now, and not in a run.
  if (tasks.workers > 1) runtime::cpu::run_on_pool(tasks.workers, [](int /*member*/) {});
}

Status ProgramBody::execute(binder::protocol::Item item, const std::byte* arguments,
                            int worker) const noexcept {
  const BorrowedFloatEnvironment as_caller(*reinterpret_cast<const FloatEnvironment*>(arguments));
  const auto* addresses = reinterpret_cast<char* const*>(arguments + ProgramArguments::kAddresses);
  const auto* uniforms = reinterpret_cast<const std::uint64_t*>(arguments + layout_.uniforms);
  char* scratch = scratch_.get() + scratch_apart_ * worker;
  const std::int64_t parts = parts_[item.task];
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)

  for (std::uint32_t place = starts_[item.task]; place < starts_[item.task + 1]; ++place) {
    const PackedKernel& step = kernels_[place];
    for (std::uint32_t k = 0; k < step.buffer_count; ++k) {
      data[k] = addresses[buffers_[step.first_buffer + k]];
    }
    const std::int64_t tiles = step.schedule->tiles;
    const std::int64_t first = parts == 1 ? 0 : tiles * item.part / parts;
    const std::int64_t end = parts == 1 ? tiles : tiles * (item.part + 1) / parts;
    const Faults faults =
        run_tiles(*step.schedule, *step.kernel,
                  {data.data(), uniforms + step.first_uniform, step.in_place}, scratch, first, end);
    if (const Status status = error_of(faults, *step.rules); status != Status::Ok) return status;
  }
  return Status::Ok;
}

binder::Blueprint make_blueprint(const ProgramWork& work) {
  Tasks tasks = make_tasks(work.kernels, work.threads);
  const std::shared_ptr<const binder::cpu::Body> body = std::make_shared<ProgramBody>(work, tasks);
  return {std::move(tasks.graph), work.layout.bytes, static_cast<std::uint32_t>(tasks.workers),
          body};
}

}  // namespace lanewise::backends::cpu
