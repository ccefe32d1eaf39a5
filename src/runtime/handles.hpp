#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "runtime/device.hpp"

namespace lanewise::runtime {

/// A driver's own account of a failure. Each must last until this thread's next failure.
struct Cause {
  const char* call;
  const char* name;
  const char* advice;
};
/// Returns `status`. It allocates nothing.
Status note_cause(Status status, const Cause& cause) noexcept;
/// As `describe`, with the cause that this thread last noted if that was for this status.
std::string explain(Status status);

/// Throws an Error that names `action` and the cause, unless the status is Ok.
void check(Status status, std::string_view action);
/// Refuses an action on a thread that is capturing, where the driver's own refusal could spoil
/// that.
void check_not_capturing(std::string_view action);

/// Owns one of a device's objects.
template <class Handle, Status (Device::*kDestroy)(Handle) noexcept>
class Owned {
 public:
  Owned() = default;
  Owned(Device& device, Handle handle) : device_(&device), handle_(handle) {}
  Owned(Owned&& other) noexcept
      : device_(other.device_), handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() { std::ignore = close(); }

  Handle get() const { return handle_; }

  /// If it fails, the object is still owned, and this can be tried again.
  [[nodiscard]] Status close() noexcept {
    const Status status = handle_ != nullptr ? (device_->*kDestroy)(handle_) : Status::Ok;
    if (status == Status::Ok) handle_ = nullptr;
    return status;
  }

 private:
  Device* device_ = nullptr;
  Handle handle_ = nullptr;
};

using Memory = Owned<void*, &Device::free>;
using Stream = Owned<StreamHandle, &Device::destroy_stream>;
using Event = Owned<EventHandle, &Device::destroy_event>;
using Graph = Owned<GraphHandle, &Device::destroy_graph>;
using Module = Owned<ModuleHandle, &Device::unload>;

Memory allocate(Device& device, std::size_t bytes, MemoryKind kind);
Stream make_stream(Device& device, std::size_t packet_bytes = 0);
Event make_event(Device& device, EventKind kind = EventKind::Ordering);
Module load(Device& device, std::string_view image);

CaptureId capture_of(Device& device, StreamHandle stream);

/// Hands a use to the stream. If the driver refuses, nothing will tell when the work that needs the
/// resource is over, so it is never retired.
void retain(Device& device, StreamHandle stream, Use<> use);

}  // namespace lanewise::runtime
