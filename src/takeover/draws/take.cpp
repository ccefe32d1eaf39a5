#include "takeover/draws/take.hpp"

#include "base/fork.hpp"
#include "call/call.hpp"
#include "takeover/draws/sampler.hpp"
#include "takeover/draws/trial.hpp"
#include "takeover/scope.hpp"

namespace lanewise::takeover::draws {
namespace {

using bridge::Outcome;

/// PyTorch draws fewer elements than these in the time that its generator's state is copied.
constexpr std::int64_t kLeastElements = 256;

Outcome run_draw(const Scope* scope, bridge::DrawCall& call, runtime::cpu::Team team) {
  if (call.elements() < kLeastElements && (scope == nullptr || scope->weighs_speed))
    return Outcome::Slower;
  bridge::Draw draw{};
  if (const Outcome outcome = call.describe(draw); outcome != Outcome::Ran) return outcome;
  auto settled = sampler_of(draw);
  auto* sampler = std::get_if<Sampler>(&settled);
  if (sampler == nullptr) return std::get<Outcome>(settled);
  const Verdict verdict = verdict_on(draw, call);
  if (verdict.outcome != Outcome::Ran) return verdict.outcome;
  sampler->habits = verdict.habits;
  const int threads =
      call::threads_for(scope != nullptr ? scope->config : Config{}, call.threads());
  const bool filled = call.fill([&](bridge::TwisterState& state, char* elements) {
    sample(*sampler, state, elements, team, threads);
  });
  return filled ? Outcome::Ran : Outcome::Differs;
}

}  // namespace

Outcome take(Overload& overload, const Scope* scope, bridge::DrawCall& call,
             runtime::cpu::Team team) {
  Outcome outcome = Outcome::Excluded;
  try {
    if (scope == nullptr || scope->ops[overload.op]) outcome = run_draw(scope, call, team);
  } catch (const Error& error) {
    // LANEWISE_ISA names no instruction set of this machine, which the first trial finds.
    const std::lock_guard lock(mutex(Lock::Decisions));
    overload.failure = error.what();
    outcome = Outcome::Failed;
  }
  overload.outcomes[static_cast<std::size_t>(outcome)].add();
  if (scope != nullptr && outcome != Outcome::Ran && outcome != Outcome::Excluded)
    backends::counters.fallbacks.add();
  return outcome;
}

}  // namespace lanewise::takeover::draws
