#include "graph/reductions.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "graph/costs.hpp"
#include "graph/passes.hpp"
#include "graph/views.hpp"
#include "ops/formula_cache.hpp"
#include "ops/reductions.hpp"
#include "plan/rows.hpp"

namespace lanewise::graph {
namespace {

/// Gives the call these rows, and says so in each of its reduced results.
void set_rows(Graph& graph, Node& call, const ops::Rows& rows) {
  const ops::Formula& formula = *call.formula;
  const std::array key{formula.id, rows.axes};
  for (std::size_t i = 0; i < rows.is_reduced.size(); ++i) {
    if (!rows.is_reduced[i]) continue;
    Argument& result = call.arguments[formula.parameters.size() + i];
    const plan::Layout& layout = *result.view.layout;
    result.reduced =
        graph.intern({plan::reduced_shape(layout.shape, rows), layout.strides, layout.itemsize});
  }
  call.formula = ops::find_formula(ops::MadeAs::WithRows, key, [&] {
    ops::FormulaBuilder builder(formula.name, formula.parameters);
    std::vector<ops::StepId> inputs(formula.parameters.size());
    std::iota(inputs.begin(), inputs.end(), 0);
    std::vector<ops::StepId> results = builder.call(formula, inputs);
    builder.set_rows(rows);
    return std::move(builder).finish(std::move(results));
  });
}

View slice_of(Graph& graph, const View& view, std::size_t dim, std::int64_t index) {
  const Strided part = select({view.offset, *view.layout}, static_cast<std::int64_t>(dim), index);
  return {view.buffer, view.dtype, part.offset, graph.intern(part.layout)};
}

/// The same operations in the same order as the reduction's, so the same bits.
std::shared_ptr<const ops::Formula> unrolled(const std::string& name, std::int64_t length) {
  ops::FormulaBuilder builder(name,
                              std::vector<std::string>(static_cast<std::size_t>(length), "input"));
  const auto apply = [&](std::string_view op, std::initializer_list<ops::StepId> args) {
    return builder.apply(ops::find_op(op), args);
  };
  const auto number = [&](std::int64_t value) {
    return builder.constant({DType::Int64, Scalar::Kind::Weak, static_cast<std::uint64_t>(value)});
  };
  std::vector<ops::StepId> terms;
  terms.reserve(static_cast<std::size_t>(length));
  for (ops::StepId i = 0; i < length; ++i)
    terms.push_back(name == "norm_2" ? apply("mul", {i, i}) : i);
  for (std::size_t step = 1; step < terms.size(); step *= 2) {
    for (std::size_t i = 0; i + step < terms.size(); i += 2 * step)
      terms[i] = apply("add", {terms[i], terms[i + step]});
  }
  ops::StepId result =
      name == "norm_2" ? apply("sqrt", {terms[0]}) : apply("add", {terms[0], number(0)});
  if (name == "mean") result = apply("div", {result, number(length)});
  return std::move(builder).finish({result});
}

/// So that a sum over three coordinates fuses with a reduction over another axis.
bool try_unrolling(Graph& graph, Node& call, const ops::Rows& rows) {
  const ops::Formula& formula = *call.formula;
  const std::size_t rank = call.shape().size();
  if (formula.steps.size() != 2 || formula.results.size() != 1 || formula.results[0] != 1 ||
      formula.steps[1].reduction == nullptr || !std::has_single_bit(rows.axes) || rank < 2)
    return false;
  const std::string name(formula.steps[1].reduction->name);
  const View input = call.arguments[0].view;
  const std::size_t dim = rank - 1 - static_cast<std::size_t>(std::countr_zero(rows.axes));
  const std::int64_t length = call.shape()[dim];
  if ((name != "sum" && name != "mean" && name != "norm_2") || length > kLongestUnrolled ||
      (input.dtype != DType::Float32 && input.dtype != DType::Float64))
    return false;
  const auto slice = [&](const View& view, std::int64_t index) {
    return slice_of(graph, view, dim, index);
  };
  const View output = slice(call.arguments[1].view, 0);
  call.arguments.clear();
  for (std::int64_t i = 0; i < length; ++i)
    call.arguments.push_back(Argument::read(slice(input, i)));
  call.arguments.push_back(Argument::write(output));
  call.length += static_cast<std::uint32_t>(length);
  const std::array key{formula.id, static_cast<std::uint64_t>(length)};
  call.formula =
      ops::find_formula(ops::MadeAs::Unrolled, key, [&] { return unrolled(name, length); });
  return true;
}

/// A view of one element for each row, as one that repeats along the rows of a loop over `shape`.
std::optional<View> along_rows(Graph& graph, View view, const plan::Dims& shape,
                               const ops::Rows& rows) {
  const ops::Rows dropped{rows.axes, false};
  const plan::Dims kept = plan::reduced_shape(shape, dropped);
  if (view.layout->shape != (kept.empty() ? plan::Dims{1} : kept)) return std::nullopt;
  plan::Layout layout = plan::with_reduced_axes(*view.layout, shape.size(), dropped);
  layout.shape = shape;
  view.layout = graph.intern(layout);
  return view;
}

/// If the call reads just what `producer` wrote to `written`, makes it loop as the producer does.
bool take_rows(Graph& graph, Node& call, const View& read, const Node& producer,
               const View& written) {
  const ops::Rows rows{producer.formula->rows.value().axes, true,
                       std::vector<bool>(call.formula->results.size(), true)};
  // Work for each row runs after the work for each element has been stored. In rows of one element
  // the two could share an array, and a read would then see a later write.
  if (plan::element_count(call.shape()) == plan::element_count(producer.shape())) return false;
  if (producer.can_fail || !(producer.settings == call.settings) ||
      along_rows(graph, read, producer.shape(), rows) != written)
    return false;
  for (Argument& argument : call.arguments) {
    if (argument.is_array())
      argument.view = along_rows(graph, argument.view, producer.shape(), rows).value();
  }
  set_rows(graph, call, rows);
  return true;
}

}  // namespace

bool widen_reduced_results(Graph& graph, Node& call) {
  const ops::Rows& rows = call.formula->rows.value();
  const std::size_t inputs = call.formula->parameters.size();
  plan::Dims shape;
  for (const Argument& input : std::span(call.arguments).first(inputs)) {
    if (input.is_array()) plan::broadcast_with(shape, input.view.layout->shape);
  }
  if (plan::element_count(shape) == 0) {
    call.can_fail = true;
    return false;
  }
  for (std::size_t i = 0; i < rows.is_reduced.size(); ++i) {
    if (!rows.is_reduced[i]) continue;
    View& view = call.arguments[inputs + i].view;
    const plan::Layout whole = plan::with_reduced_axes(*view.layout, shape.size(), rows);
    view.layout = graph.intern({shape, plan::broadcast_strides(whole, shape), whole.itemsize});
  }
  return true;
}

void fit_rows_to_loop(Graph& graph, Node& call, const plan::Dims& shape) {
  const ops::Rows& given = call.formula->rows.value();
  ops::Rows rows{0, true, given.is_reduced};
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] != 1 || call.indices != 0)
      rows.axes = rows.axes << 1U | (given.has(dim, shape.size()) ? 1U : 0U);
  }
  if (try_unrolling(graph, call, rows)) return;
  call.reductions = static_cast<std::uint8_t>(std::min<std::ptrdiff_t>(
      std::ranges::count(call.formula->steps, ops::Step::Kind::Reduce, &ops::Step::kind),
      kMostReductions));
  set_rows(graph, call, rows);
}

bool append_slices(Graph& graph, const Node& call, std::size_t dim, std::vector<Node>& nodes) {
  if (!call.has_rows() || call.can_fail || call.indices != 0 || call.has_tables()) return false;
  const std::size_t rank = call.shape().size();
  ops::Rows rows = call.formula->rows.value();
  if (rows.has(dim, rank) || call.shape()[dim] * call.reductions > kMostReductions ||
      std::ranges::count(rows.is_reduced, false) != 0)
    return false;
  const std::uint64_t after = (std::uint64_t{1} << (rank - 1 - dim)) - 1;
  rows.axes = (rows.axes >> 1U & ~after) | (rows.axes & after);
  for (std::int64_t index = 0; index < call.shape()[dim]; ++index) {
    Node& slice = nodes.emplace_back(call);
    for (Argument& argument : slice.arguments) {
      if (argument.is_array()) argument.view = slice_of(graph, argument.view, dim, index);
    }
    set_rows(graph, slice, rows);
  }
  return true;
}

bool loop_over_rows(Graph& graph, const Dependencies& dependencies) {
  bool changed = false;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    Node& call = graph.nodes[id];
    if (call.is_foreign() || call.can_fail || call.indices != 0 || call.has_tables()) continue;
    for (std::size_t i = 0; !call.has_rows() && i < call.arguments.size(); ++i) {
      const Dependencies::Access& access = dependencies[dependencies.id_of(id, i)];
      if (!access.is_covered) continue;
      const Node& producer = graph.nodes[dependencies[access.source].node];
      const Argument& written = producer.arguments[dependencies.argument_of(access.source)];
      if (written.reduced != nullptr)
        changed |= take_rows(graph, call, View(call.arguments[i].view), producer, written.view);
    }
  }
  return changed;
}

}  // namespace lanewise::graph
