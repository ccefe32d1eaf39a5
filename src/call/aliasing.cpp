#include "call/aliasing.hpp"

#include "base/error.hpp"
#include "plan/overlap.hpp"

namespace lanewise::call {
namespace {

using plan::Overlap;

bool is_same_element(const plan::CallPlan& plan, const plan::Layout& input,
                     const plan::Layout& output) {
  if (!plan.loops) return plan::same_elements(input, output);
  // A reduced output lines up only if it has its axes, and only with an input that stays along
  // them.
  return output.rank() == plan.shape.size() && input.itemsize == output.itemsize &&
         plan::broadcast_strides(input, plan.shape) == plan::broadcast_strides(output, plan.shape);
}

/// Weighs one output against an earlier operand, which is an input or another output.
void check_pair(const Call& call, const plan::CallPlan& plan, std::size_t out, std::size_t other,
                Aliasing& aliasing) {
  const auto& written = plan.slots[out];
  const auto& slot = plan.slots[other];
  const std::int64_t apart = plan::distance(call.operands[out].data, call.operands[other].data);
  if (slot.fresh || apart + slot.extent.high <= written.extent.low ||
      apart + slot.extent.low >= written.extent.high) {
    return;
  }
  const ops::Formula& formula = call.formula;
  const bool is_input = other < formula.parameters.size();
  const bool is_table = formula.table_at(other) != nullptr;
  if (is_input && !is_table && apart == 0 && is_same_element(plan, slot.layout, written.layout)) {
    aliasing.in_place = true;
    return;
  }
  const Overlap found = plan::overlap(written.layout, slot.layout, apart);
  if (found == Overlap::No) return;
  if (!is_input) {
    refuse(ErrorKind::Value, "{} {} {}; each output needs memory of its own",
           formula.operand_name(out), found == Overlap::Yes ? "overlaps" : "may overlap",
           formula.operand_name(other));
  }
  if (found == Overlap::Yes && !is_table && !call.dialect.rules().overlap_is_copied) {
    refuse(ErrorKind::Value, "{} overlaps {} in part; pass a copy of that input",
           formula.operand_name(out), formula.operand_name(other));
  }
  aliasing.must_copy.set(other);
}

}  // namespace

Aliasing check_aliasing(const Call& call, const plan::CallPlan& plan) {
  Aliasing aliasing;
  for (std::size_t out = call.formula.parameters.size(); out < call.operands.size(); ++out) {
    if (!call.operands[out].is_array()) continue;
    if (!call.operands[out].writable) {
      refuse(ErrorKind::Value, "{} is read-only", call.formula.operand_name(out));
    }
    if (plan.slots[out].fresh || plan.iteration.elements == 0) continue;
    for (const std::size_t other : plan.operand_slots) {
      if (other < out) check_pair(call, plan, out, other, aliasing);
    }
  }
  return aliasing;
}

}  // namespace lanewise::call
