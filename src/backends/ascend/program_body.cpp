#include "backends/ascend/program_body.hpp"

#include <map>

#include "backends/ascend/executable.hpp"
#include "backends/ascend/handshake.hpp"
#include "backends/ascend/workers.hpp"
#include "backends/program_arguments.hpp"
#include "backends/tasks.hpp"
#include "base/text.hpp"
#include "binder/ascend/entries.hpp"
#include "codegen/ascend/workers.hpp"

namespace lanewise::backends::ascend {
namespace {

const Plan& plan_of(const program::PreparedCalls::Kernel& call) {
  return static_cast<const Plan&>(*call.plan->on_device);
}

/// A call's plan, with the places that its words have among the program's arguments.
Schedule placed(const program::PreparedCalls::Kernel& call, const ProgramArguments& layout) {
  Schedule schedule = plan_of(call).schedule();
  schedule.head.uniforms = layout.uniforms / 8 + call.first_uniform;
  for (std::size_t k = 0; k < call.buffers.size(); ++k) {
    auto& operand = schedule.operands[k];
    operand.place = operand.is_value != 0 ? layout.host_values.at(call.buffers[k]) / 8
                                          : ProgramArguments::kAddresses / 8 + call.buffers[k];
  }
  return schedule;
}

/// By their keys, so that programs of the same formulas share a kernel.
using Formulas = std::map<Digest, const Plan*>;

const runtime::ascend::Kernel& workers_for(runtime::ascend::Device& device,
                                           const Formulas& formulas) {
  std::string name;
  for (const auto& [key, plan] : formulas) name += hex(key);
  return find_workers(device, name, [&] {
    std::vector<std::string> routines;
    for (const auto& [key, plan] : formulas) routines.push_back(plan->routine().text);
    return codegen::ascend::emit_tasks(routines);
  });
}

}  // namespace

binder::Blueprint make_blueprint(const program::PreparedCalls& recording,
                                 const program::Aliases& aliases) {
  runtime::ascend::Device& device = runtime::ascend::Device::open(recording.place.value().index);
  Tasks tasks = make_tasks(recording, aliases, device.vector_cores());
  std::map<const Plan*, Digest> keys;
  Formulas formulas;
  for (const program::PreparedCalls::Kernel& call : recording.kernels) {
    const Plan* plan = &plan_of(call);
    if (!keys.contains(plan)) formulas.emplace(keys[plan] = plan->key(), plan);
  }

  const std::size_t steps = 3 * tasks.graph.size();
  std::vector<std::uint64_t> state;
  for (std::size_t task = 0; task < tasks.graph.size(); ++task) {
    state.insert(state.end(),
                 {steps + 2 * std::size_t{tasks.starts[task]},
                  steps + 2 * std::size_t{tasks.starts[task + 1]}, tasks.graph[task].parts});
  }
  state.resize(steps + 2 * tasks.order.size());
  const ProgramArguments layout(recording);
  for (std::size_t i = 0; i < tasks.order.size(); ++i) {
    const program::PreparedCalls::Kernel& call = recording.kernels[tasks.order[i]];
    state[steps + 2 * i] = static_cast<std::uint64_t>(
        std::distance(formulas.begin(), formulas.find(keys[&plan_of(call)])));
    state[steps + 2 * i + 1] = state.size();
    placed(call, layout).append_to(state);
  }
  const runtime::ascend::Kernel& workers = workers_for(device, formulas);
  const binder::Kind kind =
      handshake_failure(recording.place->index) ? binder::Kind::Ordered : binder::Kind::Handshake;
  return binder::ascend::complete({.tasks = std::move(tasks.graph),
                                   .argument_bytes = layout.bytes,
                                   .workers = static_cast<std::uint32_t>(tasks.workers),
                                   .state = std::move(state)},
                                  device, workers, kind);
}

}  // namespace lanewise::backends::ascend
