#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "call/plan_cache.hpp"
#include "python/arrays/operands.hpp"
#include "python/bindings.hpp"
#include "python/formula/traces.hpp"
#include "python/launch/current_stream.hpp"
#include "python/torch/autograd.hpp"
#include "python/torch/forms.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

namespace nb = nanobind;

/// A result's dtype, shape and strides.
using ResultForm = std::tuple<std::string, plan::Dims, plan::Dims>;

std::vector<ResultForm> infer(const Trace& trace, const nb::list& given) {
  const ops::Formula& formula = *trace.formula;
  ensure(given.size() == formula.parameters.size(), "a formula has the wrong number of arguments");
  const Forms forms(given);
  std::vector<Operand> operands = forms.operands;
  operands.resize(operands.size() + formula.results.size(), Operand::absent());
  const call::Call call{formula,
                        operands,
                        {Framework::PyTorch, installed()->default_float()},
                        {},
                        1,
                        nullptr,
                        false,
                        /*binds_only=*/true};
  const call::CachedPlan made =
      call::naming_errors(formula.name, [&] { return call::make_plan(call); });
  std::vector<ResultForm> results;
  for (std::size_t i = 0; i < formula.results.size(); ++i) {
    plan::Layout layout = made.plan.slots[given.size() + i].layout;
    for (std::int64_t& stride : layout.strides) stride /= layout.itemsize;
    results.emplace_back(name(made.program->lowered.output_dtype(i)), layout.shape, layout.strides);
  }
  return results;
}

}  // namespace

void bind_tensors(nb::module_& module) {
  bind_autograd(module);
  module.def("connect_torch", connect);
  module.def("infer", infer);
  module.def("needs_dispatcher", [](nb::handle tensor) {
    return !is_tensor(tensor.ptr()) || installed()->needs_dispatcher(tensor.ptr());
  });
  module.def("calls_are_deferred",
             [] { return call::this_thread.recorder != nullptr || current_stream() != nullptr; });
}

}  // namespace lanewise::python::torch
