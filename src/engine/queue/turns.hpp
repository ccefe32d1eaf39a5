#pragma once

#include <mutex>

#include "runtime/handles.hpp"

namespace lanewise::engine {

/// Keeps the runs of one program apart, since they share its counters and its temporaries. The
/// binder refuses an eager launch that could overlap another, but it never sees a replay.
class Turns {
 public:
  explicit Turns(runtime::Device& device) : device_(device), tail_(runtime::make_event(device)) {}

  /// Held from `begin` to `end`.
  std::mutex mutex;

  /// Both are for a stream that is not capturing.
  void begin(StreamHandle stream, bool replays) {
    if (stream == last_ || !(replays || last_replayed_)) return;
    runtime::check(device_.wait(stream, tail_.get()), "waiting for a program's last run");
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

}  // namespace lanewise::engine
