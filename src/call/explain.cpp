#include <numeric>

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

/// The lines for the loops of one stage, and for its operands, each after `start`.
std::string loops_text(const Call& call, const CachedPlan& made, const plan::Iteration& iteration,
                       std::span<const std::uint32_t> operands, const Description& described,
                       std::string_view start) {
  std::string out =
      fmt::format("{}loops: {}{}", start, slowest_first(iteration.shape), described.tiles);
  const std::vector<std::size_t>& slots = made.plan.operand_slots;
  const std::size_t inputs = call.formula.parameters.size();
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    if (iteration.operands[k].is_index) continue;
    out += fmt::format("{}{}: ", start, operand_name(made, call.formula, operands[k]));
    if (operands[k] < slots.size()) {
      const std::size_t slot = slots[operands[k]];
      out += fmt::format("{} {}",
                         slot < inputs ? call.operands[slot].dtype
                                       : made.program->lowered.output_dtype(slot - inputs),
                         tuple_text(made.plan.slots[slot].layout.shape));
    } else {
      const Temporary& temporary = made.temporaries[operands[k] - slots.size()];
      out += fmt::format("{} ({},)", temporary.dtype, temporary.elements);
    }
    out += fmt::format(", steps of {} bytes", slowest_first(iteration.operands[k].strides));
    if (k < described.routes.size()) out += fmt::format(", {}", described.routes[k]);
  }
  return out;
}

/// `described` is of the last stage, which comes first in the text.
std::string summarise(const Call& call, const CachedPlan& made, const Plan& plan,
                      const Description& described) {
  std::string out = fmt::format("{} on {}", call.formula.name, plan::info(plan.target).name);
  if (!described.variant.empty()) out += fmt::format(" ({})", described.variant);
  out += fmt::format(": {} addressing, {}-bit indices, {}\n  why: {}", name(plan.addressing),
                     plan.index_bits, described.sharing, plan.reason);
  if (made.stages.empty()) {
    std::vector<std::uint32_t> all(made.plan.operand_slots.size());
    std::iota(all.begin(), all.end(), 0U);
    return out + loops_text(call, made, made.plan.iteration, all, described, "\n  ");
  }
  const Stage& last = made.stages.back();
  out += loops_text(call, made, last.executable->job().iteration, last.operands, described, "\n  ");
  for (std::size_t i = 0; made.cut && i + 1 < made.stages.size(); ++i) {
    const Stage& stage = made.stages[i];
    const Description earlier = stage.executable->describe();
    out += fmt::format("\n  hoisted into stage {} of {}: {}", i + 1, made.stages.size(),
                       earlier.sharing);
    out += loops_text(call, made, stage.executable->job().iteration, stage.operands, earlier,
                      "\n    ");
  }
  return out;
}

}  // namespace

Plan explain(const Call& call, std::optional<Target> target) {
  const CachedPlan made = naming_errors(call.formula.name, [&] { return make_plan(call, target); });
  const ops::Lowered& lowered = made.program->lowered;
  const plan::Choice& choice =
      made.stages.empty() ? made.plan.choice : made.stages.back().executable->job().choice;
  Plan plan;
  plan.target = target ? *target : backends::target_of(made.place);
  plan.addressing = choice.addressing;
  plan.index_bits = choice.index_bits;
  plan.reason = choice.reason;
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
