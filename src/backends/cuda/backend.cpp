#include "backends/cuda/backend.hpp"

#include "backends/cuda/executable.hpp"
#include "backends/cuda/program_body.hpp"
#include "backends/cuda/row_executable.hpp"
#include "binder/cuda/entries.hpp"

namespace lanewise::backends::cuda {

int CudaBackend::current_index() const {
  return runtime::cuda::Device::current_index();
}

runtime::Device& CudaBackend::open(Place place) const {
  return runtime::cuda::Device::open(place.index);
}

std::shared_ptr<Executable> CudaBackend::make_executable(Job job) const {
  return std::make_shared<CudaExecutable>(std::move(job));
}

RowStages CudaBackend::make_row_stages(const Job& job, const plan::RowLoops& loops) const {
  return cuda::make_row_stages(job, loops);
}

// A direct call has one stage, which spares it a launch and an allocation. The figures
// are those of a whole GPU, from the rates of an H100's arithmetic and second-level cache.
std::optional<plan::StagePrices> CudaBackend::stage_prices(const Job& job) const {
  if (!job.is_for_program) return std::nullopt;
  return plan::StagePrices{4e-5, std::nullopt, 2e-4, 3000};
}

binder::Entries CudaBackend::entries() const {
  return binder::cuda::entries();
}

binder::Blueprint CudaBackend::make_blueprint(const ProgramWork& work) const {
  return cuda::make_blueprint(work);
}

}  // namespace lanewise::backends::cuda
