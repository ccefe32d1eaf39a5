#pragma once

#include <nanobind/nanobind.h>

// The usual calls of those NumPy functions that are one formula but no ufunc, such as `where`,
// `clip` and `mean`. Through `lanewise._fuse.tables` they would cost more than NumPy's own work on
// a small array.
namespace lanewise::python::lazy {

/// Defers `table[indices]`, once the indices are seen to be within the table.
/// Null for a case that is left to Python.
nanobind::object defer_lookup(PyObject* table, PyObject* indices);

void bind_short_paths(nanobind::module_& module);

}  // namespace lanewise::python::lazy
