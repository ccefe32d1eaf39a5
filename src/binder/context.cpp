#include "binder/context.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "binder/preflight.hpp"
#include "binder/signals.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::binder {
namespace {

using runtime::check;
using runtime::check_not_capturing;

std::uint64_t next_generation() {
  static constinit std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void check_limit(const char* what, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  refuse(ErrorKind::Value, "a context's {} would be {}; expected {} to {}", what, value, least,
         most);
}

}  // namespace

Context::Context(runtime::Device& device, const ContextOptions& options)
    : device_(device),
      entries_(options.entries),
      deadline_(options.deadline),
      generation_(next_generation()),
      capacity_(options.capacity) {
  check_not_capturing("making a context");
  check_limit("programs", capacity_.programs, 1, kMaxPrograms);
  check_limit("argument_bytes", capacity_.argument_bytes, 0, kMaxArgumentBytes);
  if (deadline_.count() <= 0) refuse(ErrorKind::Value, "a context's deadline must be positive");
  handles_ = options.handles.value_or(Handles{});
  if (!options.handles) make_handles();
  check_handles();
  upload_ = runtime::make_stream(device);
  add_slots(capacity_.programs);
}

void Context::make_handles() {
  control_ = runtime::make_stream(device_, kArgumentsOffset + capacity_.argument_bytes);
  compute_ = runtime::make_stream(device_);
  const auto event = [&] { return events_.emplace_back(runtime::make_event(device_)).get(); };
  handles_ = {
      control_.get(), compute_.get(), {event(), event(), event(), event(), event()}, event()};
}

void Context::check_handles() const {
  constexpr std::string_view kAction = "making a context";
  if (handles_.control == nullptr || handles_.compute == nullptr)
    check(Status::NullStream, kAction);
  if (handles_.control == handles_.compute) check(Status::EqualStreams, kAction);
  const Events& five = handles_.events;
  const std::array events{five.prepare_tail, five.start,       five.control_done,
                          five.compute_done, five.serial_tail, handles_.captured_tail};
  check(check_events(events), kAction);
  for (EventHandle event : events) {
    runtime::EventKind kind{};
    check(device_.event_kind(event, kind), kAction);
    if (kind != runtime::EventKind::Ordering) check(Status::WrongEventKind, kAction);
  }
}

void Context::add_slots(std::size_t count) {
  const auto block = runtime::make_retiring<runtime::Memory>(
      runtime::allocate(device_, count * sizeof(protocol::Slot), runtime::MemoryKind::Shared));
  for (protocol::Slot& slot : std::span(static_cast<protocol::Slot*>(block->get()), count)) {
    slots_.emplace_back(block, &slot);
  }
}

std::shared_ptr<protocol::Slot> Context::find_room(std::size_t argument_bytes) {
  const bool grows = phase_ == Phase::Collecting;
  const auto exceeded = [](const char* what, std::size_t needed, std::size_t frozen) {
    refuse(ErrorKind::Runtime, "prepare: {}: it needs {} of {}, and is frozen at {}",
           describe(Status::CapacityExceeded), what, needed, frozen);
  };
  if (argument_bytes > capacity_.argument_bytes) {
    if (!grows || control_.get() == nullptr) {
      exceeded("argument_bytes", argument_bytes, capacity_.argument_bytes);
    }
    check_limit("argument_bytes", argument_bytes, 0, kMaxArgumentBytes);
    control_ = runtime::make_stream(device_, kArgumentsOffset + argument_bytes);
    handles_.control = control_.get();
    capacity_.argument_bytes = argument_bytes;
  }
  for (const auto& slot : slots_) {
    if (protocol::load(slot->generation) == 0) return slot;
  }
  const std::size_t count = slots_.size();
  if (!grows) exceeded("programs", count + 1, count);
  check_limit("programs", count + 1, 1, kMaxPrograms);
  add_slots(std::min(count, kMaxPrograms - count));
  return slots_[count];
}

std::shared_ptr<Callable> Context::prepare(const Blueprint& blueprint) {
  check_not_capturing("prepare");
  const std::lock_guard entry(entry_);
  const std::lock_guard lease(lease_);
  check(check_open(), "prepare");
  const auto slot = find_room(blueprint.argument_bytes);
  const Entries entries = blueprint.entries.value_or(entries_);
  const protocol::Header header{
      .abi_version = protocol::kAbiVersion,
      // A placeholder must point inside its packet, even if there are no arguments.
      .bytes = static_cast<std::uint32_t>(kArgumentsOffset +
                                          std::max<std::size_t>(blueprint.argument_bytes, 1)),
      .context = generation_,
      .generation = next_generation(),
      .shared = {slot.get(), static_cast<std::uint64_t>(deadline_.count())},
      .arrivals = entries.arrivals,
      .arguments = nullptr,
  };
  auto callable = runtime::make_retiring<Callable>(device_, slot, header, entries, blueprint);

  // PrepareTail is consumed here, since a captured launch could not wait on it.
  check(callable->upload(upload_.get()), "prepare");
  EventHandle tail = handles_.events.prepare_tail;
  Status status = device_.record(upload_.get(), tail);
  if (status == Status::Ok) status = device_.synchronize_event(tail, deadline_);
  if (status != Status::Ok) {
    runtime::retain(device_, upload_.get(), runtime::use_of(callable));  // The copy may be running.
    check(status, "prepare");
  }
  callable->install(blueprint);
  return callable;
}

void Context::freeze() {
  if (phase_ != Phase::Collecting) return;
  const std::lock_guard lease(lease_);
  if (phase_ == Phase::Collecting) phase_ = Phase::Ready;
}

Status Context::check_captures(StreamHandle caller, runtime::CaptureId capture) noexcept {
  // Streams that the caller gave may have joined any capture.
  if (may_be_captured_ || control_.get() == nullptr) {
    for (StreamHandle stream : {handles_.control, handles_.compute}) {
      runtime::CaptureId ours = runtime::kNoCapture;
      if (const Status status = device_.capture_of(stream, ours); status != Status::Ok)
        return status;
      if (ours != runtime::kNoCapture && ours != capture) return Status::StreamsInOtherCapture;
    }
    may_be_captured_ = capture != runtime::kNoCapture;
  }
  // A change of caller takes a query, which would spoil a capture on some other stream.
  const bool queries =
      capture == runtime::kNoCapture && previous_caller_ != nullptr && previous_caller_ != caller;
  return queries && runtime::this_thread_captures() ? Status::RefusedUnderCapture : Status::Ok;
}

Result Context::enqueue(Request request, runtime::CaptureId capture, Trace* trace) {
  request.capturing = capture != runtime::kNoCapture;
  if (request.capturing) {
    const bool other_branch = capture == last_capture_ && request.caller != last_captured_caller_;
    request.after = other_branch ? handles_.captured_tail : nullptr;
  }
  const bool was_collecting = phase_ == Phase::Collecting;
  freeze();
  const Result result = binder::submit(*this, request, trace);
  if (result.outcome == Outcome::Rejected) {
    if (was_collecting) phase_ = Phase::Collecting;
  } else if (request.capturing) {
    last_capture_ = capture;
    last_captured_caller_ = request.caller;
  }
  return result;
}

Submitted Context::submit(const Callable& callable, StreamHandle caller,
                          std::span<std::byte> packet, runtime::Resource& held, Trace* trace,
                          EventHandle after, Keeper keeper) {
  const std::lock_guard entry(entry_);
  // If the driver refuses, nothing will tell when the run is over, so the use is never ended.
  const auto hold_on = [&](StreamHandle stream) {
    if (held.share()) std::ignore = device_.retain(stream, held);
  };
  Submitted result;
  // The streams of a context that is not open may be gone.
  Status refusal = check_open();
  const auto run = [&](runtime::CaptureId capture) {
    refusal = check_captures(caller, capture);
    if (refusal != Status::Ok) return;
    result = {enqueue({caller, false, &callable, {packet, kPlaceholders}, after}, capture, trace),
              capture != runtime::kNoCapture};
    if (!result.error && (result.captured || keeper == Keeper::Stream)) hold_on(caller);
  };
  if (refusal == Status::Ok) {
    const Status asked = caller != nullptr ? device_.submitting(caller, run) : Status::NullStream;
    if (asked != Status::Ok) refusal = asked;
  }
  if (refusal != Status::Ok) {
    const auto now = std::chrono::steady_clock::now();
    if (trace != nullptr) *trace = {{{{Step::Acquire, refusal, false, now, now}}}, 1};
    return {{Outcome::Rejected, {refusal, Step::Acquire}}};
  }
  // After a partial submission, the caller's stream may not have been joined to the other two.
  if (result.outcome == Outcome::Partial) {
    for (StreamHandle stream : {caller, handles_.control, handles_.compute}) hold_on(stream);
  }
  return result;
}

bool Context::run_if_idle(FunctionRef<void()> run) {
  const std::unique_lock entry(entry_, std::try_to_lock);
  if (!entry || check_open() != Status::Ok ||
      check_captures(nullptr, runtime::kNoCapture) != Status::Ok)
    return false;
  if (previous_caller_ != nullptr) {
    if (device_.query(handles_.events.serial_tail) != Status::Ok) return false;
    previous_caller_ = nullptr;
  }
  freeze();
  run();
  return true;
}

Status Context::follow_eager_runs(StreamHandle stream) {
  const std::lock_guard entry(entry_);
  // A close drops the event only after it has waited for those runs.
  EventHandle tail = handles_.events.serial_tail;
  return tail != nullptr ? device_.wait(stream, tail) : Status::Ok;
}

void Context::close() {
  constexpr std::string_view kAction = "closing a context";
  const std::lock_guard entry(entry_);
  const std::lock_guard lease(lease_);
  if (phase_ == Phase::Closed) return;
  check_not_capturing(kAction);
  for (StreamHandle stream : {handles_.control, handles_.compute}) {
    if (stream != nullptr && runtime::capture_of(device_, stream) != runtime::kNoCapture) {
      check(Status::StreamsInOtherCapture, kAction);
    }
  }
  phase_ = Phase::Closing;
  for (StreamHandle stream : {handles_.control, handles_.compute, upload_.get()}) {
    if (stream != nullptr) check(device_.synchronize_stream(stream, deadline_), kAction);
  }
  handles_ = {};
  for (runtime::Stream* stream : {&control_, &compute_, &upload_}) check(stream->close(), kAction);
  for (runtime::Event& event : events_) check(event.close(), kAction);
  slots_.clear();
  phase_ = Phase::Closed;
}

Status Context::check_open() const noexcept {
  switch (phase_) {
    case Phase::Collecting:
    case Phase::Ready: return Status::Ok;
    case Phase::Poisoned: return Status::Poisoned;
    default: return Status::ContextClosed;
  }
}

Status Context::check_request(const Request& request) const noexcept {
  if (const Status status = check_open(); status != Status::Ok) return status;
  if (phase_ != Phase::Ready) return Status::NotFrozen;
  const auto* callable = static_cast<const Callable*>(request.callable);
  if (callable == nullptr) return Status::InvalidHandle;
  const protocol::Header& prepared = callable->header_;
  if (&callable->device_ != &device_) return Status::WrongDevice;
  if (prepared.context != generation_) return Status::StaleContext;

  const std::span<const std::byte> packet = request.packet.bytes;
  protocol::Header given{};
  if (packet.size() < sizeof given) return Status::BadPacket;
  if (packet.size() > kArgumentsOffset + std::max<std::size_t>(capacity_.argument_bytes, 1)) {
    return Status::CapacityExceeded;
  }
  std::memcpy(&given, packet.data(), sizeof given);
  if (given.abi_version != prepared.abi_version || given.bytes != prepared.bytes) {
    return Status::WrongAbi;
  }
  if (given.context != generation_) return Status::StaleContext;
  if (given.generation != protocol::load(callable->slot_->generation)) return Status::StaleProgram;
  const bool bound = given.shared.slot == prepared.shared.slot &&
                     given.shared.deadline_nanoseconds == prepared.shared.deadline_nanoseconds &&
                     given.arrivals == prepared.arrivals;
  return bound ? Status::Ok : Status::WrongBindings;
}

Status Context::acquire(const Request& request, Lease& lease) noexcept {
  std::unique_lock lock(lease_);
  if (const Status status = check_request(request); status != Status::Ok) return status;
  const auto& callable = *static_cast<const Callable*>(request.callable);
  worker_arguments_ = callable.header_.shared;
  lease = {
      .driver = &device_,
      .kind = callable.entries_.kind,
      .control = handles_.control,
      .compute = handles_.compute,
      .events = handles_.events,
      .previous_caller = previous_caller_,
      .scheduler = callable.entries_.scheduler,
      .workers = callable.entries_.workers,
      .worker_arguments = std::as_writable_bytes(std::span(&worker_arguments_, 1)),
      .packet_bytes = callable.header_.bytes,
      .placeholders = kPlaceholders,
      .clear = callable.clear_,
      .cancel = callable.cancel_,
  };
  if (request.capturing) lease.events.serial_tail = handles_.captured_tail;
  lock.release();
  return Status::Ok;
}

void Context::finish(const Request& request, Outcome outcome) noexcept {
  const std::lock_guard lock(lease_, std::adopt_lock);
  if (outcome == Outcome::Partial) phase_ = Phase::Poisoned;
  if (outcome != Outcome::Rejected && request.capturing) may_be_captured_ = true;
  if (outcome == Outcome::Submitted && !request.capturing) previous_caller_ = request.caller;
}

}  // namespace lanewise::binder
