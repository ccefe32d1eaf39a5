#pragma once

// NumPy's C API. Its table of functions is defined and filled in by numpy.cpp.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL lanewise_numpy_api
#ifndef LANEWISE_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <Python.h>
#include <numpy/arrayobject.h>

namespace lanewise::python::numpy {

inline PyArrayObject* as_array(PyObject* object) {
  return reinterpret_cast<PyArrayObject*>(object);
}

inline PyArrayObject_fields& fields_of(PyObject* array) {
  return *reinterpret_cast<PyArrayObject_fields*>(array);
}

}  // namespace lanewise::python::numpy
