#include <bitset>

#include "binder/preflight.hpp"

namespace lanewise::binder {
namespace {

using enum Step;

// Workers go first: their first launch loads code, which a spinning scheduler would delay, and
// they can be cancelled only while no scheduler has been submitted.
constexpr std::array kHandshake{
    Clear,           RecordStart,       ComputeWaits,
    LaunchWorkers,   RecordComputeDone, ControlWaits,
    LaunchScheduler, RecordControlDone, JoinControl,
    JoinCompute,     RecordSerialTail,
};
constexpr std::array kOrdered{
    Clear,           RecordStart,       ControlWaits,
    LaunchScheduler, RecordControlDone, ComputeWaits,
    LaunchWorkers,   RecordComputeDone, JoinControl,
    JoinCompute,     RecordSerialTail,
};

class Submission {
 public:
  Submission(Owner& owner, const Request& request, Trace* trace)
      : owner_(owner), request_(request), trace_(trace) {}

  Result run() && {
    if (!attempt(Acquire)) return result_;
    if (attempt(Preflight) && (!changes_caller() || attempt(QuerySerialTail))) enqueue();
    owner_.finish(request_, result_.outcome);
    return result_;
  }

 private:
  /// A capture runs nothing, so it need not wait for anything, and may not ask.
  bool changes_caller() const {
    return !request_.capturing && lease_.previous_caller != nullptr &&
           lease_.previous_caller != request_.caller;
  }

  void enqueue() {
    if (request_.after != nullptr && !attempt(WaitEarlier)) return;
    for (const Step step : lease_.kind == Kind::Handshake ? kHandshake : kOrdered) {
      if (!attempt(step)) return compensate();
    }
  }

  void compensate() {
    // The cancel follows the clear on its stream, and precedes the joins that wait for it to act.
    if (lease_.kind == Kind::Handshake && done(LaunchWorkers) && !done(LaunchScheduler)) {
      attempt(Cancel);
    }
    join(ControlWaits, RecordControlDone, JoinControl);
    join(ComputeWaits, RecordComputeDone, JoinCompute);
  }

  /// Without a record of this submit, the wait would be for an earlier one.
  void join(Step fork, Step record, Step wait) {
    if (done(fork) && (done(record) || attempt(record)) && !done(wait)) attempt(wait);
  }

  bool done(Step step) const { return done_[static_cast<std::size_t>(step)]; }

  bool attempt(Step step) {
    const Status status = trace_ != nullptr ? perform_traced(step) : perform(step);
    if (status == Status::Ok) {
      done_[static_cast<std::size_t>(step)] = true;
    } else if (!result_.error) {
      result_ = {done(WaitEarlier) || done(Clear) ? Outcome::Partial : Outcome::Rejected,
                 {status, step}};
    } else if (!result_.compensation) {
      result_.compensation = {status, step};
    }
    return status == Status::Ok;
  }

  Status perform_traced(Step step) {
    const auto begin = std::chrono::steady_clock::now();
    const Status status = perform(step);
    trace_->room[trace_->size++] = {step, status, static_cast<bool>(result_.error), begin,
                                    std::chrono::steady_clock::now()};
    return status;
  }

  Status perform(Step step) {
    if (step == Acquire) return owner_.acquire(request_, lease_);
    if (step == Preflight) return preflight(request_, lease_);
    Driver& driver = *lease_.driver;
    const Events& events = lease_.events;
    switch (step) {
      case QuerySerialTail: {
        const Status status = driver.query(events.serial_tail);
        return status == Status::NotReady ? Status::PreviousCallerBusy : status;
      }
      case WaitEarlier: return driver.wait(request_.caller, request_.after);
      case Clear: return driver.fill(request_.caller, lease_.clear, 0);
      case RecordStart: return driver.record(request_.caller, events.start);
      case ComputeWaits:
        return driver.wait(lease_.compute,
                           lease_.kind == Kind::Handshake ? events.start : events.control_done);
      case LaunchWorkers:
        return driver.launch(lease_.compute, lease_.workers, {lease_.worker_arguments});
      case RecordComputeDone: return driver.record(lease_.compute, events.compute_done);
      case ControlWaits: return driver.wait(lease_.control, events.start);
      case LaunchScheduler: return driver.launch(lease_.control, lease_.scheduler, request_.packet);
      case RecordControlDone: return driver.record(lease_.control, events.control_done);
      case JoinControl: return driver.wait(request_.caller, events.control_done);
      case JoinCompute: return driver.wait(request_.caller, events.compute_done);
      case RecordSerialTail: return driver.record(request_.caller, events.serial_tail);
      default: return driver.fill(request_.caller, lease_.cancel, 0xff);
    }
  }

  Owner& owner_;
  const Request& request_;
  Trace* trace_;
  Lease lease_;
  Result result_;
  std::bitset<static_cast<std::size_t>(Cancel) + 1> done_;
};

}  // namespace

Result submit(Owner& owner, const Request& request, Trace* trace) noexcept {
  if (trace != nullptr) trace->size = 0;
  return Submission(owner, request, trace).run();
}

}  // namespace lanewise::binder
