#pragma once

#include <string>

namespace lanewise::call {

class BoundCall;
class Frontend;
struct Call;

/// Takes calls to run them later: a stream, or the recorder of a program.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// The call has its outputs. It may have no elements, and then no kernel.
  virtual void accept(const BoundCall& bound, Frontend& frontend) = 0;
};

/// The sink of `prepare`, which takes all the calls of a thread.
class Interceptor : public Sink {
 public:
  /// Of the function that is being prepared.
  virtual const std::string& name() const = 0;
  /// `call`, changed to suit this sink and sent to it.
  virtual Call redirect(Call call) = 0;
};

/// What this thread is in the middle of.
struct Activity {
  /// It takes the thread's calls, whatever stream they are for.
  Interceptor* recorder = nullptr;
  bool runs_host_function = false;
};

inline constinit thread_local Activity this_thread;

/// Refuses an action on streams while this thread records a program, which could not repeat it, or
/// runs a host function, where it could wait for work that is queued behind that function.
void check_may_queue(const char* action);

}  // namespace lanewise::call
