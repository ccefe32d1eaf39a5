#include "takeover/decision.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <variant>

#include "backends/bundles.hpp"
#include "backends/registry.hpp"
#include "base/lru_cache.hpp"
#include "base/per_thread.hpp"
#include "takeover/compile_budget.hpp"
#include "takeover/eligibility.hpp"

namespace lanewise::takeover {
namespace {

using bridge::Outcome;
using call::StoredKey;

/// In a list, an entry smaller than this gains more from sharing a launch than it can lose.
constexpr std::int64_t kSmallEntry = 1 << 14;

struct CachedDecision {
  StoredKey key;
  Decision decision;
};

/// What PyTorch's kernel did with such dtypes and numbers.
struct Rehearsal {
  StoredKey key;
  std::optional<bridge::ResultDTypes> dtypes;
};

constexpr std::size_t kMostRehearsals = 16384;
auto& decisions = *new LruCache<CachedDecision>(Lock::Decisions, call::kPlanBudget);
auto& rehearsals = *new LruCache<Rehearsal>(Lock::Decisions, kMostRehearsals);
auto rehearsal_key(const Question& question) {
  return [&question](auto&& word) {
    word(question.overload.id);
    word(question.entry.codes);
    word(static_cast<std::uint64_t>(question.state.default_float) << 2U |
         (question.state.deterministic ? 2U : 0U) | (question.state.warns_always ? 1U : 0U));
    call::dtypes_key(question.entry.all(), word);
  };
}

auto decision_key(const Question& question) {
  return [&question](auto&& word) {
    rehearsal_key(question)(word);
    word(question.scope.id << 32U | (question.entry.keeps_dims ? 1U << 31U : 0U) |
         static_cast<std::uint64_t>(question.state.threads));
    word(question.entry.axes);
    word(call::last_record.load(std::memory_order_relaxed));
    call::layouts_key(question.entry.all(), word);
  };
}

template <class Key>
auto having(const Key& key) {
  return [&key](const auto& cached) { return call::equals(cached.key, key); };
}

std::span<const Operand> inputs_of(const Question& question) {
  const std::size_t results = question.overload.variants.front().formulas[0]->results.size();
  return question.entry.all().first(question.entry.count - results);
}

const Variant* find_variant(const Question& question) {
  return find_variant(question.overload, question.entry, inputs_of(question));
}

/// Lanewise takes dtypes and numbers that PyTorch does not. Which those are differs by op and by
/// release, so PyTorch is asked.
std::optional<bridge::ResultDTypes> native_dtypes(const Question& question) {
  const auto key = rehearsal_key(question);
  if (const auto found = rehearsals.find(call::hash_of(key), having(key))) return found->dtypes;
  auto made = std::make_shared<const Rehearsal>(
      Rehearsal{call::copy_of(key), question.call.rehearse(question.index)});
  return rehearsals.insert(call::hash_of(key), having(key), std::move(made), 1)->dtypes;
}

/// PyTorch's threads do not follow the caller in that, and Lanewise's do.
bool flushes_subnormals() {
  const volatile float least = std::numeric_limits<float>::min();
  return least / 2 == 0;
}

/// Whether a run could move from PyTorch's kernel to Lanewise's with no bit changing.
bool gives_same_bits(const Question& question) {
  // A list falls back whole, so one item's wait would move the others too.
  const Variant* variant = question.overload.takes_lists ? nullptr : find_variant(question);
  if (variant == nullptr || flushes_subnormals()) return false;
  const auto agrees = [&dtypes = variant->same_bits[question.side()]](DType dtype) {
    return dtypes[static_cast<std::size_t>(dtype)];
  };
  if (!std::ranges::all_of(inputs_of(question), agrees, &Operand::dtype)) return false;
  const std::optional<bridge::ResultDTypes> results = native_dtypes(question);
  return results && agrees(results->front()) && !is_narrow(question.state.default_float);
}

bool is_slower(const Question& question, DType dtype, const call::CachedPlan& plan) {
  const plan::Iteration& iteration = plan.plan.iteration;
  // On a device, PyTorch runs a whole list in one launch.
  if (question.overload.takes_lists && question.entry.has_device_kernel()) return true;
  const backends::Executable* last =
      plan.stages.empty() ? nullptr : plan.stages.back().executable.get();
  if (last != nullptr && last->is_slow()) return true;
  if (question.overload.takes_lists && iteration.elements < kSmallEntry) return false;
  const LayoutKind layout = plan.plan.loops ? kind_of(*plan.plan.loops) : kind_of(iteration);
  const std::string_view model = last != nullptr ? last->model() : "";
  return std::ranges::any_of(
      question.scope.ops[question.overload.op].value(), [&](const NativeRange& range) {
        return range.dtype == dtype && range.layout == layout && range.model == model &&
               range.from <= iteration.elements && iteration.elements < range.below;
      });
}

/// Or else why the planner refuses, or Refused if it gives other dtypes. Throws if the fault is not
/// the call's, as with a chip that is not known.
std::variant<call::CachedPlan, Outcome> plan_as_native(
    const Question& question, const ops::Formula& formula,
    const std::optional<bridge::ResultDTypes>& expected) {
  try {
    call::CachedPlan plan = call::make_plan(question.call_of(formula));
    for (std::size_t i = 0; expected && i < formula.results.size(); ++i) {
      if (plan.program->lowered.output_dtype(i) != (*expected)[i]) return Outcome::Refused;
    }
    return plan;
  } catch (const Error& error) {
    if (!question.entry.has_device_kernel()) return Outcome::Refused;
    if (error.kind() == ErrorKind::Runtime) throw;
    // PyTorch has taken these dtypes, so it is the device that lacks one.
    return error.kind() == ErrorKind::Type ? Outcome::Unsupported : Outcome::Refused;
  }
}

/// The variant's formula, for this call's axes if it reduces. It is never destroyed.
const ops::Formula& formula_of(const Variant& variant, const Question& question) {
  const ops::Formula& general = *variant.formulas[question.side()];
  if (!general.rows) return general;
  const bridge::Entry& entry = question.entry;
  const std::lock_guard lock(mutex(Lock::Decisions));
  std::shared_ptr<const ops::Formula>& kept = variant.by_rows[{entry.axes, entry.keeps_dims}];
  if (!kept) {
    ops::FormulaBuilder builder(general.name, general.parameters);
    std::vector<ops::StepId> parameters(general.parameters.size());
    std::iota(parameters.begin(), parameters.end(), 0);
    std::vector<ops::StepId> results = builder.call(general, parameters);
    builder.set_rows({entry.axes, entry.keeps_dims, general.rows->is_reduced});
    // PyTorch's reductions give row-major results, whatever their inputs.
    builder.take_strides_from({});
    kept = std::move(builder).finish(std::move(results));
  }
  return *kept;
}

Decision weigh(const Question& question, std::optional<DType> thresholds_of) {
  const Variant* variant = find_variant(question);
  if (variant == nullptr) return {Outcome::Settings};
  const ops::Formula* formula = &formula_of(*variant, question);
  try {
    // If this machine has no usable target, that is no fault of the call's.
    const Place place = question.entry.place();
    backends::backend_of(place.target).check_usable(place);
    // A reduction is not rehearsed: its variants accept only what PyTorch takes, by dtype.
    std::optional<bridge::ResultDTypes> expected;
    if (!formula->rows) {
      expected = native_dtypes(question);
      if (!expected) return {Outcome::Refused};
      if (!matches_native(*variant, question.entry, inputs_of(question), expected->front()))
        return {Outcome::Settings};
    }
    auto planned = plan_as_native(question, *formula, expected);
    auto* plan = std::get_if<call::CachedPlan>(&planned);
    if (plan == nullptr) return {std::get<Outcome>(planned)};
    // Even one that is slower at this size, or on this machine.
    call::record_kernels(question.call_of(*formula), *plan);
    if (thresholds_of && is_slower(question, *thresholds_of, *plan)) return {Outcome::Slower};
    call::load_stages(*plan);
    return {Outcome::Ran, formula, std::make_shared<const call::CachedPlan>(std::move(*plan))};
  } catch (const std::exception& error) {
    if (backends::is_strict()) throw;
    const std::lock_guard lock(mutex(Lock::Decisions));
    question.overload.failure = error.what();
    return {Outcome::Failed};
  }
}

const Decision& rare = *new Decision{Outcome::Rare};

/// A thread's recent decisions, which it finds with no lock. Of two that share a hash, the newer
/// is first. An optimiser's step alone makes thousands.
using Recent = std::array<std::array<std::shared_ptr<const CachedDecision>, 2>, 2048>;
constinit PerThread<Recent> recents;

[[gnu::noinline]] const Decision& decide_anew(const Question& question, std::uint64_t hash,
                                              std::shared_ptr<const CachedDecision>& place) {
  const auto key = decision_key(question);
  if (auto found = decisions.find(hash, having(key))) {
    backends::counters.plan_hits.add();
    return (place = std::move(found))->decision;
  }
  std::optional<DType> dtype;
  if (question.scope.weighs_speed && !question.state.deterministic) {
    dtype = leading_dtype(inputs_of(question));
    if (gives_same_bits(question) && !earn_compile(question, *dtype, hash) && !call::is_recording())
      return rare;
  }
  backends::counters.plan_misses.add();
  const Decision decision = weigh(question, dtype);
  // With no key it matches no call.
  const bool kept = question.scope.config.plan_cache;
  place = std::make_shared<const CachedDecision>(
      CachedDecision{kept ? call::copy_of(key) : StoredKey(), decision});
  if (kept) {
    decisions.insert(hash, having(key), place,
                     decision.plan ? call::weight_of(*decision.plan) : kLeastWeight);
  }
  return place->decision;
}

}  // namespace

const Decision& decide(const Question& question) {
  const auto key = decision_key(question);
  const std::uint64_t hash = call::hash_of(key);
  Recent& recent = recents.get();
  auto& pair = recent[hash % recent.size()];
  for (const auto& cached : pair) {
    if (cached && call::equals(cached->key, key)) {
      backends::counters.plan_hits.add();
      return cached->decision;
    }
  }
  std::swap(pair[0], pair[1]);
  return decide_anew(question, hash, pair[0]);
}

}  // namespace lanewise::takeover
