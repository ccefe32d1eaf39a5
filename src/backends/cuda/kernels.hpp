#pragma once

#include <span>

#include "backends/executable.hpp"
#include "binder/cuda/entries.hpp"
#include "runtime/cuda/device.hpp"
#include "store/cuda_entry.hpp"

namespace lanewise::backends::cuda {

struct Found {
  /// Null if it is out of reach.
  const runtime::cuda::Kernel* kernel;
  /// Its place among the candidates.
  std::size_t source;
};

/// As `find_module` does.
Found find_kernel(runtime::cuda::Device& device, std::span<const store::CudaSource> candidates,
                  Reach reach = Reach::Compiler);
binder::cuda::Uploads find_uploads(runtime::cuda::Device& device);

}  // namespace lanewise::backends::cuda
