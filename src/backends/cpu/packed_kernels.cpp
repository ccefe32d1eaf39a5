#include "backends/cpu/packed_kernels.hpp"

#include <algorithm>

namespace lanewise::backends::cpu {

PackedKernels::PackedKernels(const ProgramWork& work, std::span<const std::uint32_t> order)
    : uniforms_(work.layout.uniforms) {
  for (const std::uint32_t index : order) {
    const ProgramKernel& call = work.kernels[index];
    const TiledExecutable& executable = own(*executables_.emplace_back(call.executable));
    entries_.push_back({&executable, executable.job().rules,
                        static_cast<std::uint32_t>(slots_.size()),
                        static_cast<std::uint32_t>(call.slots.size()),
                        static_cast<std::uint32_t>(call.first_uniform), call.in_place});
    slots_.insert(slots_.end(), call.slots.begin(), call.slots.end());
    scratch_apart_ = std::max(scratch_apart_, executable.scratch_apart());
  }
}

}  // namespace lanewise::backends::cpu
