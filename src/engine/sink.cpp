#include "engine/sink.hpp"

#include "base/error.hpp"
#include "engine/program/recorder.hpp"

namespace lanewise::engine {

void check_may_queue(const char* action) {
  if (this_thread.recorder != nullptr) {
    refuse(ErrorKind::Runtime, "{}: {} cannot be part of a prepared program; only kernel calls can",
           this_thread.recorder->recording().name, action);
  }
  if (this_thread.runs_host_function) {
    refuse(ErrorKind::Runtime, "{} is not allowed in a host function", action);
  }
}

}  // namespace lanewise::engine
