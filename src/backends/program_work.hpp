#pragma once

#include <map>
#include <span>
#include <utility>

#include "backends/executable.hpp"
#include "base/float_environment.hpp"

namespace lanewise::backends {

/// A launch's arguments, as they follow the packet's header: the caller's floating-point
/// environment, an address for each slot, the uniforms, and the elements that go by value.
struct ProgramArguments {
  ProgramArguments() = default;
  /// `by_value` has the slots that some kernel takes in Role::Value.
  ProgramArguments(std::size_t slots, std::size_t uniform_count,
                   std::span<const std::uint32_t> by_value)
      : uniforms(kAddresses + slots * sizeof(char*)),
        bytes(uniforms + uniform_count * sizeof(std::uint64_t)) {
    for (const std::uint32_t slot : by_value) {
      if (values.try_emplace(slot, bytes).second) bytes += 16;
    }
  }

  static constexpr std::size_t kAddresses = (sizeof(FloatEnvironment) + 7) / 8 * 8;
  std::size_t uniforms = kAddresses;
  std::size_t bytes = kAddresses;
  /// For each slot that goes by value, where 16 bytes hold its element.
  std::map<std::uint32_t, std::size_t> values;
};

struct ProgramKernel {
  /// Loaded, and made for a program.
  std::shared_ptr<const Executable> executable;
  /// For each operand of its iteration, the slot that has the address.
  std::vector<std::uint32_t> slots;
  /// Its uniforms start here, among those of the program.
  std::size_t first_uniform = 0;
  bool in_place = false;
  /// The earlier kernels that must end before it starts, in rising order.
  std::vector<std::uint32_t> after{};

  bool writes(std::size_t operand) const {
    return executable->job().iteration.operands[operand].is_output;
  }
};

/// All that a back end is told of a program.
struct ProgramWork {
  Place place{};
  std::vector<ProgramKernel> kernels;
  ProgramArguments layout;
  /// The most threads to use.
  int threads = 1;
};

}  // namespace lanewise::backends
