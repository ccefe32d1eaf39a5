#pragma once

#include <mutex>
#include <optional>

#include "base/fork.hpp"
#include "binder/callable.hpp"
#include "lanewise/capacity.hpp"

namespace lanewise::binder {

struct Handles {
  StreamHandle control = nullptr;
  StreamHandle compute = nullptr;
  Events events{};
  /// Takes the place of `events.serial_tail` in a capture, which so leaves that one as it was.
  EventHandle captured_tail = nullptr;
};

struct ContextOptions {
  /// For each callable whose blueprint names no others.
  Entries entries{};
  Capacity capacity{};
  /// The longest that the scheduler or a worker waits without progress, and that a close waits.
  std::chrono::nanoseconds deadline = std::chrono::seconds(30);
  /// The caller's own, to use in place of new ones. They must outlive the context, carry no other
  /// work, and take packets of `capacity.argument_bytes`, which then cannot grow.
  std::optional<Handles> handles{};
};

struct Submitted : Result {
  /// The caller was capturing, so nothing runs until a replay.
  bool captured = false;
};

/// What keeps a callable alive while an eager run of it is queued.
enum class Keeper : std::uint8_t {
  /// The caller's stream, at the cost of an event.
  Stream,
  /// The callable's owner, which uses `follow_eager_runs` before it lets go.
  Owner,
};

/// The binder's owner: the streams, the events and the slots that callables share. Any threads may
/// call at once.
class Context final : public Owner {
 public:
  Context(runtime::Device& device, const ContextOptions& options);

  runtime::Device& device() const { return device_; }
  Phase phase() const { return phase_; }

  /// If it throws, the context is as it was. The callable is ready when this returns.
  std::shared_ptr<Callable> prepare(const Blueprint& blueprint);
  /// Ends the collecting phase.
  void freeze();

  /// The entry point above the binder. It asks whether `caller` is capturing, freezes, submits, and
  /// has whatever was enqueued keep a use of `held`, which must own the callable. `after` is as
  /// in a Request. It and `keeper` are for a caller that is not capturing.
  Submitted submit(const Callable& callable, StreamHandle caller, std::span<std::byte> packet,
                   runtime::Resource& held, Trace* trace = nullptr, EventHandle after = nullptr,
                   Keeper keeper = Keeper::Stream);
  /// Calls `run` on this thread in place of a submit, if the context is open and has no run queued,
  /// no capture open and no other thread inside. It then freezes, and holds off submits and `close`
  /// until `run` returns. It never waits, and returns whether it called `run`. The thread must not
  /// be capturing.
  bool run_if_idle(FunctionRef<void()> run);
  /// Has `stream`, which is not capturing, wait for every eager run that was submitted so far.
  Status follow_eager_runs(StreamHandle stream);

  /// Waits for the context's streams, and destroys them and its events. If it throws, it can be
  /// called again. Graphs need none of these, and keep the memory that they do need.
  void close();

  /// The request's callable is a Callable.
  Status acquire(const Request& request, Lease& lease) noexcept override;
  void finish(const Request& request, Outcome outcome) noexcept override;

 private:
  void make_handles();
  void check_handles() const;
  void add_slots(std::size_t count);
  std::shared_ptr<protocol::Slot> find_room(std::size_t argument_bytes);
  Status check_open() const noexcept;
  Status check_request(const Request& request) const noexcept;
  Status check_captures(StreamHandle caller, runtime::CaptureId capture) noexcept;
  Result enqueue(Request request, runtime::CaptureId capture, Trace* trace);

  runtime::Device& device_;
  const Entries entries_;
  const std::chrono::nanoseconds deadline_;
  const std::uint64_t generation_;

  /// Held from the question of capture to the end of the submit, and taken before `lease_`.
  LongMutex entry_;
  /// The latest submit that was captured, which `entry_` guards.
  runtime::CaptureId last_capture_ = runtime::kNoCapture;
  StreamHandle last_captured_caller_ = nullptr;
  /// Guards all that follows.
  std::mutex lease_;
  std::atomic<Phase> phase_ = Phase::Collecting;
  Capacity capacity_;
  std::vector<std::shared_ptr<protocol::Slot>> slots_;
  Handles handles_;
  std::atomic<StreamHandle> previous_caller_ = nullptr;
  /// A submit has put the control and compute streams in a capture, which may not have ended.
  std::atomic<bool> may_be_captured_ = false;
  protocol::WorkerArguments worker_arguments_{};

  /// Never joins a capture.
  runtime::Stream upload_;
  /// Unset if the handles are the caller's.
  runtime::Stream control_;
  runtime::Stream compute_;
  std::vector<runtime::Event> events_;
};

}  // namespace lanewise::binder
