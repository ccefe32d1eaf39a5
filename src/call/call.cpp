#include "call/call.hpp"

#include "backends/counters.hpp"
#include "base/error.hpp"
#include "call/bound_call.hpp"
#include "call/copies.hpp"
#include "runtime/cpu/machine.hpp"

namespace lanewise::call {
namespace {

/// With kMaySpoil, the outputs may be written before an index is found to be bad.
template <bool kMaySpoil>
void run_unnamed(const Call& call, Frontend& frontend) {
  BoundCall bound(call, frontend);
  if (!kMaySpoil && bound.cached().can_fail && could_spoil_outputs(bound, frontend))
    return run_aside(bound, frontend, run_unnamed<true>);
  // A call that only binds goes to a graph, which makes its own copies.
  if (bound.aliasing().must_copy.any() && !call.binds_only)
    return run_on_copies(bound, frontend, run_unnamed<true>);
  bound.allocate_outputs();
  frontend.before_writing();
  if (call.sink != nullptr) return call.sink->accept(bound, frontend);
  if (!bound.cached().has_elements()) return;
  backends::counters.launches.add();
  bound.report(bound.launch());
}

}  // namespace

int threads_for(const Config& config, int team_size) {
  if (config.threads < 0 || config.threads > kMaxThreads) {
    refuse(ErrorKind::Value, "Config.threads is {}; expected 0 to {}", config.threads, kMaxThreads);
  }
  const int allowed = std::min(team_size, runtime::cpu::machine().most_threads);
  return config.threads != 0 ? std::min(config.threads, allowed) : allowed;
}

void run(const Call& call, Frontend& frontend) {
  naming_errors(call.formula.name, [&] { run_unnamed<false>(call, frontend); });
}

Call send_to(Sink* stream, Call call) {
  call.sink = stream;
  return this_thread.recorder != nullptr ? this_thread.recorder->redirect(call) : call;
}

}  // namespace lanewise::call
