#include "python/torch/region.hpp"

#include <algorithm>

#include "graph/fuse.hpp"
#include "graph/liveness.hpp"
#include "lanewise/limits.hpp"
#include "python/arrays/operands.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

/// Sets of layouts that a region remembers.
constexpr std::size_t kMostKnown = 16;

}  // namespace

Region::Fused Region::fuse(std::span<const Operand> inputs, const graph::Settings& settings) const {
  TensorGraph built(settings);
  // A reshape that has to copy adds a value of its own, so the numbers may differ.
  std::vector<ValueId> values;
  for (const Operand& input : inputs) values.push_back(built.add_input(input));
  std::vector<ValueId> given;
  for (const auto& [action, arguments] : instructions_) {
    given.clear();
    for (const ValueId id : arguments) given.push_back(values.at(id));
    if (const auto* number = std::get_if<Scalar>(&action)) {
      values.push_back(built.add_input(Operand::scalar(*number)));
    } else if (const auto* kind = std::get_if<TensorGraph::ViewKind>(&action)) {
      const auto sizes = std::span(given).subspan(1);
      std::optional<ValueId> view = built.add_view(*kind, given[0], sizes);
      if (!view) view = built.add_view(*kind, built.add_copy(given[0]), sizes);
      values.push_back(view.value());
    } else {
      const ops::Formula& formula = *std::get<std::shared_ptr<const ops::Formula>>(action);
      const ValueId first = built.add_call(formula, given);
      for (ValueId i = 0; i < formula.results.size(); ++i) values.push_back(first + i);
    }
  }

  Fused fused;
  graph::Graph& graph = built.graph();
  for (const ValueId id : outputs_)
    graph.buffers[fused.allocated.emplace_back(built.tensor(values.at(id))).buffer].is_kept = true;
  graph::fuse(graph);
  graph::share_temporaries(graph, 1);
  const auto lifetimes = graph::find_lifetimes(graph);
  for (graph::BufferId id = 0; id < lifetimes.size(); ++id) {
    const graph::Buffer& buffer = graph.buffers[id];
    if (lifetimes[id] && buffer.bytes != 0 && !buffer.is_kept)
      fused.allocated.push_back({id, DType::UInt8, {0, {{buffer.bytes}, {1}, 1}}});
  }
  fused.graph = std::move(graph);
  return fused;
}

std::shared_ptr<const Region::Fused> Region::find_fused(std::span<const Operand> inputs) {
  const graph::Settings settings{.dialect = {Framework::PyTorch, installed()->default_float()},
                                 .threads = call::threads_for({}, installed()->threads())};
  const auto key = [&](auto&& word) {
    word(static_cast<std::uint64_t>(settings.threads) << 8U |
         static_cast<std::uint64_t>(settings.dialect.default_float));
    call::dtypes_key(inputs, word);
    call::layouts_key(inputs, word);
    for (const Operand& input : inputs) word(input.bits);
  };
  const auto newest = std::find_if(known_.rbegin(), known_.rend(), [&](const auto& known) {
    return call::equals(known->key, key);
  });
  if (newest != known_.rend()) return *newest;
  Fused fused = fuse(inputs, settings);
  fused.key = call::copy_of(key);
  if (known_.size() == kMostKnown) known_.erase(known_.begin());
  return known_.emplace_back(std::make_shared<const Fused>(std::move(fused)));
}

nanobind::object Region::run(std::span<PyObject* const> inputs) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (PyObject* input : inputs) {
    operands.push_back(naming("an input of a compiled graph", [&] {
      return is_tensor(input) ? describe_array(input, Framework::PyTorch, false, false)
                              : describe_number(input);
    }));
  }
  const std::shared_ptr<const Fused> fused = find_fused(operands);
  const graph::Graph& graph = fused->graph;

  // The tensors among the inputs have the first buffers.
  std::vector<char*> addresses(graph.buffers.size());
  auto address = addresses.begin();
  for (const Operand& operand : operands) {
    if (operand.is_array()) *address++ = operand.data;
  }
  // Temporaries are tensors too, so that PyTorch's allocator orders their reuse on a device.
  nanobind::object made = nanobind::steal(PyTuple_New(std::ssize(fused->allocated)));
  Py_ssize_t count = 0;
  for (const auto& [buffer, dtype, strided] : fused->allocated) {
    PyObject* tensor =
        made ? installed()->allocate(dtype, strided.layout.shape, strided.layout.strides,
                                     graph.buffers[buffer].place, addresses[buffer])
             : nullptr;
    if (tensor == nullptr) throw nanobind::python_error();
    PyTuple_SET_ITEM(made.ptr(), count++, tensor);
  }

  // As with PyTorch's own ops, a GPU raises nothing for a division by zero.
  Frontend frontend({}, /*waits_for_faults=*/false);
  std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init)
  const auto address_of = [&](graph::BufferId id) { return addresses[id]; };
  for (const graph::Node& node : graph.nodes) {
    call::run({*node.formula, graph::operands_of(graph, node, address_of, room),
               node.settings.dialect, node.settings.config, node.settings.threads},
              frontend);
  }
  if (fused->allocated.size() == outputs_.size()) return made;
  return made[nanobind::slice(outputs_.size())];
}

}  // namespace lanewise::python::torch
