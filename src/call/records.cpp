#include "call/records.hpp"

#include <map>

#include "base/environment.hpp"
#include "base/fork.hpp"
#include "call/plan_cache.hpp"
#include "store/recipe.hpp"
#include "store/record.hpp"

namespace lanewise::call {
namespace {

// These change under Lock::Records. The record of the environment has the number 0.
auto& records = *new std::map<std::uint32_t, store::Record>;
constinit bool record_variable_is_read = false;
/// So that a call which asks takes no lock.
constinit std::atomic<bool> has_no_records = false;

}  // namespace

std::uint32_t open_record(const std::string& path) {
  const std::lock_guard lock(mutex(Lock::Records));
  records.try_emplace(last_record + 1, path);
  has_no_records = false;
  return ++last_record;
}

void close_record(std::uint32_t number) {
  const std::lock_guard lock(mutex(Lock::Records));
  if (auto closed = records.extract(number)) closed.mapped().flush();
}

bool is_recording() {
  if (has_no_records) return false;
  const std::lock_guard lock(mutex(Lock::Records));
  if (const auto path = environment_text("LANEWISE_RECORD"); path && !record_variable_is_read)
    records.try_emplace(0, std::string(*path));
  record_variable_is_read = true;
  has_no_records = records.empty();
  return !records.empty();
}

void record_kernels(const Call& call, const CachedPlan& plan) {
  if (plan.stages.empty() || !is_recording()) return;
  const ops::Lowered& lowered = plan.program->lowered;
  std::vector<std::string> lines;
  const auto add = [&](const ir::Stages& cut, std::span<const Stage> stages) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      lines.push_back(store::record_line(call.formula, call.operands, call.dialect, lowered, cut, i,
                                         stages[i].executable->recorded_accesses()));
    }
  };
  add(ir::Stages(lowered.kernel), {plan.unstaged ? &*plan.unstaged : plan.stages.data(), 1});
  if (plan.cut) add(*plan.cut, plan.stages);
  if (const auto large = stages_when_large(plan, call)) add(*large->cut, large->stages);
  const std::lock_guard lock(mutex(Lock::Records));
  for (auto& [number, record] : records) {
    for (const std::string& line : lines) record.add(line);
  }
}

}  // namespace lanewise::call
