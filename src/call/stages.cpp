#include "call/stages.hpp"

#include <numeric>

#include "backends/registry.hpp"

namespace lanewise::call {
namespace {

using backends::Role;

/// For each operand of the call's iteration.
std::vector<Role> roles_of(const CachedPlan& made, const Call& call) {
  std::vector<Role> roles;
  for (const auto& walked : made.plan.iteration.operands) {
    const std::size_t slot = made.plan.operand_slots[roles.size()];
    Role role = walked.is_index ? Role::Index : Role::Array;
    if (!walked.is_index && !walked.is_output && call.operands[slot].rank == 0)
      role = call.operands[slot].place == made.place ? Role::Single : Role::Value;
    roles.push_back(role);
  }
  return roles;
}

}  // namespace

void add_stages(CachedPlan& plan, const Call& call, Target target) {
  const LoweredFormula& program = *plan.program;
  auto executable =
      backends::backend_of(target).make_executable({{plan.program, &program.lowered.kernel},
                                                    program.kernel_digest,
                                                    plan.plan.iteration,
                                                    plan.plan.choice,
                                                    roles_of(plan, call),
                                                    program.rules,
                                                    call.threads,
                                                    target,
                                                    plan.place,
                                                    call.is_recorded});
  if (!executable) return;
  std::vector<std::uint32_t> operands(plan.plan.operand_slots.size());
  std::iota(operands.begin(), operands.end(), 0U);
  plan.nanoseconds = executable->effort().nanoseconds;
  plan.stages.push_back({std::move(executable), std::move(operands)});
}

}  // namespace lanewise::call
