#pragma once

#include <memory>

#include "call/plan_cache.hpp"
#include "takeover/overload.hpp"
#include "takeover/scope.hpp"

namespace lanewise::takeover {

/// One entry of a call, with all that the choice of its kernel depends on.
struct Question {
  Overload& overload;
  const Scope& scope;
  bridge::AtenCall& call;
  bridge::AtenCall::State state;
  std::size_t index;
  const bridge::Entry& entry;

  /// The index into what an overload has for the host and for devices.
  std::size_t side() const { return entry.has_device_kernel() ? 1 : 0; }

  call::Call call_of(const ops::Formula& formula) const {
    return {formula,
            entry.all(),
            {Framework::PyTorch, state.default_float},
            scope.config,
            call::threads_for(scope.config, state.threads)};
  }
};

struct Decision {
  bridge::Outcome outcome;
  /// These are set if the outcome is Ran.
  const ops::Formula* formula = nullptr;
  std::shared_ptr<const call::CachedPlan> plan{};
};

/// Chooses between a plan and PyTorch's kernel. With a choice that is cached, it allocates nothing.
/// What it returns lasts until this thread calls it again.
const Decision& decide(const Question& question);

}  // namespace lanewise::takeover
