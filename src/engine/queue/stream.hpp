#pragma once

#include <functional>

#include "engine/queue/failures.hpp"
#include "engine/queue/turns.hpp"
#include "engine/sink.hpp"

// The streams and events that users have. Each refuses what a driver would before it asks the
// driver, whose own refusal could spoil a capture. Make them with runtime::make_retiring.
namespace lanewise::engine {

using runtime::Timeout;

/// What the engine notes of a capture, beside the driver's own record.
struct CaptureNotes {
  std::atomic<bool> active = true;
  std::atomic<bool> has_work = false;

  std::mutex mutex;
  /// Kept until the capture ends.
  std::vector<std::shared_ptr<const void>> participants;
  std::vector<std::shared_ptr<Fallible>> fallible;
  std::vector<std::shared_ptr<Turns>> turns;
};

class Event;

class Stream final : public Sink, public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(runtime::Device& device);

  runtime::Device& device() const { return device_; }
  StreamHandle handle() const { return stream_.get(); }

  /// Makes it this thread's current stream, until `leave`.
  void enter();
  void leave() noexcept;

  void accept(const BoundCall& bound, Frontend& frontend) override;
  void keep(std::shared_ptr<const void> owner) override;
  /// What `function` throws is thrown by the next `synchronize`.
  void call(std::function<void()> function);
  void record(Event& event);
  void wait(const Event& event);
  /// Returns whether the work that is queued now ended in time, and then throws its first error.
  bool synchronize(Timeout timeout = runtime::kForever);

  /// The capture that it is part of, or null.
  std::shared_ptr<CaptureNotes> capture() const;
  /// After work is queued or captured, so that its errors are found.
  void watch(const std::shared_ptr<Fallible>& work);

 private:
  friend class Event;
  friend class Graph;

  void join(const std::shared_ptr<CaptureNotes>& capture);

  runtime::Device& device_;
  runtime::Stream stream_;
  Watchlist watchlist_;
  /// For its host functions and its kernels.
  std::shared_ptr<Fallible> failures_ = std::make_shared<Fallible>();
  mutable std::mutex mutex_;
  std::weak_ptr<CaptureNotes> capture_;
};

class Event {
 public:
  explicit Event(runtime::Device& device) : device_(device), event_(runtime::make_event(device)) {}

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

  runtime::Device& device_;
  runtime::Event event_;
  mutable std::mutex mutex_;
  Record latest_;
};

}  // namespace lanewise::engine
