#pragma once

#include "runtime/cuda/api.hpp"

namespace lanewise::runtime::cuda {

class Device;

/// What a FunctionHandle points to. CUDA has no placeholders, so each kind of function has its own
/// way to get a packet to the device.
class Function {
 public:
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  /// One that is several launches may fail after the first.
  virtual Status enqueue(Device& device, StreamHandle stream, Packet packet) const noexcept = 0;
  FunctionHandle handle() const {
    return reinterpret_cast<FunctionHandle>(const_cast<Function*>(this));
  }

 protected:
  constexpr Function() = default;
  ~Function() = default;
};

/// A module's function, which lives as long as the module. As a Function it is one thread, whose
/// one parameter begins with the packet. There, a placeholder has an offset from that beginning.
class Kernel final : public Function {
 public:
  Kernel(RawFunction raw, std::size_t parameter_bytes)
      : raw_(raw), parameter_bytes_(parameter_bytes) {}

  /// For a handle that `Device::find` gave.
  static const Kernel& of(FunctionHandle handle) {
    return static_cast<const Kernel&>(*reinterpret_cast<const Function*>(handle));
  }
  RawFunction raw() const { return raw_; }
  Status enqueue(Device& device, StreamHandle stream, Packet packet) const noexcept override;

 private:
  RawFunction raw_;
  std::size_t parameter_bytes_;
};

}  // namespace lanewise::runtime::cuda
