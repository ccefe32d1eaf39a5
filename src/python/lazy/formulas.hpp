#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string_view>

#include "ops/formula.hpp"

// The formulas that stand for NumPy's functions. `lanewise._fuse.formulas` makes them, once, and
// they are never released.
namespace lanewise::python::lazy {

/// `formulas` has a Trace for each of NumPy's ufuncs that a kernel can compute, for each dtype's
/// cast, and for the names of some other functions. `fallback` is `lanewise._fuse.array`.
void set_formulas(const nanobind::dict& formulas, nanobind::handle fallback);

/// The module that gets the unusual cases.
nanobind::handle python_fallback();

// Each of these three gives null if there is no such formula.

const ops::Formula* formula_named(std::string_view name);
const ops::Formula* formula_of_ufunc(PyObject* ufunc);
/// Between the dtypes of two ndarrays. NumPy warns when it drops an imaginary part, so that cast
/// is left to it.
const ops::Formula* cast_between(PyObject* from, PyObject* to);

/// Whether the kernel gives NumPy's very bits, so that either may make the call.
bool is_exact(const ops::Formula& formula, std::span<PyObject* const> inputs);

}  // namespace lanewise::python::lazy
