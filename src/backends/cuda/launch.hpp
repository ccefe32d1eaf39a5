#pragma once

#include "backends/cuda/schedule.hpp"
#include "backends/executable.hpp"

namespace lanewise::backends::cuda {

/// A 0-d input in the host's memory, whose element goes among the arguments.
struct HostValue {
  std::size_t operand;
  /// Of the arguments.
  std::size_t word;
  std::size_t bytes;
};

/// For a variant that is not shared. It allocates nothing.
Status launch(runtime::cuda::Device& device, StreamHandle stream, const Schedule& schedule,
              const runtime::cuda::Kernel& kernel, std::span<const HostValue> host_values,
              const Arguments& arguments, std::uint32_t* report) noexcept;

}  // namespace lanewise::backends::cuda
