#include "backends/cuda/kernels.hpp"

#include "backends/modules.hpp"
#include "base/text.hpp"
#include "codegen/cuda/abi.hpp"

namespace lanewise::backends::cuda {
namespace {

using runtime::cuda::Device;
using runtime::cuda::Kernel;
using store::CudaSource;

/// It borrows both.
ModuleSource module_source(const Device& device, const CudaSource& source) {
  const int own = device.architecture();
  // A GPU runs the code of earlier ones with the same major number.
  const auto usable_keys = [&source, own] {
    std::vector<Digest> keys;
    for (int earlier = own; earlier >= own / 10 * 10; --earlier)
      keys.push_back(source.key(earlier));
    return keys;
  };
  return {source.key(own), fmt::format("sm_{}", own),
          source.kernel != nullptr ? std::vector{codegen::cuda::kKernelSymbol}
                                   : std::vector{"upload_few", "upload_many"},
          [&, own] { return source.compile_to_load(own, device.driver_version() / 1000); },
          usable_keys};
}

}  // namespace

Found find_kernel(Device& device, std::span<const CudaSource> candidates) {
  std::vector<ModuleSource> sources;
  for (const CudaSource& each : candidates) sources.push_back(module_source(device, each));
  const FoundModule found = find_module(device, sources);
  return {Kernel::of(found.functions.front()), found.source};
}

binder::cuda::Uploads find_uploads(Device& device) {
  const CudaSource uploads;
  const FoundModule found = find_module(device, std::array{module_source(device, uploads)});
  return {&Kernel::of(found.functions[0]), &Kernel::of(found.functions[1])};
}

}  // namespace lanewise::backends::cuda
