#include "python/torch/tensor_graph.hpp"

#include <algorithm>

#include "base/fork.hpp"
#include "plan/planner.hpp"

namespace lanewise::python::torch {
namespace {

/// A call is cut into no more pieces than this, and into no runs of memory that are shorter.
constexpr std::size_t kMostPieces = 4;
constexpr std::int64_t kShortestRun = 8;

const ops::Formula& row_major_copy() {
  static constinit PerProcess<std::shared_ptr<const ops::Formula>> formula;
  return *formula.get([] {
    ops::FormulaBuilder builder("copy", {"input"});
    builder.take_strides_from({});
    return std::move(builder).finish({0});
  });
}

}  // namespace

TensorGraph::ValueId TensorGraph::add(Value value) {
  values_.push_back(std::move(value));
  return static_cast<ValueId>(values_.size() - 1);
}

graph::View TensorGraph::view_of(const Tensor& whole) {
  return {whole.buffer, whole.dtype, whole.strided.offset, graph_.intern(whole.strided.layout)};
}

graph::Argument TensorGraph::argument_of(ValueId id) {
  const auto* number = std::get_if<graph::Argument>(&values_.at(id));
  return number != nullptr ? *number : graph::Argument::read(view_of(tensor(id)));
}

TensorGraph::ValueId TensorGraph::add_input(const Operand& input, std::uint32_t variable) {
  if (!input.is_array()) return add(graph::Argument::of(input.to_scalar(), variable));
  return add(Tensor{graph_.add_buffer({.place = input.place, .is_kept = false}),
                    input.dtype,
                    {0, plan::checked_layout(input, [] { return "a tensor"; })}});
}

std::optional<TensorGraph::ValueId> TensorGraph::add_view(ViewKind kind, ValueId base,
                                                          std::span<const ValueId> arguments) {
  plan::Dims given;
  for (const ValueId id : arguments)
    given.push_back(
        static_cast<std::int64_t>(std::get<graph::Argument>(values_.at(id)).number.bits));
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
  return add_call(row_major_copy(), std::array{tensor});
}

std::shared_ptr<const call::CachedPlan> TensorGraph::bind(
    const ops::Formula& formula, std::span<const graph::Argument> inputs) const {
  std::vector<Operand> operands;
  for (const graph::Argument& input : inputs) {
    const graph::View& view = input.view;
    operands.push_back(input.is_array() ? Operand::array(nullptr, view.dtype, view.layout->shape,
                                                         view.layout->strides.data(), 1, false,
                                                         graph_.buffers[view.buffer].place)
                                        : Operand::scalar(input.number));
  }
  operands.resize(inputs.size() + formula.results.size(), Operand::absent());
  const call::Call call{.formula = formula,
                        .operands = operands,
                        .dialect = settings_.dialect,
                        .config = {},
                        .threads = 1,
                        .binds_only = true};
  backends::Caller caller;
  return call::naming_errors(formula.name, [&] { return call::find_plan(call, caller); });
}

void TensorGraph::add_node(const ops::Formula& formula, const call::CachedPlan& bound,
                           std::vector<graph::Argument> arguments) {
  if (!bound.has_elements()) return;
  graph::Settings settings = settings_;
  settings.place = bound.place;
  // A lookup that fails leaves only results that nobody sees, so it may share its kernel.
  const bool runs_alone = bound.can_fail && formula.tables.empty();
  graph_.add_call(formula, bound.program->lowered, runs_alone, settings, std::move(arguments));
}

TensorGraph::Pieces TensorGraph::find_pieces(std::span<const graph::Argument> inputs,
                                             const plan::Layout& result) const {
  Pieces pieces;
  for (const graph::Argument& input : inputs) {
    const auto cuts = input.is_array() ? cuts_.find(input.view.buffer) : cuts_.end();
    if (cuts == cuts_.end()) continue;
    const plan::Layout& layout = *input.view.layout;
    const auto& [stride, ends] = cuts->second;
    if (plan::element_count(layout.shape) != plan::element_count(result.shape)) continue;
    for (std::size_t dim = 0; dim < layout.rank(); ++dim) {
      if (layout.strides[dim] != stride || layout.shape[dim] != ends.back()) continue;
      if (!pieces.ends.empty() && pieces.from_last != layout.rank() - dim) return {};
      pieces.from_last = layout.rank() - dim;
      pieces.ends.insert(pieces.ends.end(), ends.begin(), ends.end());
    }
  }
  std::ranges::sort(pieces.ends);
  pieces.ends.erase(std::unique(pieces.ends.begin(), pieces.ends.end()), pieces.ends.end());
  if (pieces.ends.size() > kMostPieces) return {};
  std::int64_t start = 0;
  for (const std::int64_t end : pieces.ends) {
    const std::int64_t step = result.strides[result.rank() - pieces.from_last] / result.itemsize;
    if ((end - std::exchange(start, end)) * step < kShortestRun) return {};
  }
  return pieces;
}

graph::View TensorGraph::piece_of(graph::View view, const Pieces& pieces, std::size_t index) {
  const plan::Layout& layout = *view.layout;
  if (layout.rank() < pieces.from_last) return view;
  const std::size_t dim = layout.rank() - pieces.from_last;
  if (layout.shape[dim] != pieces.ends.back()) return view;  // It is broadcast.
  return view_of({view.buffer, view.dtype,
                  graph::slice({view.offset, layout}, static_cast<std::int64_t>(dim),
                               index == 0 ? 0 : pieces.ends[index - 1], pieces.ends[index], 1)});
}

TensorGraph::ValueId TensorGraph::add_call(const ops::Formula& formula,
                                           std::span<const ValueId> inputs) {
  std::vector<graph::Argument> arguments;
  for (const ValueId id : inputs) arguments.push_back(argument_of(id));
  const auto bound = bind(formula, arguments);
  const ops::Lowered& lowered = bound->program->lowered;
  Pieces pieces;
  if (!formula.rows && formula.tables.empty() && lowered.indices.empty() && !bound->can_fail) {
    pieces = find_pieces(arguments, bound->plan.slots[inputs.size()].layout);
  } else {
    // Its inputs are stored, so their later readers gain nothing by pieces.
    for (const graph::Argument& input : arguments) {
      if (input.is_array()) cuts_.erase(input.view.buffer);
    }
  }
  const auto first = static_cast<ValueId>(values_.size());
  for (std::size_t i = 0; i < formula.results.size(); ++i) {
    const plan::CallPlan::Slot& slot = bound->plan.slots[inputs.size() + i];
    const graph::BufferId buffer = graph_.add_buffer({bound->place, slot.extent.high, false});
    const ValueId result = add(Tensor{buffer, lowered.output_dtype(i), {0, slot.layout}});
    arguments.push_back(graph::Argument::write(view_of(tensor(result))));
    if (!pieces.ends.empty())
      cuts_[buffer] = {slot.layout.strides[slot.layout.rank() - pieces.from_last], pieces.ends};
  }
  for (std::size_t index = 0; index < pieces.ends.size(); ++index) {
    std::vector<graph::Argument> piece = arguments;
    for (graph::Argument& argument : piece) {
      if (argument.is_array()) argument.view = piece_of(argument.view, pieces, index);
    }
    add_node(formula, *bound, std::move(piece));
  }
  if (pieces.ends.empty()) add_node(formula, *bound, std::move(arguments));
  return first;
}

TensorGraph::ValueId TensorGraph::add_cat(std::span<const ValueId> parts, std::size_t dim,
                                          std::span<const std::size_t> order) {
  const Tensor first = tensor(parts.front());
  plan::Dims shape = first.strided.layout.shape;
  shape.at(dim) = 0;
  for (const ValueId part : parts) shape[dim] += tensor(part).strided.layout.shape.at(dim);
  const plan::Layout layout = plan::dense_layout(shape, order, itemsize(first.dtype));
  const graph::BufferId buffer = graph_.add_buffer(
      {graph_.buffers[first.buffer].place, plan::extent_of(layout).value().high, false});
  Cuts cuts{layout.strides[dim], {}};
  std::int64_t start = 0;
  for (const ValueId part : parts) {
    const std::int64_t end = start + tensor(part).strided.layout.shape[dim];
    if (end == start) continue;
    const Tensor piece{buffer, first.dtype,
                       graph::slice({0, layout}, static_cast<std::int64_t>(dim), start, end, 1)};
    ensure(piece.strided.layout.shape == tensor(part).strided.layout.shape,
           "the parts of a cat differ in shape");
    const std::array read{argument_of(part)};
    add_node(row_major_copy(), *bind(row_major_copy(), read),
             {read[0], graph::Argument::write(view_of(piece))});
    cuts.ends.push_back(start = end);
  }
  if (cuts.ends.size() > 1) cuts_[buffer] = std::move(cuts);
  return add(Tensor{buffer, first.dtype, {0, layout}});
}

void TensorGraph::add_foreign(std::span<const ValueId> reads, std::span<const ValueId> writes) {
  std::vector<graph::Argument> arguments;
  for (const ValueId id : reads) cuts_.erase(arguments.emplace_back(argument_of(id)).view.buffer);
  for (const ValueId id : writes) arguments.push_back(graph::Argument::write(view_of(tensor(id))));
  graph_.add_foreign(std::move(arguments));
}

}  // namespace lanewise::python::torch
