#include "call/probes.hpp"

#include <chrono>
#include <cstring>

#include "base/error.hpp"
#include "call/bound_call.hpp"
#include "call/launch.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::call {
namespace {

/// An element's bits, and those of its imaginary part.
std::pair<std::uint64_t, std::uint64_t> load(const char* place, DType dtype) {
  const auto bytes = static_cast<std::size_t>(itemsize(part_dtype(dtype)));
  std::uint64_t bits = 0;
  std::uint64_t imaginary = 0;
  std::memcpy(&bits, place, bytes);
  if (is_complex(dtype)) std::memcpy(&imaginary, place + bytes, bytes);
  return {dtype == DType::Bool && bits != 0 ? 1 : bits, imaginary};
}

void put(char* place, const ir::Program& kernel, std::size_t result,
         std::span<const std::uint64_t> values) {
  const ir::Node& node = kernel.nodes[kernel.results[result]];
  const auto bytes = static_cast<std::size_t>(itemsize(part_dtype(node.dtype)));
  std::memcpy(place, &values[kernel.results[result]], bytes);
  if (is_complex(node.dtype)) std::memcpy(place + bytes, &values[node.args[1]], bytes);
}

}  // namespace

void interpret(const Call& call, Frontend& frontend) {
  Call unstaged = call;
  unstaged.binds_only = true;
  BoundCall bound(call, frontend, std::make_shared<const CachedPlan>(make_plan(unstaged)));
  ensure(bound.cached().backend->traits.is_addressable,
         "the interpreter reads only the host's memory");
  ensure(!call.formula.rows, "the interpreter does not reduce");
  ensure(bound.aliasing().must_copy.none(), "the interpreter does not copy inputs");
  bound.allocate_outputs();
  const plan::CallPlan& plan = bound.cached().plan;
  const ops::Lowered& lowered = bound.cached().program->lowered;
  std::vector<plan::Dims> strides;
  for (const std::size_t slot : plan.operand_slots) {
    const bool is_table = lowered.kernel.is_table(strides.size());
    strides.push_back(is_table ? plan::Dims(plan.shape.size())
                               : plan::broadcast_strides(plan.slots[slot].layout, plan.shape));
  }

  const std::size_t count = lowered.inputs.size();
  std::vector<std::uint64_t> inputs(2 * count);
  std::vector<std::uint64_t> values(lowered.kernel.nodes.size());
  backends::Faults faults = 0;
  for (std::int64_t element = 0; element < plan.iteration.elements; ++element) {
    const auto offset = [&](std::size_t k) {
      std::int64_t bytes = 0;
      std::int64_t rest = element;
      for (std::size_t dim = plan.shape.size(); dim-- > 0; rest /= plan.shape[dim]) {
        bytes += rest % plan.shape[dim] * strides[k][dim];
      }
      return bytes;
    };
    for (std::size_t k = 0; k < count; ++k) {
      if (plan.iteration.operands[k].is_index) {
        inputs[k] = static_cast<std::uint64_t>(offset(k) / itemsize(DType::Int64));
      } else {
        std::tie(inputs[k], inputs[count + k]) =
            load(bound.data()[k] + offset(k), call.operands[plan.operand_slots[k]].dtype);
      }
    }
    faults |= static_cast<backends::Faults>(
        ir::interpret(lowered.kernel, inputs, bound.uniforms(), values, bound.data()));
    for (std::size_t i = 0; i < lowered.kernel.results.size(); ++i)
      put(bound.data()[count + i] + offset(count + i), lowered.kernel, i, values);
  }
  bound.report(faults);
}

double time_launch(const Call& call, Frontend& frontend, int repeats) {
  BoundCall bound(call, frontend);
  const CachedPlan& plan = bound.cached();
  ensure(plan.has_elements() && !plan.backend->traits.queues_launches &&
             bound.aliasing().must_copy.none(),
         "there is no launch to time");
  bound.allocate_outputs();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) launch(plan, bound.arguments(), {frontend.team()});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

std::string assembly(const Call& call, std::string_view instruction_set) {
  const CachedPlan made = make_plan(call);
  ensure(!made.stages.empty(), "a call with no elements has no kernel");
  std::string all;
  for (const Stage& stage : made.stages) all += stage.executable->assembly(instruction_set);
  return all;
}

}  // namespace lanewise::call
