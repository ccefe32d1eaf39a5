#include "backends/registry.hpp"
#include "base/text.hpp"
#include "call/plan_cache.hpp"
#include "ir/printer.hpp"

namespace lanewise::call {
namespace {

using Description = backends::Executable::Description;

std::string slowest_first(const plan::Dims& dims) {
  return tuple_text(plan::Dims(dims.rbegin(), dims.rend()));
}

std::string summarise(const Call& call, const CachedPlan& made, const Plan& plan,
                      const Description& described) {
  const plan::Iteration& iteration = made.plan.iteration;
  std::string out = fmt::format("{} on {}", call.formula.name, plan::info(plan.target).name);
  if (!described.variant.empty()) out += fmt::format(" ({})", described.variant);
  out += fmt::format(": {} addressing, {}-bit indices, {}\n  why: {}\n  loops: {}{}",
                     name(plan.addressing), plan.index_bits, described.sharing, plan.reason,
                     slowest_first(iteration.shape), described.tiles);
  const std::size_t inputs = call.formula.parameters.size();
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    const std::size_t slot = made.plan.operand_slots[k];
    if (iteration.operands[k].is_index) continue;
    out += fmt::format("\n  {}: {} {}, steps of {} bytes", call.formula.operand_name(slot),
                       slot < inputs ? call.operands[slot].dtype : plan.dtypes[slot - inputs],
                       tuple_text(made.plan.slots[slot].layout.shape),
                       slowest_first(iteration.operands[k].strides));
    if (!described.routes.empty()) out += fmt::format(", {}", described.routes[k]);
  }
  return out;
}

}  // namespace

Plan explain(const Call& call, std::optional<Target> target) {
  const CachedPlan made = naming_errors(call.formula.name, [&] { return make_plan(call, target); });
  const ops::Lowered& lowered = made.program->lowered;
  Plan plan;
  plan.target = target ? *target : backends::target_of(made.place);
  plan.addressing = made.plan.choice.addressing;
  plan.index_bits = made.plan.choice.index_bits;
  plan.reason = made.plan.choice.reason;
  plan.source = plan.ir = ir::print(lowered.kernel);
  Description described{.sharing = "1 thread"};
  if (!made.stages.empty()) {
    const backends::Executable& last = *made.stages.back().executable;
    described = last.describe();
    plan.source = naming_errors(call.formula.name, [&] { return last.source(); });
  }
  plan.threads = described.threads;
  plan.shape = made.plan.shape;
  for (std::size_t i = 0; i < call.formula.results.size(); ++i)
    plan.dtypes.push_back(lowered.output_dtype(i));
  plan.summary = summarise(call, made, plan, described);
  return plan;
}

}  // namespace lanewise::call
