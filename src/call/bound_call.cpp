#include "call/bound_call.hpp"

#include "backends/fault_order.hpp"
#include "backends/places.hpp"
#include "base/error.hpp"
#include "call/launch.hpp"
#include "runtime/handles.hpp"

namespace lanewise::call {

void report_faults(backends::Faults faults, const ops::Formula& formula, const CachedPlan& plan,
                   Frontend& frontend) {
  if (faults == 0) return;
  const LoweredFormula& program = *plan.program;
  runtime::check(backends::first_error(faults, program.lowered.kernel, *program.rules),
                 "while it ran");
  frontend.warn(formula.name + ": divide by zero encountered in an integer division");
}

// NOLINTNEXTLINE(*-member-init): `data_` is written as far as it is used.
BoundCall::BoundCall(const Call& call, Frontend& frontend, std::shared_ptr<const CachedPlan> plan)
    : call_(call),
      frontend_(frontend),
      cached_(std::move(plan)),
      aliasing_(cached_->writes_to_out ? check_aliasing(call, cached_->plan) : Aliasing{}),
      uniforms_(cached_->program->lowered, call.operands, cached_->plan.table_words) {
  const backends::Traits& traits = cached_->backend->traits;
  check_may_launch(traits);
  if (!traits.needs_aligned_elements) return;
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    backends::check_aligned(call.operands[i], [&] { return call.formula.operand_name(i); });
}

void BoundCall::allocate_outputs() {
  const plan::CallPlan& plan = cached_->plan;
  for (std::size_t k = 0; k < plan.operand_slots.size(); ++k) {
    const std::size_t index = plan.operand_slots[k];
    const auto& slot = plan.slots[index];
    if (!slot.fresh) {
      data_[k] = index < call_.operands.size() ? call_.operands[index].data : nullptr;
      continue;
    }
    const std::size_t result = index - call_.formula.parameters.size();
    const DType dtype = cached_->program->lowered.output_dtype(result);
    try {
      data_[k] = frontend_.allocate(
          {result, dtype, slot.layout, static_cast<std::size_t>(slot.extent.high), cached_->place});
    } catch (const Error& error) {
      refuse(error.kind(), "for an output of shape {} and dtype {}, {}", tuple_text(plan.shape),
             dtype, error.what());
    }
  }
}

backends::Faults BoundCall::launch() const {
  return cached_->backend->run(
      cached_->workload(), frontend_,
      [this](const backends::Venue& venue) { return call::launch(*cached_, arguments(), venue); });
}

}  // namespace lanewise::call
