#pragma once

#include <functional>

#include "driver_log.hpp"
#include "runtime/cpu/device.hpp"

namespace lanewise {

/// Stands over a device's table. `before` sees each call, and may fail it or delay it.
class Shim final : public runtime::Device {
 public:
  using Timeout = runtime::Timeout;

  explicit Shim(runtime::Device& inner = runtime::cpu::device()) : inner_(inner) {}

  DriverLog log;
  std::function<Status(std::string_view, StreamHandle, EventHandle)> before =
      [this](std::string_view call, StreamHandle stream, EventHandle event) {
        return log.note(call, stream, event);
      };

  std::string_view name() const noexcept override { return inner_.name(); }
  runtime::Capabilities capabilities() const noexcept override { return inner_.capabilities(); }

  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override {
    return pass(value == 0 ? "clear" : "cancel", &Device::fill, stream, region, value);
  }
  Status record(StreamHandle stream, EventHandle event) noexcept override {
    return pass("record", &Device::record, stream, event);
  }
  Status wait(StreamHandle stream, EventHandle event) noexcept override {
    return pass("wait", &Device::wait, stream, event);
  }
  Status launch(StreamHandle stream, FunctionHandle function, Packet packet) noexcept override {
    return pass("launch", &Device::launch, stream, function, packet);
  }
  Status query(EventHandle event) noexcept override { return pass("query", &Device::query, event); }
  Status allocate(std::size_t bytes, runtime::MemoryKind kind, void*& memory) noexcept override {
    return pass("allocate", &Device::allocate, bytes, kind, memory);
  }
  Status free(void* memory) noexcept override { return pass("free", &Device::free, memory); }
  Status copy(StreamHandle stream, void* to, const void* from, std::size_t size) noexcept override {
    return pass("copy", &Device::copy, stream, to, from, size);
  }
  Status create_stream(std::size_t packet_bytes, StreamHandle& stream) noexcept override {
    return pass("create_stream", &Device::create_stream, packet_bytes, stream);
  }
  Status destroy_stream(StreamHandle stream) noexcept override {
    return pass("destroy_stream", &Device::destroy_stream, stream);
  }
  Status synchronize_stream(StreamHandle stream, Timeout timeout) noexcept override {
    return pass("synchronize_stream", &Device::synchronize_stream, stream, timeout);
  }
  Status synchronize(Timeout timeout) noexcept override {
    return pass("synchronize", &Device::synchronize, timeout);
  }
  Status call(StreamHandle stream, runtime::HostFunction* function, void* data) noexcept override {
    return pass("call", &Device::call, stream, function, data);
  }
  Status retain(StreamHandle stream, runtime::Resource& resource) noexcept override {
    return pass("retain", &Device::retain, stream, resource);
  }
  Status create_event(runtime::EventKind kind, EventHandle& event) noexcept override {
    return pass("create_event", &Device::create_event, kind, event);
  }
  Status destroy_event(EventHandle event) noexcept override {
    return pass("destroy_event", &Device::destroy_event, event);
  }
  Status event_kind(EventHandle event, runtime::EventKind& kind) noexcept override {
    return pass("event_kind", &Device::event_kind, event, kind);
  }
  Status synchronize_event(EventHandle event, Timeout timeout) noexcept override {
    return pass("synchronize_event", &Device::synchronize_event, event, timeout);
  }
  Status begin_capture(StreamHandle stream) noexcept override {
    return pass("begin_capture", &Device::begin_capture, stream);
  }
  Status end_capture(StreamHandle stream, runtime::GraphHandle& graph) noexcept override {
    return pass("end_capture", &Device::end_capture, stream, graph);
  }
  Status capture_of(StreamHandle stream, runtime::CaptureId& capture) noexcept override {
    return pass("capture_of", &Device::capture_of, stream, capture);
  }
  Status submitting(StreamHandle caller,
                    FunctionRef<void(runtime::CaptureId)> submit) noexcept override {
    return pass("capture_of", &Device::submitting, caller, submit);
  }
  Status replay(StreamHandle stream, runtime::GraphHandle graph) noexcept override {
    return pass("replay", &Device::replay, stream, graph);
  }
  Status destroy_graph(runtime::GraphHandle graph) noexcept override {
    return pass("destroy_graph", &Device::destroy_graph, graph);
  }
  Status load(std::string_view image, runtime::ModuleHandle& module) noexcept override {
    return pass("load", &Device::load, image, module);
  }
  Status unload(runtime::ModuleHandle module) noexcept override {
    return pass("unload", &Device::unload, module);
  }
  Status find(runtime::ModuleHandle module, std::string_view symbol,
              FunctionHandle& function) noexcept override {
    return pass("find", &Device::find, module, symbol, function);
  }

 private:
  template <class Method, class... Args>
  Status pass(std::string_view call, Method method, Args&... args) {
    StreamHandle stream = nullptr;
    EventHandle event = nullptr;
    const auto see = [&]<class Arg>(Arg& arg) {
      if constexpr (std::is_same_v<Arg, StreamHandle>) stream = arg;
      if constexpr (std::is_same_v<Arg, EventHandle>) event = arg;
    };
    (see(args), ...);
    const Status status = before(call, stream, event);
    return status == Status::Ok ? (inner_.*method)(args...) : status;
  }

  runtime::Device& inner_;
};

}  // namespace lanewise
