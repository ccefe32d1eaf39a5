#pragma once

#include <ATen/EmptyTensor.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>

struct _object;  // NOLINT(bugprone-reserved-identifier): Python's
// NOLINTNEXTLINE(readability-*-declaration*): its header would need Python's.
_object* THPVariable_Wrap(const at::TensorBase& tensor);

/// What a stand-in for a device of PyTorch's has, whatever its driver.
namespace stand_in {

static thread_local c10::DeviceIndex current_device = 0;
static thread_local std::array<c10::StreamId, 8> current_streams{};

template <c10::DeviceType kType>
struct GuardOf : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kType; }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {kType, std::exchange(current_device, device.index())};
  }
  c10::Device getDevice() const override { return {kType, current_device}; }
  void setDevice(c10::Device device) const override { current_device = device.index(); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { setDevice(device); }
  c10::DeviceIndex deviceCount() const noexcept override { return 2; }
  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::UNSAFE, device, current_streams.at(device.index()));
  }
  c10::Stream getDefaultStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::StreamId last =
        std::exchange(current_streams.at(stream.device_index()), stream.id());
    return c10::Stream(c10::Stream::UNSAFE, stream.device(), last);
  }
};

/// A tensor of bytes. Null if there is no room.
static _object* new_bytes(std::int64_t count, int device, c10::Allocator& allocator,
                          c10::DispatchKey key) {
  const c10::DeviceIndex last = std::exchange(current_device, device);
  _object* made = nullptr;
  try {
    made = THPVariable_Wrap(at::detail::empty_generic({count}, &allocator, c10::DispatchKeySet(key),
                                                      c10::kByte, std::nullopt));
  } catch (const c10::OutOfMemoryError&) {
  }
  current_device = last;
  return made;
}

}  // namespace stand_in
