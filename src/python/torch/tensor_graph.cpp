#include "python/torch/tensor_graph.hpp"

#include "base/fork.hpp"
#include "call/plan_cache.hpp"
#include "plan/planner.hpp"

namespace lanewise::python::torch {

TensorGraph::ValueId TensorGraph::add(std::variant<Tensor, Scalar> value) {
  values_.push_back(std::move(value));
  return static_cast<ValueId>(values_.size() - 1);
}

graph::View TensorGraph::view_of(ValueId id) {
  const Tensor& own = tensor(id);
  return {own.buffer, own.dtype, own.strided.offset, graph_.intern(own.strided.layout)};
}

TensorGraph::ValueId TensorGraph::add_input(const Operand& input) {
  if (!input.is_array()) return add(input.to_scalar());
  return add(Tensor{graph_.add_buffer({.place = input.place, .is_kept = false}),
                    input.dtype,
                    {0, plan::checked_layout(input, [] { return "a tensor"; })}});
}

std::optional<TensorGraph::ValueId> TensorGraph::add_view(ViewKind kind, ValueId base,
                                                          std::span<const ValueId> arguments) {
  plan::Dims given;
  for (const ValueId id : arguments)
    given.push_back(static_cast<std::int64_t>(std::get<Scalar>(values_.at(id)).bits));
  const Tensor& whole = tensor(base);
  std::optional<graph::Strided> view;
  switch (kind) {
    case ViewKind::Reshape: view = graph::reshape(whole.strided, given); break;
    case ViewKind::Permute: view = graph::permute(whole.strided, given); break;
    case ViewKind::Expand: view = graph::broadcast(whole.strided, given); break;
    case ViewKind::Select: view = graph::select(whole.strided, given.at(0), given.at(1)); break;
    case ViewKind::Slice:
      view = graph::slice(whole.strided, given.at(0), given.at(1), given.at(2), given.at(3));
  }
  if (!view) return std::nullopt;
  return add(Tensor{whole.buffer, whole.dtype, std::move(*view)});
}

TensorGraph::ValueId TensorGraph::add_copy(ValueId tensor) {
  static constinit PerProcess<std::shared_ptr<const ops::Formula>> row_major;
  const auto make = [] {
    ops::FormulaBuilder builder("copy", {"input"});
    builder.take_strides_from({});
    return std::move(builder).finish({0});
  };
  return add_call(*row_major.get(make), std::array{tensor});
}

TensorGraph::ValueId TensorGraph::add_call(const ops::Formula& formula,
                                           std::span<const ValueId> inputs) {
  std::vector<Operand> operands;
  std::vector<graph::Argument> arguments;
  for (const ValueId id : inputs) {
    if (const Scalar* number = std::get_if<Scalar>(&values_.at(id))) {
      operands.push_back(Operand::scalar(*number));
      arguments.push_back(graph::Argument::of(*number));
      continue;
    }
    const graph::View& view = arguments.emplace_back(graph::Argument::read(view_of(id))).view;
    operands.push_back(Operand::array(nullptr, view.dtype, view.layout->shape,
                                      view.layout->strides.data(), 1, false,
                                      graph_.buffers[view.buffer].place));
  }
  operands.resize(inputs.size() + formula.results.size(), Operand::absent());
  const call::Call call{.formula = formula,
                        .operands = operands,
                        .dialect = settings_.dialect,
                        .config = {},
                        .threads = 1,
                        .binds_only = true};
  backends::Caller caller;
  const auto bound =
      call::naming_errors(formula.name, [&] { return call::find_plan(call, caller); });
  const ops::Lowered& lowered = bound->program->lowered;
  const auto first = static_cast<ValueId>(values_.size());
  for (std::size_t i = 0; i < formula.results.size(); ++i) {
    const plan::CallPlan::Slot& slot = bound->plan.slots[inputs.size() + i];
    const graph::BufferId buffer = graph_.add_buffer({bound->place, slot.extent.high, false});
    const ValueId result = add(Tensor{buffer, lowered.output_dtype(i), {0, slot.layout}});
    arguments.push_back(graph::Argument::write(view_of(result)));
  }
  graph::Settings settings = settings_;
  settings.place = bound->place;
  if (bound->has_elements())
    graph_.add_call(formula, lowered, bound->can_fail, settings, std::move(arguments));
  return first;
}

void TensorGraph::add_foreign(std::span<const ValueId> reads, std::span<const ValueId> writes) {
  std::vector<graph::Argument> arguments;
  for (const ValueId id : reads) arguments.push_back(graph::Argument::read(view_of(id)));
  for (const ValueId id : writes) arguments.push_back(graph::Argument::write(view_of(id)));
  graph_.add_foreign(std::move(arguments));
}

}  // namespace lanewise::python::torch
