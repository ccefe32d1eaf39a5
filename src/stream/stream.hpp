#pragma once

#include <functional>

#include "backends/registry.hpp"
#include "call/sink.hpp"
#include "stream/failures.hpp"
#include "stream/run_order.hpp"

// The streams and events that users have. Each refuses what a driver would before it asks the
// driver, whose own refusal could spoil a capture. Make them with runtime::make_retiring.
namespace lanewise::stream {

using runtime::Timeout;

/// What Lanewise notes of a capture, beside the driver's own record.
struct CaptureNotes {
  std::atomic<bool> active = true;
  std::atomic<bool> has_work = false;

  /// For the host functions and the kernels that it captures.
  std::shared_ptr<Fallible> failures;

  // These are guarded by Lock::Launches.
  /// Kept until the capture ends.
  std::vector<std::shared_ptr<const void>> participants;
  std::vector<std::shared_ptr<Fallible>> fallible;
  std::vector<std::shared_ptr<RunOrder>> run_orders;
  /// Each throws if the graph can no longer be replayed.
  std::vector<std::function<void()>> checks;
};

class Event;

class Stream : public call::Sink, public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(const backends::OpenDevice& opened);

  Place place() const { return place_; }
  const backends::Backend& backend() const { return backend_; }

  runtime::Device& device() const { return device_; }
  StreamHandle handle() const { return stream_.get(); }

  void accept(const call::BoundCall& bound, call::Frontend& frontend) final;
  /// What `function` throws is thrown by the next `synchronize`.
  void call(std::function<void()> function);
  void record(Event& event);
  void wait(const Event& event);
  /// Returns whether the work that is queued now ended in time, and then throws its first error.
  bool synchronize(Timeout timeout = runtime::kForever);

  /// Throws the first error that is known of its work, without waiting.
  void raise_known() { watchlist_.check(0); }

  /// The capture that it is part of, or null.
  std::shared_ptr<CaptureNotes> capture() const;
  /// After work is queued or captured, so that its errors are found.
  void watch(const std::shared_ptr<Fallible>& work);

  /// Refuses work for another place. `what` names it.
  void check_place(Place place, std::string_view what) const;
  /// With `queuing` held, before work on a device is queued: has it wait for what is on the
  /// framework's current stream, or else on the default one. A capture waits for nothing.
  void follow_framework();

  /// Held while work is queued with what it retains, so that no capture begins or ends in between.
  LongMutex queuing;

 private:
  friend class CapturedGraph;

  void join(const std::shared_ptr<CaptureNotes>& capture);

  std::shared_ptr<Fallible> new_failures() const;
  void launch(const call::BoundCall& bound, std::shared_ptr<const void> arrays);

  Place place_;
  const backends::Backend& backend_;
  runtime::Device& device_;
  runtime::Stream stream_;
  /// For `follow_framework`.
  runtime::Event followed_;
  Watchlist watchlist_;
  /// For its host functions and its kernels.
  std::shared_ptr<Fallible> failures_ = new_failures();
  /// Guarded by Lock::Launches.
  std::weak_ptr<CaptureNotes> capture_;
};

class Event {
 public:
  Event(Place place, runtime::Device& device)
      : place_(place), device_(device), event_(runtime::make_event(device)) {}
  explicit Event(const backends::OpenDevice& opened) : Event(opened.place, opened.device) {}

  /// As the stream's, for the work before its latest record.
  bool synchronize(Timeout timeout = runtime::kForever) const;

 private:
  friend class Stream;

  struct Record {
    bool recorded = false;
    bool captured = false;
    std::weak_ptr<Stream> stream;
    std::weak_ptr<CaptureNotes> capture;
  };

  Record latest() const;

  Place place_;
  runtime::Device& device_;
  runtime::Event event_;
  /// Guarded by Lock::Launches.
  Record latest_;
};

}  // namespace lanewise::stream
