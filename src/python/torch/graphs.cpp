#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/names.hpp"
#include "graph/fuse.hpp"
#include "python/arrays/operands.hpp"
#include "python/bindings.hpp"
#include "python/formula/traces.hpp"
#include "python/torch/forms.hpp"
#include "python/torch/region.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

namespace nb = nanobind;
using ValueId = TensorGraph::ValueId;
using ValueIds = std::vector<ValueId>;

TensorGraph::ViewKind view_kind(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames{"reshape", "permute", "expand", "slice",
                                                   "select"};
  return find_named<TensorGraph::ViewKind>(kNames, name, "a kind of view");
}

/// For each node in its new order: its first origin, its name unless it is foreign, and the buffers
/// that it writes.
using Step = std::tuple<graph::NodeId, std::optional<std::string>, std::vector<graph::BufferId>>;

std::vector<Step> fused_steps(TensorGraph& self) {
  graph::fuse(self.graph());
  std::vector<Step> steps;
  for (const graph::Node& node : self.graph().nodes) {
    auto& [origin, name, written] = steps.emplace_back();
    origin = node.origins.front();
    if (!node.is_foreign()) name = node.formula->name;
    for (const graph::Argument& argument : node.arguments) {
      if (argument.writes()) written.push_back(argument.view.buffer);
    }
  }
  return steps;
}

void bind_tensor_graph(nb::module_& module) {
  nb::class_<TensorGraph>(module, "TensorGraph")
      .def(
          "__init__",
          [](TensorGraph* self) {
            new (self) TensorGraph({.dialect = {Framework::PyTorch, installed()->default_float()}});
          })
      .def("add_input",
           [](TensorGraph& self, nb::handle form) { return self.add_input(Form(form).operand()); })
      .def("add_view",
           [](TensorGraph& self, std::string_view kind, ValueId base, const ValueIds& arguments) {
             return self.add_view(view_kind(kind), base, arguments);
           })
      .def("add_call", [](TensorGraph& self, const Trace& trace,
                          const ValueIds& inputs) { return self.add_call(*trace.formula, inputs); })
      .def("add_cat",
           [](TensorGraph& self, const ValueIds& parts, std::size_t dim,
              const std::vector<std::size_t>& order) { return self.add_cat(parts, dim, order); })
      .def("add_foreign",
           [](TensorGraph& self, const ValueIds& reads, const ValueIds& writes) {
             self.add_foreign(reads, writes);
             return self.graph().nodes.size() - 1;
           })
      .def("buffer_of", [](const TensorGraph& self, ValueId id) { return self.tensor(id).buffer; })
      .def("keep", [](TensorGraph& self,
                      ValueId id) { self.graph().buffers[self.tensor(id).buffer].is_kept = true; })
      .def("fuse", fused_steps)
      .def("replacement_of", [](TensorGraph& self, graph::BufferId buffer) {
        while (const auto other = self.graph().buffers.at(buffer).replaced_by) buffer = *other;
        return buffer;
      });
}

Region::Instruction read_instruction(nb::handle action, ValueIds arguments) {
  if (nb::isinstance<Trace>(action))
    return {nb::cast<const Trace&>(action).formula, std::move(arguments)};
  if (nb::isinstance<nb::str>(action))
    return {view_kind(nb::cast<std::string_view>(action)), std::move(arguments)};
  if (nb::isinstance<nb::tuple>(action)) {
    auto [dim, order] = nb::cast<std::tuple<std::size_t, std::vector<std::size_t>>>(action);
    return {Region::Cat{dim, std::move(order)}, std::move(arguments)};
  }
  return {describe_number(action.ptr()).to_scalar()};
}

struct SharedRegion {
  std::shared_ptr<const Region> region;
};

struct OwnedGraph {
  std::shared_ptr<const bridge::CompiledGraph> graph;
};

void bind_region(nb::module_& module) {
  using Row = std::tuple<nb::object, ValueIds>;
  nb::class_<SharedRegion>(module, "Region")
      .def("__init__", [](SharedRegion* self, std::size_t inputs, const std::vector<Row>& rows,
                          ValueIds outputs) {
        std::vector<Region::Instruction> instructions;
        instructions.reserve(rows.size());
        for (const auto& [action, arguments] : rows)
          instructions.push_back(read_instruction(action, arguments));
        new (self) SharedRegion{
            std::make_shared<const Region>(inputs, std::move(instructions), std::move(outputs))};
      });
}

void bind_compiled_graph(nb::module_& module) {
  nb::class_<OwnedGraph>(module, "CompiledGraph")
      .def("__init__",
           [](OwnedGraph* self, const nb::tuple& listing, const nb::list& regions) {
             std::vector<std::shared_ptr<const bridge::GraphKernel>> kernels;
             for (const nb::handle each : regions)
               kernels.push_back(nb::cast<const SharedRegion&>(each).region);
             new (self) OwnedGraph{installed()->graphs().assemble(listing.ptr(), kernels)};
           })
      .def("run", [](const OwnedGraph& self, const nb::list& inputs, const nb::tuple& functions,
                     const nb::list& failure) {
        PyObject* outputs = self.graph->run(inputs.ptr(), functions.ptr(), failure.ptr());
        if (outputs == nullptr) throw nb::python_error();
        return nb::steal(outputs);
      });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  bind_tensor_graph(module);
  bind_region(module);
  bind_compiled_graph(module);
}

}  // namespace lanewise::python::torch
