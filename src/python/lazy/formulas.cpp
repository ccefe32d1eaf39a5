#include "python/lazy/formulas.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/dtype.hpp"
#include "base/names.hpp"
#include "python/arrays/numpy.hpp"
#include "python/arrays/numpy_api.hpp"
#include "python/formula/traces.hpp"
#include "python/lazy/memory.hpp"

namespace lanewise::python::lazy {
namespace {

namespace nb = nanobind;
using numpy::as_array;

auto& ufunc_formulas = *new std::unordered_map<PyObject*, const ops::Formula*>;
auto& named_formulas = *new std::unordered_map<std::string_view, const ops::Formula*>;
auto& exact_formulas = *new std::unordered_set<const ops::Formula*>;
constinit std::array<const ops::Formula*, kDTypeCount> cast_formulas{};
PyObject* fallback_module = nullptr;

bool holds_complex_numbers(PyObject* object) {
  PyObject* real = real_of(object);
  if (PyArray_Check(real)) return PyArray_ISCOMPLEX(as_array(real));
  return PyComplex_Check(real) || PyArray_IsScalar(real, ComplexFloating);
}

}  // namespace

void set_formulas(const nb::dict& formulas, nb::handle fallback) {
  formulas.inc_ref();
  fallback_module = fallback.inc_ref().ptr();
  for (const auto [key, trace] : formulas) {
    const ops::Formula* formula = nb::cast<const Trace&>(trace).formula.get();
    if (nb::cast<bool>(fallback.attr("is_exact")(formula->name.c_str())))
      exact_formulas.insert(formula);
    if (PyArray_DescrCheck(key.ptr())) {
      const DType dtype = find_dtype(nb::str(key).c_str());
      cast_formulas.at(static_cast<std::size_t>(dtype)) = formula;
    } else {
      ufunc_formulas[key.ptr()] = formula;
      named_formulas[formula->name] = formula;
    }
  }
}

nb::handle python_fallback() {
  return fallback_module;
}

const ops::Formula* formula_named(std::string_view name) {
  const auto known = named_formulas.find(name);
  return known != named_formulas.end() ? known->second : nullptr;
}

const ops::Formula* formula_of_ufunc(PyObject* ufunc) {
  const auto known = ufunc_formulas.find(ufunc);
  return known != ufunc_formulas.end() ? known->second : nullptr;
}

const ops::Formula* cast_between(PyObject* from, PyObject* to) {
  if (PyArray_ISCOMPLEX(as_array(from)) && !PyArray_ISCOMPLEX(as_array(to))) return nullptr;
  if (!PyArray_ISFLOAT(as_array(from)) || !PyArray_ISINTEGER(as_array(to)))
    return cast_formulas[static_cast<std::size_t>(numpy::describe(to).dtype)];
  // Python keeps each trace for good.
  const nb::object trace = python_fallback().attr("of_cast_to_integer")(
      nb::handle(from).attr("dtype"), nb::handle(to).attr("dtype"));
  return trace.is_none() ? nullptr : nb::cast<const Trace&>(trace).formula.get();
}

bool is_exact(const ops::Formula& formula, std::span<PyObject* const> inputs) {
  return exact_formulas.contains(&formula) && std::ranges::none_of(inputs, holds_complex_numbers);
}

}  // namespace lanewise::python::lazy
