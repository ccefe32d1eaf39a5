#include "runtime/ascend/device.hpp"

#include "base/error.hpp"
#include "base/place.hpp"
#include "runtime/handles.hpp"

namespace lanewise::runtime::ascend {

Device& Device::open(int index) {
  static constinit std::array<PerProcess<Device*>, kMostDevices> devices;
  const auto make = [index] {
    std::uint32_t count = 0;
    check(api().rtGetDeviceCount(&count), "counting Ascend devices");
    if (static_cast<std::uint32_t>(index) >= count) {
      refuse(ErrorKind::Value, "there is no device 'ascend:{}' (107001); this process sees {}",
             index, count);
    }
    return new Device(index);
  };
  return *devices.at(static_cast<std::size_t>(index)).get(make);
}

int Device::current_index() {
  std::int32_t index = 0;
  return api().rtGetDevice.function(&index) == 0 ? index : 0;
}

Device::Device(int index) : api_(api()) {
  const std::string action = fmt::format("opening ascend:{}", index);
  RawContext previous = nullptr;
  api_.rtGetCurrentContext.function(&previous);
  // The reference that this takes is never given up.
  Status status = api_.rtSetDevice(index);
  if (status == Status::Ok) status = api_.rtGetCurrentContext(&context_);
  if (status == Status::Ok) status = api_.rtCtxGetCurrentDefaultStream(&default_stream_);
  if (previous != nullptr) api_.rtSetCurrentContext.function(previous);
  check(status, action);
  std::int64_t cores = 0;
  check(api_.rtGetDeviceInfo(static_cast<std::uint32_t>(index), kVectorCores, &cores), action);
  vector_cores_ = static_cast<int>(cores);
  const char* chip = api_.soc_name();
  model_ = chip != nullptr ? printable(chip) : "";
  check(relaxed([&] { return make_patterns(); }), action);
  start_polling();
}

Status Device::enter(void*& previous) noexcept {
  RawContext current = nullptr;
  api_.rtGetCurrentContext.function(&current);  // It fails if there is none.
  if (current == context_) return Status::Ok;
  previous = current;
  return api_.rtSetCurrentContext(context_);
}

void Device::leave(void* previous) noexcept {
  api_.rtSetCurrentContext.function(static_cast<RawContext>(previous));
}

Status Device::call(StreamHandle stream, HostFunction* function, void* argument) noexcept {
  if (stream == nullptr || function == nullptr) return Status::InvalidHandle;
  return in_context([&] { return api_.rtLaunchHostFunc(stream, function, argument); });
}

Status Device::drop_stream(StreamHandle stream) {
  const std::lock_guard lock(own_mutex_);
  dropped_streams_.push_back(stream);
  std::erase_if(dropped_streams_, [&](StreamHandle each) {
    return ask_stream(each) != Status::NotReady && api_.rtDestroyStream(each) == Status::Ok;
  });
  return Status::Ok;
}

// A stream's status has the reverse values of an event's.

Status Device::ask_stream(StreamHandle stream) {
  int state = kStreamIsComplete;
  const Status status = api_.rtStreamQuery(stream, &state);
  if (status != Status::Ok) return status;
  // Only a synchronisation is known to report a task that has failed.
  return state == kStreamIsComplete ? api_.rtSynchronizeStream(stream) : Status::NotReady;
}

Status Device::ask_event(RawEvent event) {
  int state = kEventIsComplete;
  const Status status = api_.rtQueryEventStatus(event, &state);
  return status == Status::Ok && state != kEventIsComplete ? Status::NotReady : status;
}

}  // namespace lanewise::runtime::ascend
