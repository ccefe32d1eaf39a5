#include "backends/cpu/backend.hpp"

#include "backends/cpu/direct_program.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/launch.hpp"
#include "backends/cpu/program_body.hpp"
#include "backends/cpu/rows/executable.hpp"
#include "binder/cpu/entries.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "runtime/cpu/device.hpp"

namespace lanewise::backends::cpu {

runtime::Device& CpuBackend::open(Place /*place*/) const {
  return runtime::cpu::device();
}

void CpuBackend::check_usable(Place /*place*/) const {
  codegen::llvm::host_isa();
}

std::shared_ptr<char> CpuBackend::allocate(Place /*place*/, std::size_t bytes) const {
  return runtime::cpu::make_buffer(bytes);
}

void CpuBackend::check_size(std::size_t bytes) const {
  runtime::cpu::check_buffer_size(bytes);
}

std::shared_ptr<Executable> CpuBackend::make_executable(Job job) const {
  return std::make_shared<CpuExecutable>(std::move(job));
}

RowStages CpuBackend::make_row_stages(const Job& job, const plan::RowLoops& loops) const {
  return cpu::make_row_stages(job, loops);
}

std::optional<plan::StagePrices> CpuBackend::stage_prices(const Job& job) const {
  return cpu::stage_prices(*job.kernel, codegen::llvm::host_isa());
}

Faults CpuBackend::run_blocking(const Workload& /*workload*/, Caller& caller,
                                FunctionRef<Faults(const Venue&)> launch) const {
  const Venue venue{caller.team()};
  Faults faults = 0;
  caller.blocking([&] { faults = launch(venue); });
  return faults;
}

Faults CpuBackend::launch_all(std::span<const Launch> launches, const Venue& venue, int threads,
                              FunctionRef<bool()> are_independent) const {
  double nanoseconds = 0;
  for (const Launch& one : launches) nanoseconds += own(*one.executable).shares().nanoseconds;
  const int members = threads_worth(nanoseconds, threads);
  return cpu::launch_all(launches, members > 1 && are_independent() ? members : 1, venue.team);
}

bool CpuBackend::await_room(StreamHandle stream, runtime::Timeout timeout) const {
  return runtime::cpu::await_room(stream, timeout);
}

void CpuBackend::queue_without_waiting(StreamHandle stream, FunctionRef<void()> work) const {
  runtime::cpu::queue_without_waiting(stream, work);
}

binder::Entries CpuBackend::entries() const {
  return binder::cpu::entries();
}

binder::Blueprint CpuBackend::make_blueprint(const ProgramWork& work) const {
  return cpu::make_blueprint(work);
}

std::unique_ptr<DirectProgram> CpuBackend::make_direct(const ProgramWork& work) const {
  return cpu::make_direct(work);
}

}  // namespace lanewise::backends::cpu
