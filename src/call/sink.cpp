#include "call/sink.hpp"

#include <pthread.h>

#include "base/error.hpp"
#include "runtime/retirement.hpp"

namespace lanewise::call {
namespace {

/// The child of a fork takes no part in the prepare, the host function or the capture that its
/// parent was in. Otherwise its calls would be noted for a run that never comes.
[[gnu::constructor]] void end_activities_at_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    this_thread = {};
    runtime::captures_of_this_thread() = 0;
  });
}

}  // namespace

void check_may_queue(const char* action) {
  if (this_thread.recorder != nullptr) {
    refuse(ErrorKind::Runtime, "{}: {} cannot be part of a prepared program; only kernel calls can",
           this_thread.recorder->name(), action);
  }
  if (this_thread.runs_host_function) {
    refuse(ErrorKind::Runtime, "{} is not allowed in a host function", action);
  }
}

}  // namespace lanewise::call
