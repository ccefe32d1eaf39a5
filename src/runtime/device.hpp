#pragma once

#include <chrono>

#include "base/function_ref.hpp"
#include "lanewise/driver.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::runtime {

using GraphHandle = struct OpaqueGraph*;
using ModuleHandle = struct OpaqueModule*;

/// Names a capture, and is never reused.
using CaptureId = std::uint64_t;
inline constexpr CaptureId kNoCapture = 0;

using Timeout = std::chrono::nanoseconds;
inline constexpr Timeout kForever = Timeout::max();

enum class EventKind : std::uint8_t {
  /// Streams can wait on it, and a capture can record it.
  Ordering,
  /// Only the host can wait on it.
  HostOnly,
};

enum class MemoryKind : std::uint8_t {
  Device,
  /// As Device, but not zeroed: for what is written before it is read.
  Scratch,
  /// The host and the device both reach it, the device at the address that `on_device` gives.
  Shared,
};

/// Where devices differ in ways that a test can see.
struct Capabilities {
  /// A function on one stream may wait for a function on another.
  bool concurrent_streams;
  /// A refused call spoils the capture that it was made in.
  bool refusal_invalidates_capture;
  /// A stream that joins a capture must be joined back even where it has done no work.
  bool strict_joins;
};

using HostFunction = void(void* argument) noexcept;

/// The table of one device's driver, and the only way to it from outside its back end's folder.
/// Any thread may call. One conformance suite holds each back end to what is said here.
///
/// A thread that is capturing may not allocate, free, load, unload, query or synchronise.
class Device : public Driver {
 public:
  virtual std::string_view name() const noexcept = 0;
  virtual Capabilities capabilities() const noexcept = 0;
  /// The stream of a program that has chosen none. Null if such work runs at once.
  virtual StreamHandle default_stream() const noexcept { return nullptr; }
  StreamHandle or_default(StreamHandle stream) const noexcept {
    return stream != nullptr ? stream : default_stream();
  }

  /// The memory is aligned to 64 bytes, and zeroed unless it is scratch.
  virtual Status allocate(std::size_t bytes, MemoryKind kind, void*& memory) noexcept = 0;
  virtual Status free(void* memory) noexcept = 0;
  /// Gives the system back what was freed and is kept for reuse.
  virtual void release_spare_memory() noexcept {}
  /// For any byte of shared memory.
  virtual void* on_device(void* shared) noexcept { return shared; }
  /// `from` must stay as it is until the stream has passed the copy.
  virtual Status copy(StreamHandle stream, void* to, const void* from,
                      std::size_t bytes) noexcept = 0;

  /// A queue is bounded: a call that finds it full waits for room. It holds packets of at least
  /// `packet_bytes`.
  virtual Status create_stream(std::size_t packet_bytes, StreamHandle& stream) noexcept = 0;
  /// Does not wait. Work that is queued still runs.
  virtual Status destroy_stream(StreamHandle stream) noexcept = 0;
  /// Waits for the work that is queued now. NotReady if the time runs out first.
  virtual Status synchronize_stream(StreamHandle stream, Timeout timeout) noexcept = 0;
  /// Waits until no stream has work.
  virtual Status synchronize(Timeout timeout) noexcept = 0;
  /// Runs `function` on the host, in the stream's order.
  virtual Status call(StreamHandle stream, HostFunction* function, void* argument) noexcept = 0;
  /// If it succeeds, takes over one use of `resource`, and ends it when the stream has passed this
  /// point. Under capture, that is when the graph is destroyed and its last replay has ended.
  virtual Status retain(StreamHandle stream, Resource& resource) noexcept = 0;

  virtual Status create_event(EventKind kind, EventHandle& event) noexcept = 0;
  virtual Status destroy_event(EventHandle event) noexcept = 0;
  virtual Status event_kind(EventHandle event, EventKind& kind) noexcept = 0;
  virtual Status synchronize_event(EventHandle event, Timeout timeout) noexcept = 0;

  /// Until the end, the stream's work is recorded and not run. Another stream joins the capture by
  /// waiting on one of its events, and the first must in turn wait for all that it does.
  virtual Status begin_capture(StreamHandle stream) noexcept = 0;
  /// Unless it returns CaptureUnmatched, the capture is over and its streams are usable.
  virtual Status end_capture(StreamHandle stream, GraphHandle& graph) noexcept = 0;
  virtual Status capture_of(StreamHandle stream, CaptureId& capture) noexcept = 0;
  /// Asks once whether `caller` is capturing, and runs `submit` with the answer. Within `submit`,
  /// a record, a wait or a query makes no capture query of its own: its stream is taken to be in
  /// the caller's capture, if any, and a query is taken to be allowed.
  virtual Status submitting(StreamHandle caller, FunctionRef<void(CaptureId)> submit) noexcept {
    CaptureId capture = kNoCapture;
    const Status status = capture_of(caller, capture);
    if (status == Status::Ok) submit(capture);
    return status;
  }
  /// Runs on none of the streams that were captured. One graph's replays never overlap.
  virtual Status replay(StreamHandle stream, GraphHandle graph) noexcept = 0;
  /// Does not wait. Replays that are queued still run.
  virtual Status destroy_graph(GraphHandle graph) noexcept = 0;

  virtual Status load(std::string_view image, ModuleHandle& module) noexcept = 0;
  /// For a module that is never unloaded, so that any stream or graph may use it. A device whose
  /// kernels are modules allows this under capture.
  virtual Status load_for_good(std::string_view image, ModuleHandle& module) noexcept {
    return load(image, module);
  }
  virtual Status unload(ModuleHandle module) noexcept = 0;
  virtual Status find(ModuleHandle module, std::string_view symbol,
                      FunctionHandle& function) noexcept = 0;
};

}  // namespace lanewise::runtime
