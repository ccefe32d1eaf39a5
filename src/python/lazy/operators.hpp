#pragma once

#include <nanobind/nanobind.h>

#include <vector>

// What a stand-in does for Python's operators, for indexing and for ufuncs.
namespace lanewise::python::lazy {

std::vector<PyType_Slot> operator_slots();

/// A function that does what calling the ufunc does. It skips NumPy's search for an override, which
/// costs as much as noting the op.
nanobind::object shortcut_to(nanobind::handle ufunc);

/// `__class__`, which `isinstance` goes by.
PyObject* get_class(PyObject* self, void* unused);

/// `__array_ufunc__`, as a vectorcall whose first argument is the stand-in.
PyObject* array_ufunc(PyObject* module, PyObject* const* args, Py_ssize_t count,
                      PyObject* keywords);

}  // namespace lanewise::python::lazy
