#pragma once

#include <array>
#include <memory>

#include "backends/faults.hpp"
#include "call/aliasing.hpp"
#include "call/plan_cache.hpp"
#include "call/scalars.hpp"

namespace lanewise::call {

/// Throws for the faults of a launch, or has the frontend warn of them, as the framework would.
void report_faults(backends::Faults faults, const ops::Formula& formula, const CachedPlan& plan,
                   Frontend& frontend);

/// A call that has its plan and has passed every check. It has written nothing yet.
class BoundCall {
 public:
  BoundCall(const Call& call, Frontend& frontend)
      : BoundCall(call, frontend, find_plan(call, frontend)) {}
  BoundCall(const Call& call, Frontend& frontend, std::shared_ptr<const CachedPlan> plan);

  const Call& call() const { return call_; }
  const CachedPlan& cached() const { return *cached_; }
  std::shared_ptr<const CachedPlan> share_plan() const { return cached_; }
  const Aliasing& aliasing() const { return aliasing_; }
  std::span<const std::uint64_t> uniforms() const { return uniforms_.values(); }

  /// Has the frontend make the outputs that the caller did not give.
  void allocate_outputs();
  /// After that, the first element of each operand of the plan's iteration.
  std::span<char* const> data() const { return {data_.data(), cached_->plan.operand_slots.size()}; }
  backends::Arguments arguments() const {
    return {data_.data(), uniforms_.values().data(), aliasing_.in_place};
  }
  /// After that, computes the outputs, or queues that on the frontend's stream. The plan must have
  /// stages, and no input may need a copy.
  backends::Faults launch() const;
  void report(backends::Faults faults) const {
    report_faults(faults, call_.formula, *cached_, frontend_);
  }

 private:
  const Call& call_;
  Frontend& frontend_;
  std::shared_ptr<const CachedPlan> cached_;
  Aliasing aliasing_;
  Uniforms uniforms_;
  std::array<char*, kMaxOperands> data_;
};

}  // namespace lanewise::call
