#include "takeover/take.hpp"

#include "call/batch.hpp"
#include "call/bound_call.hpp"
#include "takeover/decision.hpp"

namespace lanewise::takeover {
namespace {

using bridge::Outcome;

class EntryFrontend final : public call::Frontend {
 public:
  EntryFrontend(bridge::AtenCall& call, std::size_t entry, runtime::cpu::Team members)
      : call_(call), entry_(entry), team_(members) {}

  char* allocate(const call::NewOutput& output) override {
    return call_.allocate(entry_, output.index, output.dtype, output.layout.shape,
                          output.layout.strides, output.place);
  }
  /// PyTorch's ops are never queued on a stream of Lanewise's.
  std::shared_ptr<const void> hold() override { return nullptr; }
  runtime::cpu::Team team() const override { return team_; }
  std::optional<StreamHandle> stream_on(Place place) const override {
    return static_cast<StreamHandle>(call_.current_stream(place));
  }
  /// As with PyTorch's own kernels.
  bool waits_for_faults() const override { return false; }

 private:
  bridge::AtenCall& call_;
  std::size_t entry_;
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
      const call::Call planned = question.call_of(*decision.formula);
      EntryFrontend frontend(call, index, team);
      // Only a batch needs a plan past the next decision, and so a count of references.
      using Plan = std::shared_ptr<const call::CachedPlan>;
      call::BoundCall bound(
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

  Outcome run_list(backends::Faults& faults) const {
    const std::size_t entries = call.entries();
    if (entries == 0) return Outcome::Refused;
    call::Batch batch(entries);
    Place place{};
    for (std::size_t i = 0; i < entries; ++i) {
      const Place before = place;
      const Outcome outcome = bind(i, [&](const call::BoundCall& bound) {
        batch.add(bound);
        place = bound.cached().place;
      });
      if (outcome != Outcome::Ran) return outcome;
      if (i != 0 && place != before) return Outcome::Settings;
    }
    EntryFrontend caller(call, 0, team);
    faults = batch.launch(caller, call::threads_for(scope.config, state.threads));
    return Outcome::Ran;
  }

  Outcome run() const {
    backends::Faults faults = 0;
    const Outcome outcome =
        overload.takes_lists
            ? run_list(faults)
            : bind(0, [&](const call::BoundCall& bound) { faults = bound.launch(); });
    if (outcome != Outcome::Ran) return outcome;
    backends::counters.launches.add();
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
  if (outcome != Outcome::Ran && outcome != Outcome::Excluded) backends::counters.fallbacks.add();
  return outcome;
}

}  // namespace lanewise::takeover
