#include "engine/probes.hpp"

#include <chrono>
#include <cstring>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/llvm/compiler.hpp"
#include "engine/bound_call.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::engine {

void interpret(const Call& call, Frontend& frontend) {
  BoundCall bound(call, frontend, std::make_shared<const CachedPlan>(make_plan(call, Target::Cpu)));
  ensure(bound.aliasing().must_copy.none(), "the interpreter does not copy inputs");
  bound.allocate_outputs();
  const plan::CallPlan& plan = bound.cached().plan;
  const ops::Lowered& lowered = bound.cached().program->lowered;
  std::vector<plan::Dims> strides;
  for (const std::size_t slot : plan.operand_slots) {
    strides.push_back(plan::broadcast_strides(plan.slots[slot].layout, plan.shape));
  }

  std::vector<std::uint64_t> inputs(lowered.inputs.size());
  std::vector<std::uint64_t> values(lowered.kernel.nodes.size());
  Faults faults = 0;
  for (std::int64_t element = 0; element < plan.iteration.elements; ++element) {
    const auto address = [&](std::size_t k) {
      char* place = bound.data()[k];
      std::int64_t rest = element;
      for (std::size_t dim = plan.shape.size(); dim-- > 0; rest /= plan.shape[dim]) {
        place += rest % plan.shape[dim] * strides[k][dim];
      }
      return place;
    };
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const DType dtype = call.operands[lowered.inputs[k]].dtype;
      inputs[k] = 0;
      std::memcpy(&inputs[k], address(k), static_cast<std::size_t>(itemsize(dtype)));
      if (dtype == DType::Bool) inputs[k] = inputs[k] != 0 ? 1 : 0;
    }
    faults |= static_cast<Faults>(ir::interpret(lowered.kernel, inputs, bound.uniforms(), values));
    for (std::size_t i = 0; i < lowered.kernel.results.size(); ++i) {
      std::memcpy(address(inputs.size() + i), &values[lowered.kernel.results[i]],
                  static_cast<std::size_t>(itemsize(lowered.output_dtype(i))));
    }
  }
  bound.report(faults);
}

double time_launch(const Call& call, Frontend& frontend, int repeats) {
  BoundCall bound(call, frontend);
  ensure(bound.cached().kernel && bound.aliasing().must_copy.none(), "there is no launch to time");
  bound.allocate_outputs();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) bound.launch();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

std::string assembly(const Call& call, const codegen::llvm::Isa& isa) {
  const CachedPlan made = make_plan(call, Target::Cpu);
  ensure(made.plan.iteration.elements != 0, "a call with no elements has no kernel");
  const auto source = emit_kernel(made.program->lowered.kernel, made.schedule.access, isa);
  const std::lock_guard lock(mutex(Lock::Compiler));
  return compile(source.text, isa, codegen::llvm::Output::Assembly);
}

}  // namespace lanewise::engine
