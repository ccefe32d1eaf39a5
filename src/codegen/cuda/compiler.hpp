#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/cuda/nvrtc.hpp"

namespace lanewise::codegen::cuda {

// An architecture is a compute capability times ten, as in its name: 90 for "sm_90".

inline constexpr int kOldestArchitecture = 75;

/// Nothing if the name does not begin with "sm_". Refuses one that does and is no architecture.
std::optional<int> find_architecture(std::string_view name);

enum class Output : std::uint8_t { Cubin, Ptx };

/// Arithmetic is IEEE's, and none is fused.
std::string compile(const Nvrtc& nvrtc, const std::string& source, int architecture,
                    Output output = Output::Cubin);

/// For a GPU that is at hand: a cubin, or if NVRTC does not know the GPU, the PTX of the newest
/// earlier architecture that it knows, which the GPU's driver compiles as it loads it.
std::string compile_to_load(const Nvrtc& nvrtc, const std::string& source, int architecture);

}  // namespace lanewise::codegen::cuda
