#pragma once

#include <map>

#include "backends/cpu/environment.hpp"
#include "program/prepared_calls.hpp"

namespace lanewise::backends {

/// A launch's arguments, as they follow the packet's header: the caller's floating-point
/// environment, the address of each buffer, the uniforms, and the values from the host.
struct ProgramArguments {
  explicit ProgramArguments(const program::PreparedCalls& recording)
      : uniforms(kAddresses + recording.buffers.size() * sizeof(char*)),
        bytes(uniforms + recording.uniform_values.size() * sizeof(std::uint64_t)) {
    if (recording.place.value_or(Place{}).is_host()) return;
    for (std::uint32_t i = 0; i < recording.buffers.size(); ++i) {
      const program::PreparedCalls::Buffer& buffer = recording.buffers[i];
      if (buffer.place.is_host() && buffer.layout.rank() == 0)
        host_values[i] = std::exchange(bytes, bytes + 16);
    }
  }

  static constexpr std::size_t kAddresses = (sizeof(cpu::Environment) + 7) / 8 * 8;
  std::size_t uniforms;
  /// For a program on a device: each 0-d buffer on the host, and where 16 bytes hold its element.
  std::map<std::uint32_t, std::size_t> host_values;
  std::size_t bytes;
};

}  // namespace lanewise::backends
