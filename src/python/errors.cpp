#include "python/errors.hpp"

#include <nanobind/nanobind.h>

#include <new>

#include "lanewise/error.hpp"

namespace lanewise::python {
namespace {

PyObject* exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Type: return PyExc_TypeError;
    case ErrorKind::Overflow: return PyExc_OverflowError;
    case ErrorKind::ZeroDivision: return PyExc_ZeroDivisionError;
    case ErrorKind::Memory: return PyExc_MemoryError;
    case ErrorKind::Runtime: return PyExc_RuntimeError;
    case ErrorKind::Timeout: return PyExc_TimeoutError;
    case ErrorKind::Index: return PyExc_IndexError;
    default: return PyExc_ValueError;
  }
}

}  // namespace

void raise(const std::exception& exception) {
  if (const auto* python = dynamic_cast<const nanobind::python_error*>(&exception)) {
    nanobind::python_error(*python).restore();
  } else if (const auto* error = dynamic_cast<const Error*>(&exception)) {
    PyErr_Format(exception_type(error->kind()), "%s", error->what());
  } else if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    PyErr_NoMemory();
  } else {
    PyErr_Format(PyExc_RuntimeError, "%s", exception.what());
  }
}

}  // namespace lanewise::python
