#include "backends/ascend/backend.hpp"

#include "backends/ascend/executable.hpp"
#include "backends/ascend/program_body.hpp"

namespace lanewise::backends::ascend {

int AscendBackend::current_index() const {
  return runtime::ascend::Device::current_index();
}

runtime::Device& AscendBackend::open(Place place) const {
  target_of(place);
  return runtime::ascend::Device::open(place.index);
}

Target AscendBackend::target_of(Place place) const {
  return codegen::ascend::chip_named(runtime::ascend::Device::open(place.index).model()).target;
}

std::shared_ptr<Executable> AscendBackend::make_executable(Job job) const {
  if (job.place.is_host() && codegen::ascend::lacking_dtype(*job.kernel)) return nullptr;
  return std::make_shared<AscendExecutable>(std::move(job));
}

// A direct call has one stage, since a framework's capture could not keep its scratch. The figures
// are a guess, for 48 cores that each compute 64 lanes in a nanosecond.
std::optional<plan::StagePrices> AscendBackend::stage_prices(const Job& job) const {
  if (!job.is_for_program) return std::nullopt;
  return plan::StagePrices{3e-4, std::nullopt, 6e-4, 3000};
}

binder::Blueprint AscendBackend::make_blueprint(const ProgramWork& work) const {
  return ascend::make_blueprint(work);
}

}  // namespace lanewise::backends::ascend
