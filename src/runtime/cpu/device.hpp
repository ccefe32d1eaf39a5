#pragma once

#include "runtime/device.hpp"

namespace lanewise::runtime::cpu {

/// The host as a device. Under capture it refuses all that CUDA or Ascend does, so that code which
/// is tested here holds there. It is never destroyed.
Device& device();

/// On the CPU, what a launch runs is a host function, which is given the copy of its packet.
inline FunctionHandle handle_of(HostFunction* function) {
  return reinterpret_cast<FunctionHandle>(function);
}

}  // namespace lanewise::runtime::cpu
