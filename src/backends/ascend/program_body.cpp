#include "backends/ascend/program_body.hpp"

#include <map>

#include "backends/ascend/executable.hpp"
#include "backends/ascend/handshake.hpp"
#include "backends/ascend/workers.hpp"
#include "backends/program_work.hpp"
#include "backends/tasks.hpp"
#include "base/text.hpp"
#include "binder/ascend/entries.hpp"
#include "codegen/ascend/workers.hpp"

namespace lanewise::backends::ascend {
namespace {

const AscendExecutable& executable_of(const ProgramKernel& call) {
  return static_cast<const AscendExecutable&>(*call.executable);
}

/// A call's plan, with the places that its words have among the program's arguments.
Schedule placed(const ProgramKernel& call, const ProgramArguments& layout) {
  Schedule schedule = executable_of(call).schedule();
  schedule.head.uniforms = layout.uniforms / 8 + call.first_uniform;
  for (std::size_t k = 0; k < call.slots.size(); ++k) {
    auto& operand = schedule.operands[k];
    operand.place = operand.is_value != 0 ? layout.values.at(call.slots[k]) / 8
                                          : ProgramArguments::kAddresses / 8 + call.slots[k];
  }
  return schedule;
}

/// By their keys, so that programs of the same formulas share a kernel.
using Formulas = std::map<Digest, const AscendExecutable*>;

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

binder::Blueprint make_blueprint(const ProgramWork& work) {
  runtime::ascend::Device& device = runtime::ascend::Device::open(work.place.index);
  Tasks tasks = make_tasks(work.kernels, device.vector_cores());
  std::map<const AscendExecutable*, Digest> keys;
  Formulas formulas;
  for (const ProgramKernel& call : work.kernels) {
    const AscendExecutable* plan = &executable_of(call);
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
  const ProgramArguments& layout = work.layout;
  for (std::size_t i = 0; i < tasks.order.size(); ++i) {
    const ProgramKernel& call = work.kernels[tasks.order[i]];
    state[steps + 2 * i] = static_cast<std::uint64_t>(
        std::distance(formulas.begin(), formulas.find(keys[&executable_of(call)])));
    state[steps + 2 * i + 1] = state.size();
    placed(call, layout).append_to(state);
  }
  const runtime::ascend::Kernel& workers = workers_for(device, formulas);
  const binder::Kind kind =
      handshake_failure(work.place.index) ? binder::Kind::Ordered : binder::Kind::Handshake;
  return binder::ascend::complete({.tasks = std::move(tasks.graph),
                                   .argument_bytes = layout.bytes,
                                   .workers = static_cast<std::uint32_t>(tasks.workers),
                                   .state = std::move(state)},
                                  device, workers, kind);
}

}  // namespace lanewise::backends::ascend
