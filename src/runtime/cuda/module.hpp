#pragma once

#include "runtime/cuda/api.hpp"

namespace lanewise::runtime::cuda {

/// A module's function, which lives as long as the module. As a Function it is one thread, whose
/// one parameter begins with the packet. There, a placeholder has an offset from that beginning.
class Kernel final : public vendor::Function {
 public:
  Kernel(RawFunction raw, std::size_t parameter_bytes)
      : raw_(raw), parameter_bytes_(parameter_bytes) {}

  /// For a handle that `Device::find` gave.
  static const Kernel& of(FunctionHandle handle) {
    return static_cast<const Kernel&>(Function::of(handle));
  }
  RawFunction raw() const { return raw_; }
  Status enqueue(runtime::Device& device, StreamHandle stream,
                 Packet packet) const noexcept override;

 private:
  RawFunction raw_;
  std::size_t parameter_bytes_;
};

}  // namespace lanewise::runtime::cuda
