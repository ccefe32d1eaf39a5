#pragma once

#include <span>
#include <vector>

#include "codegen/cuda/variant.hpp"
#include "codegen/llvm/abi.hpp"
#include "ir/program.hpp"
#include "store/entry.hpp"

namespace lanewise::store {

/// What a CUDA module is compiled from. The default is the module that uploads arguments.
struct CudaSource {
  /// Borrowed.
  const ir::Program* kernel = nullptr;
  /// Of `kernel`.
  Digest digest{};
  codegen::cuda::Variant variant{};

  /// All that its code depends on, but for the release of NVRTC.
  Digest key(int architecture) const;
  // The caller of these two holds Lock::Compiler.
  /// For a bundle. Refuses an architecture that NVRTC does not know.
  Code compile(int architecture) const;
  /// For a GPU at hand, whose driver is of this major release.
  Code compile_to_load(int architecture, int release) const;
};

/// What a bundle holds for calls that a record describes by `steps`. `fixed` has Single and Index
/// for the operands that are those, and Strided for the rest.
std::vector<CudaSource> cuda_sources(const ir::Program& kernel, const Digest& digest,
                                     std::span<const codegen::llvm::Access> steps,
                                     const std::vector<codegen::cuda::Access>& fixed,
                                     int architecture);
/// The same for a kernel that reduces, whose variants do not depend on strides. `fixed` also has
/// Reduced. With `takes_any`, those that serve every call, and otherwise the faster ones.
std::vector<CudaSource> cuda_row_sources(const ir::Program& kernel, const Digest& digest,
                                         const std::vector<codegen::cuda::Access>& fixed,
                                         bool takes_any);

}  // namespace lanewise::store
