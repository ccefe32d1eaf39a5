#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "call/plan_cache.hpp"
#include "python/arrays/operands.hpp"
#include "python/bindings.hpp"
#include "python/formula/traces.hpp"
#include "python/launch/current_stream.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

namespace nb = nanobind;

/// A tensor without its memory: its dtype, shape and strides.
using Form = std::tuple<std::string, plan::Dims, plan::Dims>;

/// The forms of the results, for operands that are forms and numbers.
std::vector<Form> infer(const Trace& trace, const nb::list& given) {
  const ops::Formula& formula = *trace.formula;
  ensure(given.size() == formula.parameters.size(), "a formula has the wrong number of arguments");
  std::deque<Form> forms;
  std::vector<Operand> operands;
  for (const nb::handle operand : given) {
    if (!nb::isinstance<nb::tuple>(operand)) {
      operands.push_back(describe_number(operand.ptr()));
      continue;
    }
    const auto& [name, shape, strides] = forms.emplace_back(nb::cast<Form>(operand));
    const DType dtype = find_dtype(name);
    ensure(shape.size() == strides.size(), "a shape and its strides differ in length");
    operands.push_back(
        Operand::array(nullptr, dtype, shape, strides.data(), itemsize(dtype), true));
  }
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
  std::vector<Form> results;
  for (std::size_t i = 0; i < formula.results.size(); ++i) {
    plan::Layout layout = made.plan.slots[given.size() + i].layout;
    for (std::int64_t& stride : layout.strides) stride /= layout.itemsize;
    results.emplace_back(name(made.program->lowered.output_dtype(i)), layout.shape, layout.strides);
  }
  return results;
}

/// As `torch.empty_strided`, and on the CPU from the pool.
nb::object empty(const plan::Dims& shape, plan::Dims strides, std::string_view dtype_name,
                 std::string_view device) {
  const DType dtype = find_dtype(dtype_name);
  ensure(shape.size() == strides.size(), "a shape and its strides differ in length");
  for (std::int64_t& stride : strides) stride *= itemsize(dtype);
  char* data = nullptr;
  PyObject* made = installed()->allocate(dtype, shape, strides, backends::find_place(device), data);
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("connect_torch", connect);
  module.def("infer", infer);
  module.def("empty_tensor", empty);
  module.def("needs_dispatcher", [](nb::handle tensor) {
    return !is_tensor(tensor.ptr()) || installed()->needs_dispatcher(tensor.ptr());
  });
  module.def("calls_are_deferred",
             [] { return call::this_thread.recorder != nullptr || current_stream() != nullptr; });
}

}  // namespace lanewise::python::torch
