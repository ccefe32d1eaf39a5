#include "runtime/cpu/device.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>

#include "runtime/cpu/capture.hpp"
#include "runtime/cpu/executor.hpp"
#include "runtime/cpu/module.hpp"

namespace lanewise::runtime::cpu {
namespace {

using enum Status;

/// Room for 16,384 commands, beside a few of the largest packets.
constexpr std::size_t kQueueBytes = std::size_t{768} << 10U;
constexpr std::size_t kQueuedPackets = 4;
constexpr std::size_t kAlignment = 64;

struct StreamObject : Queue {
  using Queue::Queue;
  /// The handle's share. Events and queued work have theirs, so a live one's address is not reused.
  std::shared_ptr<Queue> share;
};

struct EventObject {
  EventKind kind = EventKind::Ordering;
  /// The latest record. Outside a capture, only its point is set.
  Capture::Mark mark{};
};

StreamObject& object(StreamHandle stream) {
  return *reinterpret_cast<StreamObject*>(stream);
}
EventObject& object(EventHandle event) {
  return *reinterpret_cast<EventObject*>(event);
}
std::shared_ptr<Recorded>& object(GraphHandle graph) {
  return *reinterpret_cast<std::shared_ptr<Recorded>*>(graph);
}

template <class Work>
Status guarded(Work work, const auto*... handles) noexcept {
  if (((handles == nullptr) || ...)) return InvalidHandle;
  try {
    StreamsLock lock = lock_streams();
    return work(lock);
  } catch (const std::bad_alloc&) {
    return OutOfMemory;
  } catch (const std::exception&) {
    return DriverFailure;
  }
}

Status spoil(Capture& capture, Status status) {
  capture.invalidated = true;
  return status;
}

class CpuDevice final : public Device {
 public:
  std::string_view name() const noexcept override { return "cpu"; }
  Capabilities capabilities() const noexcept override {
    return {.concurrent_streams = true, .refusal_invalidates_capture = true, .strict_joins = true};
  }

  Status allocate(std::size_t bytes, MemoryKind /*kind*/, void*& memory) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    const std::size_t whole = (bytes / kAlignment + 1) * kAlignment;
    memory = whole > bytes ? std::aligned_alloc(kAlignment, whole) : nullptr;
    if (memory == nullptr) return OutOfMemory;
    std::memset(memory, 0, bytes);
    return Ok;
  }

  Status free(void* memory) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    std::free(memory);
    return Ok;
  }

  Status copy(StreamHandle stream, void* to, const void* from,
              std::size_t bytes) noexcept override {
    if (to == nullptr || from == nullptr) return InvalidHandle;
    return enqueue(stream, Command::Transfer{to, from, bytes, 0});
  }

  Status fill(StreamHandle stream, Region region, std::uint8_t value) noexcept override {
    if (region.address == 0) return InvalidHandle;
    auto* to = reinterpret_cast<void*>(region.address);  // NOLINT(performance-no-int-to-ptr)
    return enqueue(stream, Command::Transfer{to, nullptr, region.bytes, value});
  }

  Status call(StreamHandle stream, HostFunction* function, void* argument) noexcept override {
    if (function == nullptr) return InvalidHandle;
    return enqueue(stream, Command::Call{function, argument});
  }

  Status launch(StreamHandle stream, FunctionHandle function, Packet packet) noexcept override {
    if (function == nullptr) return InvalidHandle;
    for (const auto [address, data] : packet.placeholders) {
      const std::size_t size = packet.bytes.size();
      if (address + sizeof(void*) > size || data >= size) return BadPlaceholder;
    }
    return enqueue(stream, Command::Call{reinterpret_cast<HostFunction*>(function), nullptr},
                   packet);
  }

  Status retain(StreamHandle stream, Resource& resource) noexcept override {
    const auto work = [&](StreamsLock& lock) {
      if (Capture* capture = capture_with(stream)) {
        capture->keep(resource);
        return Ok;
      }
      Command::Action action{Use<>(&resource)};
      const Status status = Executor::current().enqueue(lock, object(stream).share, action, {});
      if (status != Ok) std::ignore = std::get<Use<>>(action).release();
      return status;
    };
    return guarded(work, stream);
  }

  Status create_stream(std::size_t packet_bytes, StreamHandle& stream) noexcept override {
    return guarded([&](StreamsLock& lock) {
      if (const Status status = Executor::current().start(lock); status != Ok) return status;
      const auto made = std::make_shared<StreamObject>(kQueueBytes + kQueuedPackets * packet_bytes);
      made->share = made;
      stream = reinterpret_cast<StreamHandle>(made.get());
      return Ok;
    });
  }

  Status destroy_stream(StreamHandle stream) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      if (Capture* capture = capture_with(stream)) return spoil(*capture, RefusedUnderCapture);
      std::exchange(object(stream).share, nullptr);
      return Ok;
    };
    return guarded(work, stream);
  }

  Status synchronize_stream(StreamHandle stream, Timeout timeout) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    const auto work = [&](StreamsLock& lock) {
      if (Capture* capture = capture_with(stream)) return spoil(*capture, RefusedUnderCapture);
      return Executor::current().await(lock, tail_of(stream), timeout);
    };
    return guarded(work, stream);
  }

  Status synchronize(Timeout timeout) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    return guarded([&](StreamsLock& lock) { return Executor::current().await_all(lock, timeout); });
  }

  Status create_event(EventKind kind, EventHandle& event) noexcept override {
    event = reinterpret_cast<EventHandle>(new (std::nothrow) EventObject{kind});
    return event != nullptr ? Ok : OutOfMemory;
  }

  Status destroy_event(EventHandle event) noexcept override {
    if (event == nullptr) return InvalidHandle;
    delete &object(event);
    return Ok;
  }

  Status event_kind(EventHandle event, EventKind& kind) noexcept override {
    if (event == nullptr) return InvalidHandle;
    kind = object(event).kind;
    return Ok;
  }

  Status record(StreamHandle stream, EventHandle event) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      auto& [kind, mark] = object(event);
      if (Capture* capture = capture_with(stream)) {
        if (capture->invalidated) return CaptureInvalidated;
        if (kind != EventKind::Ordering) return spoil(*capture, WrongEventKind);
        capture->record(object(stream), mark);
      } else {
        mark.capture = kNoCapture;
        mark.point = tail_of(stream);
      }
      return Ok;
    };
    return guarded(work, stream, event);
  }

  Status wait(StreamHandle stream, EventHandle event) noexcept override {
    const auto work = [&](StreamsLock& lock) {
      const auto& [kind, mark] = object(event);
      if (kind != EventKind::Ordering) return WrongEventKind;
      if (mark.point.queue == nullptr) return Ok;
      if (mark.capture != kNoCapture || capture_with(stream) != nullptr) {
        return wait_under_capture(stream, mark);
      }
      if (mark.point.reached()) return Ok;
      if (mark.point.queue->lost_in_fork()) return LostInFork;
      Command::Action action{mark.point};
      return Executor::current().enqueue(lock, object(stream).share, action, {});
    };
    return guarded(work, stream, event);
  }

  Status query(EventHandle event) noexcept override { return synchronize_event(event, {}); }

  Status synchronize_event(EventHandle event, Timeout timeout) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    const auto work = [&](StreamsLock& lock) {
      const Capture::Mark& mark = object(event).mark;
      if (mark.capture == kNoCapture)
        return Executor::current().await(lock, Point(mark.point), timeout);
      Capture* capture = capture_named(mark.capture);
      return capture != nullptr ? spoil(*capture, RefusedUnderCapture) : EventOfOtherCapture;
    };
    return guarded(work, event);
  }

  Status begin_capture(StreamHandle stream) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      if (Capture* capture = capture_with(stream)) return spoil(*capture, RefusedUnderCapture);
      captures_.emplace_back(object(stream));
      ++captures_of_this_thread();
      return Ok;
    };
    return guarded(work, stream);
  }

  Status end_capture(StreamHandle stream, GraphHandle& graph) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      Capture* capture = capture_with(stream);
      if (capture == nullptr || !capture->began_on(object(stream)) ||
          !capture->began_on_this_thread()) {
        return CaptureUnmatched;
      }
      Status status = capture->joined() ? Ok : CaptureUnjoined;
      if (capture->invalidated) status = CaptureInvalidated;
      std::shared_ptr<Recorded> recorded = capture->take_graph();
      captures_.remove_if([&](const Capture& other) { return &other == capture; });
      --captures_of_this_thread();
      if (status != Ok) return status;
      auto handle = std::make_unique<std::shared_ptr<Recorded>>(std::move(recorded));
      graph = reinterpret_cast<GraphHandle>(handle.release());
      return status;
    };
    return guarded(work, stream);
  }

  Status capture_of(StreamHandle stream, CaptureId& capture) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      const Capture* found = capture_with(stream);
      capture = found != nullptr ? found->id() : kNoCapture;
      return Ok;
    };
    return guarded(work, stream);
  }

  Status replay(StreamHandle stream, GraphHandle graph) noexcept override {
    const auto work = [&](StreamsLock& lock) {
      if (Capture* capture = capture_with(stream)) return spoil(*capture, RefusedUnderCapture);
      const Queue* replayer = object(graph)->lanes.front().replayer;
      if (replayer != nullptr && replayer->lost_in_fork()) return LostInFork;
      Command::Action action{Command::Replay{object(graph)}};
      return Executor::current().enqueue(lock, object(stream).share, action, {});
    };
    return guarded(work, stream, graph);
  }

  Status destroy_graph(GraphHandle graph) noexcept override {
    if (graph == nullptr) return InvalidHandle;
    delete &object(graph);
    return Ok;
  }

  Status load(std::string_view image, ModuleHandle& module) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    return guarded([&](StreamsLock& /*lock*/) {
      module = reinterpret_cast<ModuleHandle>(std::make_unique<Module>(image).release());
      return Ok;
    });
  }

  Status unload(ModuleHandle module) noexcept override {
    if (refused_here()) return RefusedUnderCapture;
    delete reinterpret_cast<Module*>(module);
    return Ok;
  }

  Status find(ModuleHandle module, std::string_view symbol,
              FunctionHandle& function) noexcept override {
    const auto work = [&](StreamsLock& /*lock*/) {
      function = handle_of(reinterpret_cast<Module*>(module)->function<HostFunction>(symbol));
      return Ok;
    };
    return guarded(work, module);
  }

 private:
  static Point tail_of(StreamHandle stream) {
    return {object(stream).share, object(stream).pushed()};
  }

  template <class Matches>
  Capture* find_capture(Matches matches) {
    const auto found = std::find_if(captures_.begin(), captures_.end(), matches);
    return found != captures_.end() ? &*found : nullptr;
  }
  Capture* capture_with(StreamHandle stream) {
    return find_capture([&](const Capture& capture) { return capture.has(object(stream)); });
  }
  Capture* capture_named(CaptureId id) {
    return find_capture([&](const Capture& capture) { return capture.id() == id; });
  }

  /// For a call that a capturing thread may not make. It spoils that thread's captures.
  bool refused_here() {
    if (!this_thread_captures()) return false;
    const StreamsLock lock = lock_streams();
    for (Capture& capture : captures_) capture.invalidated |= capture.began_on_this_thread();
    return true;
  }

  Status enqueue(StreamHandle stream, Command::Action action, const Packet& packet = {}) noexcept {
    const auto work = [&](StreamsLock& lock) {
      Capture* capture = capture_with(stream);
      if (capture == nullptr) {
        return Executor::current().enqueue(lock, object(stream).share, action, packet);
      }
      if (capture->invalidated) return CaptureInvalidated;
      capture->add(object(stream), std::move(action), packet);
      return Ok;
    };
    return guarded(work, stream);
  }

  /// The stream is capturing, or the event was recorded in a capture, or both.
  Status wait_under_capture(StreamHandle stream, const Capture::Mark& mark) {
    Capture* own = capture_with(stream);
    Capture* events = capture_named(mark.capture);
    if (own != nullptr && own != events) {
      return spoil(*own, mark.capture == kNoCapture ? EventOutsideCapture : EventOfOtherCapture);
    }
    if (events == nullptr) return EventOfOtherCapture;
    if (events->invalidated) return CaptureInvalidated;
    events->wait(object(stream), mark);
    return Ok;
  }

  std::list<Capture> captures_;
};

// Never destroyed, since its threads may still be running while the process exits.
Device& instance = *new CpuDevice;

}  // namespace

Device& device() {
  return instance;
}

void queue_without_waiting(StreamHandle stream, FunctionRef<void()> work) {
  const auto end = [](Queue* /*queue*/) { overflowing = nullptr; };
  const std::unique_ptr<Queue, decltype(end)> until_return(overflowing = &object(stream));
  work();
}

bool await_room(StreamHandle stream, Timeout timeout) {
  const auto work = [&](StreamsLock& lock) {
    return Executor::current().await(lock, {object(stream).share, object(stream).room_at}, timeout);
  };
  // Any other failure comes again from the call that queues.
  return guarded(work, stream) != NotReady;
}

}  // namespace lanewise::runtime::cpu
