#include "takeover/take.hpp"

#include "engine/batch.hpp"
#include "engine/bound_call.hpp"
#include "takeover/decision.hpp"

namespace lanewise::takeover {
namespace {

using bridge::Outcome;

class EntryFrontend final : public engine::Frontend {
 public:
  EntryFrontend(const Question& question, runtime::cpu::Team members)
      : question_(question), team_(members) {}

  char* allocate(const engine::NewOutput& output) override {
    return question_.call.allocate(question_.index, output.index, output.dtype, output.layout.shape,
                                   output.layout.strides);
  }
  /// PyTorch's ops are never queued.
  std::shared_ptr<const void> hold() override { return nullptr; }
  runtime::cpu::Team team() const override { return team_; }

 private:
  const Question& question_;
  runtime::cpu::Team team_;
};

/// One call on its way from the dispatcher to its kernels.
struct Taking {
  Overload& overload;
  const Scope& scope;
  bridge::AtenCall& call;
  runtime::cpu::Team team;
  bridge::AtenCall::State state;

  /// Hands an entry, with its outputs, to `use`, if it is to run here.
  template <class Use>
  Outcome bind(std::size_t index, Use use) const {
    bridge::Entry entry;
    if (const Outcome outcome = call.describe(index, entry); outcome != Outcome::Ran)
      return outcome;
    const Question question{overload, scope, call, state, index, entry};
    const Decision& decision = decide(question);
    if (decision.outcome != Outcome::Ran) return decision.outcome;
    try {
      const engine::Call planned = question.call_of(*decision.formula);
      EntryFrontend frontend(question, team);
      // Only a batch needs a plan past the next decision, and so a count of references.
      using Plan = std::shared_ptr<const engine::CachedPlan>;
      engine::BoundCall bound(
          planned, frontend,
          overload.takes_lists ? decision.plan : Plan(Plan(), decision.plan.get()));
      if (bound.aliasing().must_copy.any()) return Outcome::Refused;
      bound.allocate_outputs();
      use(bound);
      return Outcome::Ran;
    } catch (const Error&) {
      return Outcome::Refused;
    }
  }

  Outcome run() const {
    engine::Faults faults = 0;
    if (overload.takes_lists) {
      const std::size_t entries = call.entries();
      if (entries == 0) return Outcome::Refused;
      engine::Batch batch(entries);
      for (std::size_t i = 0; i < entries; ++i) {
        const Outcome outcome = bind(i, [&](const engine::BoundCall& bound) { batch.add(bound); });
        if (outcome != Outcome::Ran) return outcome;
      }
      faults = batch.launch(team, engine::threads_for(scope.config, state.threads));
    } else {
      const Outcome outcome =
          bind(0, [&](const engine::BoundCall& bound) { faults = bound.launch(); });
      if (outcome != Outcome::Ran) return outcome;
    }
    engine::counters.launches.add();
    // A tensor's negative powers truncate, which leaves just this fault.
    if (faults != 0) call.raise_zero_division();
    return Outcome::Ran;
  }
};

}  // namespace

Outcome take(Overload& overload, const Scope& scope, bridge::AtenCall& call,
             runtime::cpu::Team team) {
  const Outcome outcome = scope.ops[overload.op]
                              ? Taking{overload, scope, call, team, call.state()}.run()
                              : Outcome::Excluded;
  overload.outcomes[static_cast<std::size_t>(outcome)].add();
  if (outcome != Outcome::Ran && outcome != Outcome::Excluded) engine::counters.fallbacks.add();
  return outcome;
}

}  // namespace lanewise::takeover
