#include "call/plan_cache.hpp"

#include <algorithm>
#include <functional>

#include "backends/bundles.hpp"
#include "backends/counters.hpp"
#include "backends/fault_order.hpp"
#include "backends/places.hpp"
#include "backends/registry.hpp"
#include "base/exact_floats.hpp"
#include "ir/canonical.hpp"
#include "ops/lower.hpp"

namespace lanewise::call {
namespace {

constexpr std::size_t kMostPrograms = 2048;

// Never destroyed, since other threads may still be calling while the process exits.
auto& plans = *new LruCache<CachedPlan>(Lock::Plans, kPlanBudget);
auto& programs = *new LruCache<LoweredFormula>(Lock::Programs, kMostPrograms* kLeastWeight);

std::size_t bytes_held(const LoweredFormula& program) {
  const ops::Lowered& lowered = program.lowered;
  return (lowered.kernel.nodes.size() + lowered.host.nodes.size()) * sizeof(ir::Node) +
         lowered.dataflow.temporaries.size() * sizeof(ops::Dataflow::Temporary);
}

/// A plan keeps its lowered formula and its code alive, so they count against it.
std::size_t bytes_held(const CachedPlan& plan) {
  std::size_t bytes = 4 * plan.key.size() * sizeof(std::uint64_t) + bytes_held(*plan.program);
  if (plan.cut) bytes += plan.program->lowered.kernel.nodes.size() * sizeof(ir::Node);
  for (const Stage& stage : plan.stages) bytes += stage.executable->bytes_held();
  return bytes;
}

template <class Value, class Matches>
auto insert(LruCache<Value>& cache, std::uint64_t hash, const Matches& matches, Value value) {
  const std::size_t weight = std::max(kLeastWeight, bytes_held(value));
  return cache.insert(hash, matches, std::make_shared<const Value>(std::move(value)), weight);
}

/// A copy of a call's shapes and strides. While a miss is served, other threads of the caller run,
/// and may reshape the arrays that the call borrows from.
class Snapshot {
 public:
  explicit Snapshot(const Call& call)
      : operands_(call.operands.begin(), call.operands.end()), call_(call) {
    dims_.reserve(2 * operands_.size());
    for (Operand& operand : operands_) {
      operand.sizes = dims_.emplace_back(operand.sizes, operand.sizes + operand.rank).data();
      operand.strides = dims_.emplace_back(operand.strides, operand.strides + operand.rank).data();
    }
    call_.operands = operands_;
  }

  const Call& call() const { return call_; }

 private:
  std::vector<Operand> operands_;
  std::vector<plan::Dims> dims_;
  Call call_;
};

auto has_key_of(const Call& call) {
  return [&call](const CachedPlan& cached) { return equals(cached.key, plan_key(call)); };
}

[[gnu::noinline]] std::shared_ptr<const CachedPlan> serve_miss(const Call& borrowed,
                                                               backends::Caller& caller) {
  backends::counters.plan_misses.add();
  // A process confined to one core never runs on the pool, so this is where it learns of more.
  runtime::cpu::pool_size(true);
  const Snapshot snapshot(borrowed);
  const Call& call = snapshot.call();
  std::shared_ptr<const CachedPlan> served;
  caller.blocking([&] {
    // Before it is recorded, so that a record which is opened meanwhile does not miss it.
    StoredKey key = copy_of(plan_key(call));
    CachedPlan plan = make_plan(call);
    record_kernels(call, plan);
    load_stages(plan);
    if (!call.config.plan_cache) {
      served = std::make_shared<const CachedPlan>(std::move(plan));
      return;
    }
    plan.key = std::move(key);
    served = insert(plans, hash_of(plan_key(call)), has_key_of(call), std::move(plan));
  });
  return served;
}

}  // namespace

std::shared_ptr<const LoweredFormula> find_program(Call call, Target target) {
  call.dialect.has_estimates = plan::info(target).has_estimates;
  const auto key = program_key(call);
  const auto matches = [&](const LoweredFormula& cached) { return equals(cached.key, key); };
  if (auto found = programs.find(hash_of(key), matches)) return found;
  const ExactFloats exact;
  ops::Lowered lowered = ops::lower(call.formula, call.operands, call.dialect);
  const Digest digest = ir::digest(lowered.kernel);
  return insert(programs, hash_of(key), matches,
                {copy_of(key), std::move(lowered), digest, &call.dialect.rules()});
}

CachedPlan make_plan(const Call& call, std::optional<Target> chosen) {
  const ExactFloats exact;
  CachedPlan made;
  made.place = backends::place_of(call.formula, call.operands);
  made.backend = &backends::backend_of(made.place.target);
  // Before the driver is asked anything.
  check_may_launch(made.backend->traits);
  const Target target = chosen ? *chosen : backends::target_of(made.place);
  made.program = find_program(call, target);
  const ops::Lowered& lowered = made.program->lowered;
  const plan::TargetInfo& limits = plan::info(call.config.limits.value_or(target));
  made.plan = plan::plan_call(call.formula, lowered, call.operands, call.dialect.rules(),
                              plan::info(target), limits,
                              call.config.prefer_block.value_or(plan::info(target).prefer_block));
  const auto outputs = call.operands.subspan(call.formula.parameters.size());
  made.writes_to_out = std::any_of(outputs.begin(), outputs.end(), std::mem_fn(&Operand::is_array));
  made.can_fail = !backends::errors_in_order(lowered.kernel, call.dialect.rules()).empty();
  if (made.has_elements() && !call.binds_only) add_stages(made, call, target);
  return made;
}

void load_stages(CachedPlan& plan) {
  if (plan.stages.empty()) return;
  const ExactFloats exact;
  plan.backend->check_usable(plan.place);
  std::optional<Stage> unstaged = std::exchange(plan.unstaged, std::nullopt);
  using backends::Reach;
  const auto load_all = [&](Reach reach) {
    return std::ranges::all_of(plan.stages,
                               [&](const Stage& x) { return x.executable->load(reach); });
  };
  if (unstaged && (backends::first_bundle() || !backends::may_compile())) {
    if (load_all(Reach::Stored)) return;
    if (unstaged->executable->load(backends::may_compile() ? Reach::Bundles : Reach::Compiler)) {
      static_cast<StageList&>(plan) = StageList(std::move(*unstaged));
      return;
    }
  }
  load_all(Reach::Compiler);
}

std::size_t weight_of(const CachedPlan& plan) {
  return std::max(kLeastWeight, bytes_held(plan));
}

// Flattened, so that the key is hashed and compared with no call.
[[gnu::flatten]] std::shared_ptr<const CachedPlan> find_plan(const Call& call,
                                                             backends::Caller& caller) {
  if (call.config.plan_cache) {
    if (auto found = plans.find(hash_of(plan_key(call)), has_key_of(call))) {
      backends::counters.plan_hits.add();
      return found;
    }
  }
  return serve_miss(call, caller);
}

std::size_t cached_plans() {
  return plans.size();
}

}  // namespace lanewise::call
