#include "engine/aliasing.hpp"

#include "base/error.hpp"
#include "plan/overlap.hpp"

namespace lanewise::engine {
namespace {

using plan::Overlap;

std::int64_t distance(const char* from, const char* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

}  // namespace

Aliasing check_aliasing(const Call& call, const plan::CallPlan& plan) {
  const ops::Formula& formula = call.formula;
  const std::size_t inputs = formula.parameters.size();
  Aliasing aliasing;
  for (std::size_t out = inputs; out < call.operands.size(); ++out) {
    if (!call.operands[out].is_array()) continue;
    if (!call.operands[out].writable) {
      refuse(ErrorKind::Value, "{} is read-only", formula.operand_name(out));
    }
    const auto& written = plan.slots[out];
    if (written.fresh || plan.iteration.elements == 0) continue;

    for (const std::size_t other : plan.operand_slots) {
      if (other == out) break;
      const auto& slot = plan.slots[other];
      if (slot.fresh) continue;
      const std::int64_t apart = distance(call.operands[out].data, call.operands[other].data);
      if (apart + slot.extent.high <= written.extent.low ||
          apart + slot.extent.low >= written.extent.high) {
        continue;
      }
      if (other < inputs && apart == 0 && plan::same_elements(slot.layout, written.layout)) {
        aliasing.in_place = true;
        continue;
      }
      const Overlap found = plan::overlap(written.layout, slot.layout, apart);
      if (found == Overlap::No) continue;
      if (other >= inputs) {
        refuse(ErrorKind::Value, "{} {} {}; each output needs memory of its own",
               formula.operand_name(out), found == Overlap::Yes ? "overlaps" : "may overlap",
               formula.operand_name(other));
      }
      if (found == Overlap::Yes && !call.dialect.rules().overlap_is_copied) {
        refuse(ErrorKind::Value, "{} overlaps {} in part; pass a copy of that input",
               formula.operand_name(out), formula.operand_name(other));
      }
      aliasing.must_copy.set(other);
    }
  }
  return aliasing;
}

}  // namespace lanewise::engine
