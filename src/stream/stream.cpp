#include "stream/stream.hpp"

#include "backends/counters.hpp"
#include "backends/fault_order.hpp"
#include "backends/places.hpp"
#include "base/error.hpp"
#include "base/float_environment.hpp"
#include "call/bound_call.hpp"
#include "call/launch.hpp"
#include "stream/report.hpp"

namespace lanewise::stream {
namespace {

using runtime::check;

struct HostCall final : runtime::Resource {
  std::function<void()> function;
  std::shared_ptr<Fallible> failures;
  /// 1 on a device's thread, which may no more call the driver than one that captures.
  int restricts = 0;
  /// The caller's. The thread's own is that of whoever started it.
  FloatEnvironment environment = current_float_environment();

  static void run(void* erased) noexcept {
    const auto& call = *static_cast<HostCall*>(erased);
    const BorrowedFloatEnvironment as_caller(call.environment);
    call::this_thread.runs_host_function = true;
    runtime::captures_of_this_thread() += call.restricts;
    try {
      call.function();
    } catch (...) {
      call.failures->fail(std::current_exception());
    }
    runtime::captures_of_this_thread() -= call.restricts;
    call::this_thread.runs_host_function = false;
  }
};

/// A call with all that it borrowed made its own.
struct QueuedKernel {
  std::shared_ptr<const call::CachedPlan> plan;
  std::vector<char*> data;
  std::vector<std::uint64_t> uniforms;
  bool in_place;
  std::shared_ptr<const void> arrays;
  std::function<void()> check_writes;
  std::shared_ptr<char> scratch;

  void operator()() const {
    const backends::Faults faults =
        call::launch(*plan, {data.data(), uniforms.data(), in_place}, {}, scratch.get());
    check(backends::first_error(faults, plan->program->lowered.kernel, *plan->program->rules),
          "a queued kernel");
    if (check_writes) check_writes();
  }
};

/// Returns false for NotReady.
bool finished(Status status, std::string_view action) {
  if (status != Status::NotReady) check(status, action);
  return status == Status::Ok;
}

}  // namespace

Stream::Stream(const backends::OpenDevice& opened)
    : place_(opened.place),
      backend_(opened.backend),
      device_(opened.device),
      stream_(runtime::make_stream(device_)),
      followed_(backend_.traits.queues_launches ? runtime::make_event(device_) : runtime::Event()) {
}

std::shared_ptr<Fallible> Stream::new_failures() const {
  if (!backend_.traits.queues_launches) return std::make_shared<Fallible>();
  return std::make_shared<Report>(device_);
}

void Stream::check_place(Place place, std::string_view what) const {
  if (place == place_) return;
  refuse(ErrorKind::Value, "{} is on {}, but the stream is on {}; use a stream of the same device",
         what, place, place_);
}

void Stream::follow_framework() {
  constexpr std::string_view kAction = "following the framework's stream";
  if (!backend_.traits.queues_launches || capture()) return;
  StreamHandle theirs = backends::framework_stream(place_).value_or(device_.default_stream());
  if (capture_of(device_, theirs) != runtime::kNoCapture)
    check(Status::RefusedUnderCapture, "using a stream that the framework's capture would miss");
  check(device_.record(theirs, followed_.get()), kAction);
  check(device_.wait(handle(), followed_.get()), kAction);
}

void Stream::launch(const call::BoundCall& bound, std::shared_ptr<const void> arrays) {
  const std::lock_guard lock(queuing);
  const auto notes = capture();
  const std::shared_ptr<Fallible>& failures = notes ? notes->failures : failures_;
  using Kept = std::array<std::shared_ptr<const void>, 2>;
  runtime::Use<> kept = runtime::use_of(std::make_shared<Kept>(Kept{std::move(arrays), failures}));
  follow_framework();
  call::launch(bound.cached(), bound.arguments(), {.stream = handle(), .report = failures->word()});
  runtime::retain(device_, handle(), std::move(kept));
  watch(failures);
}

void Stream::accept(const call::BoundCall& bound, call::Frontend& frontend) {
  check_place(bound.cached().place, "the call");
  if (!bound.cached().has_elements()) {
    if (const auto notes = capture()) notes->has_work = true;
    return;
  }
  if (backend_.traits.queues_launches) {
    std::shared_ptr<const void> arrays = frontend.hold();
    frontend.blocking([&] { launch(bound, std::move(arrays)); });
    return backends::counters.launches.add();
  }
  const std::size_t scratch_bytes = bound.cached().scratch_bytes;
  std::function<void()> kernel = QueuedKernel{
      bound.share_plan(),
      {bound.data().begin(), bound.data().end()},
      {bound.uniforms().begin(), bound.uniforms().end()},
      bound.aliasing().in_place,
      frontend.hold(),
      frontend.check_of_writes(),
      scratch_bytes != 0 ? backend_.allocate(place_, scratch_bytes) : nullptr,
  };
  frontend.blocking([&] { call(std::move(kernel)); });
  backends::counters.launches.add();
}

void Stream::call(std::function<void()> function) {
  call::check_may_queue("queuing work");
  const std::lock_guard lock(queuing);
  const auto notes = capture();
  const std::shared_ptr<Fallible>& failures = notes ? notes->failures : failures_;
  runtime::Use<HostCall> queued(new HostCall);
  queued->function = std::move(function);
  queued->failures = failures;
  queued->restricts = backend_.traits.has_free_host_functions ? 0 : 1;
  check(device_.call(handle(), HostCall::run, queued.get()), "queuing work");
  runtime::retain(device_, handle(), std::move(queued));
  watch(failures);
}

void Stream::record(Event& event) {
  call::check_may_queue("recording an event");
  check_place(event.place_, "the event");
  const auto notes = capture();
  // A device's full stream waits for its host functions, which take this lock.
  std::unique_lock lock(mutex(Lock::Launches), std::defer_lock);
  if (!backend_.traits.queues_launches) lock.lock();
  check(device_.record(handle(), event.event_.get()), "recording an event");
  if (!lock) lock.lock();
  event.latest_ = {true, notes != nullptr, weak_from_this(), notes};
}

void Stream::wait(const Event& event) {
  constexpr const char* kAction = "waiting on an event";
  call::check_may_queue(kAction);
  if (event.place_.target != place_.target) check_place(event.place_, "the event");
  const Event::Record latest = event.latest();
  const auto own = capture();
  const auto events = latest.capture.lock();
  if (latest.captured && (!events || !events->active || (own && own != events))) {
    check(Status::EventOfOtherCapture, kAction);
  }
  if (own && latest.recorded && !latest.captured) check(Status::EventOutsideCapture, kAction);
  check(device_.wait(handle(), event.event_.get()), kAction);
  if (events && !own) join(events);
}

bool Stream::synchronize(Timeout timeout) {
  constexpr const char* kAction = "waiting for a stream";
  if (timeout > Timeout::zero()) call::check_may_queue(kAction);
  if (runtime::this_thread_captures() || capture()) check(Status::RefusedUnderCapture, kAction);
  const Watchlist::Stamp queued = watchlist_.stamp();
  if (!finished(device_.synchronize_stream(handle(), timeout), kAction)) return false;
  watchlist_.check(queued);
  return true;
}

std::shared_ptr<CaptureNotes> Stream::capture() const {
  std::unique_lock lock(mutex(Lock::Launches));
  auto notes = capture_.lock();
  lock.unlock();
  return notes && notes->active ? notes : nullptr;
}

void Stream::join(const std::shared_ptr<CaptureNotes>& capture) {
  const std::lock_guard lock(mutex(Lock::Launches));
  capture->participants.push_back(shared_from_this());
  capture_ = capture;
}

void Stream::watch(const std::shared_ptr<Fallible>& work) {
  const auto notes = capture();
  if (!notes) return watchlist_.add(work);
  const std::lock_guard lock(mutex(Lock::Launches));
  notes->has_work = true;
  if (notes->fallible.empty() || notes->fallible.back() != work) notes->fallible.push_back(work);
}

Event::Record Event::latest() const {
  const std::lock_guard lock(mutex(Lock::Launches));
  return latest_;
}

bool Event::synchronize(Timeout timeout) const {
  constexpr const char* kAction = "waiting for an event";
  const Record record = latest();
  if (timeout > Timeout::zero()) call::check_may_queue(kAction);
  runtime::check_not_capturing(kAction);
  if (record.captured) {
    refuse(ErrorKind::Runtime, "{}: it was recorded in a capture, which runs nothing", kAction);
  }
  if (!finished(device_.synchronize_event(event_.get(), timeout), kAction)) return false;
  if (const auto stream = record.stream.lock()) stream->raise_known();
  return true;
}

}  // namespace lanewise::stream
