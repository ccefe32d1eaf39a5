#pragma once

#include <vector>

#include "call/call.hpp"
#include "plan/planner.hpp"

namespace lanewise::backends {

/// For each operand of the iteration: Single for a 0-d input, Index, or else Strided.
template <class Access>
std::vector<Access> fixed_accesses(const call::Call& call, const plan::CallPlan& plan) {
  std::vector<Access> fixed;
  for (std::size_t k = 0; k < plan.operand_slots.size(); ++k) {
    const auto& walked = plan.iteration.operands[k];
    fixed.push_back(walked.is_index ? Access::Index : Access::Strided);
    if (!walked.is_output && !walked.is_index && call.operands[plan.operand_slots[k]].rank == 0)
      fixed.back() = Access::Single;
  }
  return fixed;
}

}  // namespace lanewise::backends
