#pragma once

#include <span>

#include "binder/cuda/entries.hpp"
#include "runtime/cuda/device.hpp"
#include "store/cuda_entry.hpp"

// A kernel stays loaded for good. Only so can a launch skip asking whether a framework's graph is
// capturing it, and an unload would wait for the whole device.
namespace lanewise::engine::cuda {

struct Found {
  const runtime::cuda::Kernel& kernel;
  /// Its place among the candidates.
  std::size_t source;
};

/// The first candidate, from memory, a bundle or the disk cache. Failing that, a later one from a
/// bundle, and last the first from the compiler.
Found find_kernel(runtime::cuda::Device& device, std::span<const store::CudaSource> candidates);
binder::cuda::Uploads find_uploads(runtime::cuda::Device& device);

std::size_t loaded_kernels();

}  // namespace lanewise::engine::cuda
