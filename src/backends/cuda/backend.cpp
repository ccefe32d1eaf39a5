#include "backends/cuda/backend.hpp"

#include "backends/cuda/executable.hpp"
#include "backends/cuda/program_body.hpp"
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

binder::Entries CudaBackend::entries() const {
  return binder::cuda::entries();
}

binder::Blueprint CudaBackend::make_blueprint(const ProgramWork& work) const {
  return cuda::make_blueprint(work);
}

}  // namespace lanewise::backends::cuda
