#include "runtime/handles.hpp"

#include "base/error.hpp"

namespace lanewise::runtime {

namespace {

constinit thread_local std::pair<Status, Cause> noted{};

}  // namespace

Status note_cause(Status status, const Cause& cause) noexcept {
  noted = {status, cause};
  return status;
}

std::string explain(Status status) {
  const auto [noted_for, cause] = std::exchange(noted, {});
  if (noted_for != status || cause.call == nullptr) return std::string(describe(status));
  return fmt::format("{} ({} gave {}); {}", describe(status), cause.call, cause.name, cause.advice);
}

void check(Status status, std::string_view action) {
  if (status == Status::Ok) return;
  ErrorKind kind = ErrorKind::Runtime;
  if (status == Status::OutOfMemory) kind = ErrorKind::Memory;
  if (status == Status::NotReady || status == Status::DeadlinePassed) kind = ErrorKind::Timeout;
  if (status == Status::NegativePower) kind = ErrorKind::Value;
  if (status == Status::IndexOutOfRange) kind = ErrorKind::Index;
  refuse(kind, "{}: {}", action, explain(status));
}

void check_not_capturing(std::string_view action) {
  if (this_thread_captures()) check(Status::RefusedUnderCapture, action);
}

Memory allocate(Device& device, std::size_t bytes, MemoryKind kind) {
  void* memory = nullptr;
  check(device.allocate(bytes, kind, memory), "allocating device memory");
  return {device, memory};
}

Stream make_stream(Device& device, std::size_t packet_bytes) {
  StreamHandle stream = nullptr;
  check(device.create_stream(packet_bytes, stream), "making a stream");
  return {device, stream};
}

Event make_event(Device& device, EventKind kind) {
  EventHandle event = nullptr;
  check(device.create_event(kind, event), "making an event");
  return {device, event};
}

Module load(Device& device, std::string_view image) {
  ModuleHandle module = nullptr;
  check(device.load(image, module), "loading a module");
  return {device, module};
}

CaptureId capture_of(Device& device, StreamHandle stream) {
  CaptureId capture = kNoCapture;
  check(device.capture_of(stream, capture), "asking whether a stream is capturing");
  return capture;
}

void retain(Device& device, StreamHandle stream, Use<> use) {
  check(device.retain(stream, *use.release()), "keeping queued work's memory alive");
}

}  // namespace lanewise::runtime
