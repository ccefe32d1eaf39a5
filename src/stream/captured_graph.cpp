#include "stream/captured_graph.hpp"

#include "base/error.hpp"
#include "base/sorted_set.hpp"

namespace lanewise::stream {
namespace {

using runtime::check;

class RunOrdersLock {
 public:
  explicit RunOrdersLock(std::span<const std::shared_ptr<RunOrder>> all) : RunOrdersLock() {
    for (const auto& order : all) {
      order->mutex.lock();
      held_ = all.first(held_.size() + 1);
    }
  }
  RunOrdersLock(const RunOrdersLock&) = delete;
  RunOrdersLock& operator=(const RunOrdersLock&) = delete;
  ~RunOrdersLock() {
    for (const auto& order : held_) order->mutex.unlock();
  }

 private:
  /// Once this has run, the destructor does too, should a lock throw.
  RunOrdersLock() = default;

  std::span<const std::shared_ptr<RunOrder>> held_;
};

}  // namespace

void CapturedGraph::begin() {
  call::check_may_queue("a capture");
  const std::lock_guard lock(mutex_);
  if (state_ != State::New) refuse(ErrorKind::Runtime, "capture: a graph is captured only once");
  const std::lock_guard queuing(stream_->queuing);
  if (stream_->capture()) refuse(ErrorKind::Runtime, "capture: the stream is capturing already");
  notes_ = std::make_shared<CaptureNotes>();
  notes_->failures = stream_->new_failures();
  check(stream_->device().begin_capture(stream_->handle()), "capture");
  stream_->join(notes_);
  thread_ = std::this_thread::get_id();
  forks_ = fork_depth();
  state_ = State::Capturing;
}

Status CapturedGraph::finish(Captured& captured) {
  {
    const std::lock_guard lock(mutex_);
    if (state_ != State::Capturing || thread_ != std::this_thread::get_id() ||
        forks_ != fork_depth()) {
      return Status::CaptureUnmatched;
    }
    state_ = State::Failed;
  }
  const std::lock_guard queuing(stream_->queuing);
  runtime::GraphHandle graph = nullptr;
  const Status status = stream_->device().end_capture(stream_->handle(), graph);
  const std::shared_ptr<CaptureNotes> notes = std::move(notes_);
  notes->active = false;
  captured.graph = {stream_->device(), graph};
  const std::lock_guard lock(mutex(Lock::Launches));
  captured.checks = std::move(notes->checks);
  captured.fallible = sorted_set(std::move(notes->fallible));
  captured.run_orders = sorted_set(std::move(notes->run_orders));
  return status;
}

void CapturedGraph::end() {
  const std::shared_ptr<const CaptureNotes> notes = stream_->capture();
  auto captured = runtime::make_retiring<Captured>();
  check(finish(*captured), "capture");
  if (!notes->has_work) {
    refuse(ErrorKind::Runtime,
           "capture: no work was captured, so a replay would do nothing. Only kernels, programs "
           "and host functions on the capturing stream are captured");
  }
  const std::lock_guard lock(mutex_);
  captured_ = std::move(captured);
  state_ = State::Captured;
}

void CapturedGraph::abandon() noexcept {
  Captured discarded;
  std::ignore = finish(discarded);
}

std::shared_ptr<const CapturedGraph::Captured> CapturedGraph::captured() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::Captured) return captured_;
  refuse(ErrorKind::Runtime, "replay: {}",
         state_ == State::Closed   ? "the graph is closed"
         : state_ == State::Failed ? "the graph's capture failed"
                                   : "the graph's capture has not ended");
}

void CapturedGraph::replay(Stream* stream) {
  call::check_may_queue("a replay");
  if (stream == nullptr) stream = stream_.get();
  stream->check_place(stream_->place(), "replay: the graph");
  const std::shared_ptr<const Captured> graph = captured();
  if (stream->capture()) check(Status::RefusedUnderCapture, "replay");
  for (const auto& may_replay : graph->checks) may_replay();
  if (stream->backend().traits.queues_launches) {
    const std::lock_guard queuing(stream->queuing);
    stream->follow_framework();
  }
  {
    const RunOrdersLock lock(graph->run_orders);
    for (const auto& order : graph->run_orders) {
      EventHandle earlier = order->earlier(stream->handle(), true);
      if (earlier != nullptr) check(stream->device().wait(stream->handle(), earlier), "replay");
    }
    check(stream->device().replay(stream->handle(), graph->graph.get()), "replay");
    for (const auto& order : graph->run_orders) order->end(stream->handle(), true);
  }
  for (const auto& work : graph->fallible) stream->watch(work);
}

void CapturedGraph::close() {
  std::shared_ptr<const Captured> last;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (state_ == State::Capturing) check(Status::RefusedUnderCapture, "closing a graph");
  last = std::move(captured_);
  state_ = State::Closed;
}

}  // namespace lanewise::stream
