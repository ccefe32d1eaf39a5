#pragma once

#include "runtime/ascend/api.hpp"

namespace lanewise::runtime::ascend {

/// A module's function, which lives as long as the module. As a Function it is one block.
class Kernel final : public vendor::Function {
 public:
  explicit Kernel(RawFunction raw) : raw_(raw) {}

  /// For a handle that `Device::find` gave.
  static const Kernel& of(FunctionHandle handle) {
    return static_cast<const Kernel&>(Function::of(handle));
  }
  RawFunction raw() const { return raw_; }
  Status enqueue(runtime::Device& device, StreamHandle stream,
                 Packet packet) const noexcept override;

 private:
  RawFunction raw_;
};

}  // namespace lanewise::runtime::ascend
