#include "backends/cuda/kernels.hpp"

#include "backends/code_cache.hpp"
#include "base/text.hpp"
#include "codegen/cuda/abi.hpp"

namespace lanewise::backends::cuda {
namespace {

using runtime::cuda::Device;
using runtime::cuda::Kernel;
using store::CudaSource;

/// It borrows both.
CodeSource code_source(const Device& device, const CudaSource& source) {
  const int own = device.architecture();
  // A GPU runs the code of earlier ones with the same major number.
  const auto usable_keys = [&source, own] {
    std::vector<Digest> keys;
    for (int earlier = own; earlier >= own / 10 * 10; --earlier)
      keys.push_back(source.key(earlier));
    return keys;
  };
  return {source.key(own), usable_keys,
          [&, own] { return source.compile_to_load(own, device.driver_version() / 1000); },
          fmt::format("sm_{}", own)};
}

}  // namespace

Found find_kernel(Device& device, std::span<const CudaSource> candidates, Reach reach) {
  std::vector<CodeSource> sources;
  for (const CudaSource& each : candidates) sources.push_back(code_source(device, each));
  const FoundModule found =
      find_module(device, sources, std::array{codegen::cuda::kKernelSymbol}, reach);
  return {found.functions.empty() ? nullptr : &Kernel::of(found.functions.front()), found.source};
}

binder::cuda::Uploads find_uploads(Device& device) {
  const CudaSource uploads;
  const FoundModule found = find_module(device, std::array{code_source(device, uploads)},
                                        std::array{"upload_few", "upload_many"});
  return {&Kernel::of(found.functions[0]), &Kernel::of(found.functions[1])};
}

}  // namespace lanewise::backends::cuda
