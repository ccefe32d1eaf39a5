#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/backend.hpp"
#include "base/operand.hpp"
#include "call/sink.hpp"
#include "lanewise/config.hpp"
#include "lanewise/error.hpp"
#include "lanewise/plan.hpp"
#include "ops/formula.hpp"
#include "ops/promotion.hpp"
#include "plan/layout.hpp"

namespace lanewise::call {

/// One call of a formula, the same from Python and from C++. All of it is borrowed.
struct Call {
  const ops::Formula& formula;
  /// One for each parameter, then one for each result.
  std::span<const Operand> operands;
  ops::Dialect dialect;
  Config config;
  /// The most threads to use.
  int threads;
  /// Null to run the call now.
  Sink* sink = nullptr;
  /// Its kernels are for a program, whose workers launch them.
  bool is_recorded = false;
  /// It is only to be checked and given outputs, so its plan has no stages and compiles nothing.
  bool binds_only = false;
};

/// An output that a call asks its frontend to make.
struct NewOutput {
  /// Which result it is for.
  std::size_t index;
  DType dtype;
  const plan::Layout& layout;
  std::size_t bytes;
  Place place;
};

/// What a call needs from whoever owns the arrays.
class Frontend : public backends::Caller {
 public:
  /// Makes and keeps an output, and returns its first element.
  virtual char* allocate(const NewOutput& output) = 0;
  /// Called once, when nothing can refuse the call any more.
  virtual void before_writing() {}
  virtual void warn(const std::string& /*message*/) {}
  /// For a call that is run later: what keeps its arrays alive, the new ones too.
  virtual std::shared_ptr<const void> hold() = 0;
  /// After `hold`, and valid while what that returned lives: a check to run after a queued kernel
  /// on the host, which throws if its result did not reach the outputs. It may be empty.
  virtual std::function<void()> check_of_writes() { return {}; }
};

/// The threads that a call with this config may have, of a team of this size.
int threads_for(const Config& config, int team_size = runtime::cpu::pool_size());

/// Computes the outputs, or hands the call to its sink. If it throws, but for a fault, nothing was
/// written. A call that runs now, with a cached plan, allocates only through `frontend`, unless an
/// input must be copied because an output overlaps it.
void run(const Call& call, Frontend& frontend);

/// Refuses a kernel in a host function, unless its back end allows that.
inline void check_may_launch(const backends::Traits& traits) {
  if (!traits.has_free_host_functions && this_thread.runs_host_function)
    check_may_queue("a kernel on a device");
}

/// The call, with this thread's recorder as its sink, or else `stream`, which may be null.
Call send_to(Sink* stream, Call call);

/// Plans the call for `target`, or else for where its arrays are. It compiles nothing, runs nothing
/// and caches no plan.
Plan explain(const Call& call, std::optional<Target> target);

/// Runs `work`, and puts `name` before the message of any Error that it throws.
template <class Work>
auto naming_errors(const std::string& name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
}

}  // namespace lanewise::call
