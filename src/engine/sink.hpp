#pragma once

#include <memory>

namespace lanewise::engine {

class BoundCall;
class Frontend;
class Recorder;
class Stream;

/// Takes calls to run them later: a stream, or the recorder of a program.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// The call has its outputs. It may have no elements, and then no kernel.
  virtual void accept(const BoundCall& bound, Frontend& frontend) = 0;
  /// Keeps `owner` for as long as the calls so far may run.
  virtual void keep(std::shared_ptr<const void> owner) = 0;
};

/// Where this thread's calls go. With neither, they run at once. The recorder outranks the stream.
struct Destination {
  Recorder* recorder = nullptr;
  Stream* stream = nullptr;
};

inline constinit thread_local Destination destination;

/// Refuses an action that a program could not repeat, while this thread records one.
void check_not_recording(const char* action);

}  // namespace lanewise::engine
