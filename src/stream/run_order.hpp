#pragma once

#include "base/fork.hpp"
#include "runtime/handles.hpp"

namespace lanewise::stream {

/// Keeps the runs of one program apart, since they share its counters and its temporaries. The
/// binder refuses an eager launch that could overlap another, but it never sees a replay.
class RunOrder {
 public:
  explicit RunOrder(runtime::Device& device)
      : device_(device), tail_(runtime::make_event(device)) {}

  /// Held from `earlier` to `end`.
  LongMutex mutex;

  /// What a run on this stream must wait on first, or null. Neither this nor `end` is for a stream
  /// that is capturing.
  EventHandle earlier(StreamHandle stream, bool replays) const {
    return stream != last_ && (replays || last_replayed_) ? tail_.get() : nullptr;
  }
  /// Whether no replay of the program is queued or running.
  bool has_no_replay() {
    if (last_replayed_ && device_.query(tail_.get()) == Status::Ok) last_replayed_ = false;
    return !last_replayed_;
  }
  void end(StreamHandle stream, bool replays) {
    runtime::check(device_.record(stream, tail_.get()), "marking the end of a program's run");
    last_ = stream;
    last_replayed_ = replays;
  }

 private:
  runtime::Device& device_;
  runtime::Event tail_;
  /// Only compared.
  StreamHandle last_ = nullptr;
  bool last_replayed_ = false;
};

}  // namespace lanewise::stream
