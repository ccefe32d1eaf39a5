#include "call/plan_cache.hpp"

#include <algorithm>
#include <functional>

#include "backends/code_cache.hpp"
#include "backends/counters.hpp"
#include "backends/faults.hpp"
#include "backends/modules.hpp"
#include "backends/registry.hpp"
#include "base/exact_floats.hpp"
#include "base/lru_cache.hpp"
#include "call/places.hpp"
#include "ir/canonical.hpp"
#include "ops/lower.hpp"

namespace lanewise::call {
namespace {

constexpr std::size_t kMostKernels = 2048;

// Never destroyed, since other threads may still be calling while the process exits.
auto& plans = *new LruCache<CachedPlan>(Lock::Plans, kPlanBudget);
auto& programs = *new LruCache<LoweredFormula>(Lock::Programs, kMostKernels* kLeastWeight);
auto& kernels = *new LruCache<CachedKernel>(Lock::Kernels, kMostKernels* kLeastWeight);

std::size_t bytes_held(const LoweredFormula& program) {
  const ops::Lowered& lowered = program.lowered;
  return (lowered.kernel.nodes.size() + lowered.host.nodes.size()) * sizeof(ir::Node) +
         lowered.dataflow.temporaries.size() * sizeof(ops::Dataflow::Temporary);
}

std::size_t bytes_held(const CachedKernel& kernel) {
  return kernel.kernel.module.bytes();
}

/// A plan keeps its program and its kernel alive, so they count against it.
std::size_t bytes_held(const CachedPlan& plan) {
  std::size_t bytes = 4 * plan.key.size() * sizeof(std::uint64_t) + bytes_held(*plan.program);
  if (plan.kernel) bytes += bytes_held(*plan.kernel);
  for (const auto& operand : plan.schedule.operands)
    bytes += operand.packer.bytes_held() + operand.prefetcher.bytes_held();
  return bytes;
}

template <class Value, class Matches>
auto insert(LruCache<Value>& cache, std::uint64_t hash, const Matches& matches, Value value) {
  const std::size_t weight = std::max(kLeastWeight, bytes_held(value));
  return cache.insert(hash, matches, std::make_shared<const Value>(std::move(value)), weight);
}

std::shared_ptr<const CachedKernel> find_kernel(const LoweredFormula& program,
                                                const std::vector<codegen::llvm::Access>& access) {
  const backends::Wanted wanted{program.lowered.kernel, program.kernel_digest, access};
  Hasher hasher;
  hasher(wanted.digest[0]);
  for (const auto kind : access) hasher(static_cast<std::uint64_t>(kind));
  const auto matches = [&](const CachedKernel& cached) {
    return cached.digest == wanted.digest && cached.access == access;
  };
  const auto load = [&](const store::Code& code, backends::Counter& counter) {
    auto loaded = insert(kernels, hasher.finish(), matches,
                         {wanted.digest, access, backends::cpu::Kernel(code)});
    counter.add();
    return loaded;
  };
  if (auto found = kernels.find(hasher.finish(), matches)) return found;
  if (const auto stored = backends::find_stored(wanted))
    return load(*stored, backends::counters.disk_hits);

  std::unique_lock lock(mutex(Lock::Compiler));
  // Another thread may have compiled it while this one waited.
  if (auto found = kernels.find(hasher.finish(), matches)) return found;
  const store::Code code = backends::compile_code(wanted);
  auto compiled = load(code, backends::counters.compiles);
  lock.unlock();
  backends::keep_on_disk(wanted, code);
  return compiled;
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
                                                               Frontend& frontend) {
  backends::counters.plan_misses.add();
  // A process confined to one core never runs on the pool, so this is where it learns of more.
  runtime::cpu::pool_size(true);
  const Snapshot snapshot(borrowed);
  const Call& call = snapshot.call();
  std::shared_ptr<const CachedPlan> served;
  frontend.blocking([&] {
    // Before it is recorded, so that a record which is opened meanwhile does not miss it.
    StoredKey key = copy_of(plan_key(call));
    CachedPlan plan = make_plan(call);
    record_kernels(call, plan);
    add_kernel(plan);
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
  made.place = place_of(call);
  // Before the driver is asked anything, which a host function may not do.
  if (!made.place.is_host()) check_outside_host_function();
  const Target target = chosen ? *chosen : backends::target_of(made.place);
  made.program = find_program(call, target);
  const ops::Lowered& lowered = made.program->lowered;
  const plan::TargetInfo& limits = plan::info(call.config.limits.value_or(target));
  made.plan = plan::plan_call(call.formula, lowered, call.operands, call.dialect.rules(),
                              plan::info(target), limits,
                              call.config.prefer_block.value_or(plan::info(target).prefer_block));
  const auto outputs = call.operands.subspan(call.formula.parameters.size());
  made.writes_to_out = std::any_of(outputs.begin(), outputs.end(), std::mem_fn(&Operand::is_array));
  made.can_fail = std::ranges::any_of(lowered.kernel.nodes, [&](const ir::Node& node) {
    return node.primitive == ir::Primitive::Flag &&
           backends::error_of(static_cast<backends::Faults>(node.bits), call.dialect.rules()) !=
               Status::Ok;
  });
  if (!made.has_elements()) return made;
  made.on_device = backends::plan_for_device(target, call, made);
  if (target == Target::Cpu) {
    const backends::cpu::Pace pace =
        backends::cpu::pace_of(lowered.kernel, codegen::llvm::host_isa());
    made.schedule =
        backends::cpu::make_schedule(made.plan.iteration, made.plan.choice, pace, call.threads);
  }
  return made;
}

void add_kernel(CachedPlan& plan) {
  if (!plan.has_elements()) return;
  const ExactFloats exact;
  if (plan.place.is_host()) {
    plan.kernel = find_kernel(*plan.program, plan.schedule.access);
    return;
  }
  backends::find_backend(plan.place);
  plan.on_device->load();
}

std::size_t weight_of(const CachedPlan& plan) {
  return std::max(kLeastWeight, bytes_held(plan));
}

std::shared_ptr<const CachedPlan> find_plan(const Call& call, Frontend& frontend) {
  if (call.config.plan_cache) {
    if (auto found = plans.find(hash_of(plan_key(call)), has_key_of(call))) {
      backends::counters.plan_hits.add();
      return found;
    }
  }
  return serve_miss(call, frontend);
}

std::size_t cached_plans() {
  return plans.size();
}

std::size_t cached_kernels() {
  return kernels.size() + backends::loaded_modules();
}

}  // namespace lanewise::call
