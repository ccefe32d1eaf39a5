#include "call/stages.hpp"

#include <cmath>
#include <numeric>

#include "backends/registry.hpp"
#include "base/arithmetic.hpp"
#include "base/exact_floats.hpp"
#include "base/text.hpp"
#include "call/plan_cache.hpp"
#include "ir/canonical.hpp"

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
    if (!call.formula.tables.empty() && made.program->lowered.kernel.is_table(roles.size()))
      role = Role::Table;
    roles.push_back(role);
  }
  return roles;
}

/// A job like `whole`, for one stage.
backends::Job job_of(const CachedPlan& made, const Call& call, const backends::Job& whole,
                     const std::shared_ptr<const ir::Stages>& cut, std::size_t index,
                     plan::Iteration iteration) {
  const ir::Stages::Stage& stage = cut->stages[index];
  backends::Job job = whole;
  job.kernel = {cut, &stage.kernel};
  job.digest = ir::digest(stage.kernel);
  job.iteration = std::move(iteration);
  const plan::TargetInfo& target = plan::info(job.target);
  job.choice = plan::choose_within(
      job.iteration, target, plan::info(call.config.limits.value_or(job.target)),
      call.config.prefer_block.value_or(target.prefer_block),
      [&](std::size_t k) { return operand_name(made, call.formula, stage.arrays[k]); });
  job.roles.clear();
  for (const std::uint32_t array : stage.arrays)
    job.roles.push_back(array < cut->given ? whole.roles[array] : Role::Array);
  return job;
}

/// The stages that are best for an iteration of this shape. Nothing if that is one stage.
std::optional<StageList> cut_up(const CachedPlan& made, const Call& call,
                                const backends::Job& whole, const plan::Dims& shape) {
  if (!has_broadcast(whole.iteration)) return std::nullopt;
  const backends::Backend& backend = backends::backend_of(whole.target);
  const std::optional<plan::StagePrices> prices = backend.stage_prices(whole);
  auto chosen =
      prices ? choose_stages(*whole.kernel, whole.iteration, shape, *prices) : std::nullopt;
  if (!chosen) return std::nullopt;

  StageList list;
  list.cut = std::make_shared<const ir::Stages>(std::move(*chosen));
  const std::vector<plan::Iteration> iterations = stage_iterations(*list.cut, whole.iteration);
  for (const auto& [dtype, stage] : list.cut->temporaries) {
    const std::int64_t elements = iterations[stage].elements;
    list.temporaries.push_back({dtype, elements, list.scratch_bytes});
    list.scratch_bytes += static_cast<std::size_t>(round_up(elements * itemsize(dtype), 64));
  }
  for (std::size_t i = 0; i < iterations.size(); ++i) {
    std::shared_ptr<backends::Executable> executable;
    try {
      executable = backend.make_executable(job_of(made, call, whole, list.cut, i, iterations[i]));
    } catch (const Error&) {  // A device may have no room for a stage's operands, or lack a dtype.
    }
    if (!executable) return std::nullopt;
    list.nanoseconds += executable->effort().nanoseconds;
    list.stages.push_back({std::move(executable), list.cut->stages[i].arrays});
  }
  return list;
}

void add_row_stages(StageList& list, const backends::Job& job, const plan::RowLoops& loops) {
  const auto [stages, bytes] = backends::backend_of(job.target).make_row_stages(job, loops);
  if (bytes != 0) list.temporaries.push_back({DType::UInt8, bytes, 0});
  list.scratch_bytes = static_cast<std::size_t>(bytes);
  std::vector<std::uint32_t> operands(job.roles.size() + list.temporaries.size());
  std::iota(operands.begin(), operands.end(), 0U);
  for (const auto& executable : stages) {
    list.stages.push_back({executable, operands});
    list.nanoseconds += executable->effort().nanoseconds;
  }
}

}  // namespace

StageList::StageList(Stage only) : nanoseconds(only.executable->effort().nanoseconds) {
  stages.push_back(std::move(only));
}

void add_stages(CachedPlan& plan, const Call& call, Target target) {
  const LoweredFormula& program = *plan.program;
  backends::Job job{{plan.program, &program.lowered.kernel},
                    program.kernel_digest,
                    plan.plan.iteration,
                    plan.plan.choice,
                    roles_of(plan, call),
                    program.rules,
                    call.threads,
                    target,
                    plan.place,
                    call.is_recorded};
  if (plan.plan.loops) return add_row_stages(plan, job, *plan.plan.loops);
  Stage whole{backends::backend_of(target).make_executable(std::move(job)),
              std::vector<std::uint32_t>(plan.plan.operand_slots.size())};
  if (!whole.executable) return;
  std::iota(whole.operands.begin(), whole.operands.end(), 0U);
  StageList& list = plan;
  if (auto several = cut_up(plan, call, whole.executable->job(), plan.plan.iteration.shape)) {
    list = std::move(*several);
    plan.unstaged = std::move(whole);
  } else {
    list = StageList(std::move(whole));
  }
}

std::optional<StageList> stages_when_large(const CachedPlan& plan, const Call& call) {
  const ExactFloats exact;
  if (plan.plan.loops) return std::nullopt;
  constexpr double kLarge = 1 << 22;
  const backends::Job& whole = plan.unstaged.value_or(plan.stages.front()).executable->job();
  const double side = std::pow(kLarge, 1 / static_cast<double>(whole.iteration.rank()));
  return cut_up(plan, call, whole,
                plan::Dims(whole.iteration.rank(), std::max(2L, std::lround(side))));
}

std::string operand_name(const CachedPlan& plan, const ops::Formula& formula,
                         std::uint32_t operand) {
  const std::vector<std::size_t>& slots = plan.plan.operand_slots;
  if (operand < slots.size()) return formula.operand_name(slots[operand]);
  return fmt::format("temporary {}", operand - slots.size() + 1);
}

}  // namespace lanewise::call
