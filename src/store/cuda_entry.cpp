#include "store/cuda_entry.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "codegen/cuda/compiler.hpp"
#include "codegen/cuda/emitter.hpp"

namespace lanewise::store {
namespace {

namespace cuda = codegen::cuda;

/// A record does not say whether a stride is that of a transpose, so it is taken for one.
cuda::Access access_for(codegen::llvm::Access step, bool is_input) {
  switch (step) {
    case codegen::llvm::Access::Contiguous: return cuda::Access::Contiguous;
    case codegen::llvm::Access::Broadcast: return cuda::Access::Repeated;
    case codegen::llvm::Access::Reversed: return cuda::Access::Strided;
    default: return is_input ? cuda::Access::Transposed : cuda::Access::Strided;
  }
}

std::vector<cuda::Variant> variants_for(const std::vector<cuda::Access>& access, int architecture) {
  using enum cuda::Walk;
  if (std::ranges::count(access, cuda::Access::Transposed) != 0) {
    if (architecture != cuda::kArchitectureWithTensorMaps) return {{Tiles, access}};
    return {{Tiles, access}, {MappedTiles, access}};
  }
  if (std::ranges::count(access, cuda::Access::Strided) != 0) return {};
  return {{Flat, access}, {Rows, access}};
}

std::string text_of(const CudaSource& source) {
  return source.kernel != nullptr ? cuda::emit_kernel(*source.kernel, source.variant)
                                  : cuda::emit_upload();
}

}  // namespace

Digest CudaSource::key(int architecture) const {
  return lanewise::digest(fmt::format("{} {} sm_{} {}", hex(generator()), hex(digest), architecture,
                                      kernel != nullptr ? variant.spell() : "upload"));
}

Code CudaSource::compile(int architecture) const {
  return {cuda::compile(cuda::find_nvrtc(cuda::kAnyRelease), text_of(*this), architecture)};
}

Code CudaSource::compile_to_load(int architecture, int release) const {
  return {cuda::compile_to_load(cuda::find_nvrtc(release), text_of(*this), architecture)};
}

std::vector<CudaSource> cuda_sources(const ir::Program& kernel, const Digest& digest,
                                     std::span<const codegen::llvm::Access> steps,
                                     const std::vector<cuda::Access>& fixed, int architecture) {
  std::vector<cuda::Access> access = fixed;
  for (std::size_t k = 0; k < access.size(); ++k) {
    if (fixed[k] == cuda::Access::Strided)
      access[k] = access_for(steps[k], k + kernel.results.size() < access.size());
  }
  const auto is_strided = [](auto step) { return step == codegen::llvm::Access::Strided; };
  const bool takes_any = std::ranges::all_of(steps, is_strided);
  std::vector<CudaSource> sources(takes_any ? 1 : 0);
  for (cuda::Variant variant :
       takes_any ? cuda::general_variants(fixed, false) : variants_for(access, architecture)) {
    sources.push_back({&kernel, digest, settle(kernel, variant)});
    variant.shared = true;
    if (variant.walk != cuda::Walk::MappedTiles)
      sources.push_back({&kernel, digest, settle(kernel, variant)});
  }
  return sources;
}

std::vector<CudaSource> cuda_row_sources(const ir::Program& kernel, const Digest& digest,
                                         const std::vector<cuda::Access>& fixed, bool takes_any) {
  using enum cuda::Walk;
  const std::vector<cuda::Variant> fast{{ShortRows, fixed}, {HeldRows, fixed}, {LongRows, fixed}};
  std::vector<CudaSource> sources(takes_any ? 1 : 0);
  for (cuda::Variant variant : takes_any ? cuda::general_row_variants(fixed, false) : fast) {
    sources.push_back({&kernel, digest, variant});
    variant.shared = true;
    sources.push_back({&kernel, digest, variant});
  }
  return sources;
}

}  // namespace lanewise::store
