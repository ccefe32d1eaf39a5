#pragma once

#include <Python.h>

#include <exception>

namespace lanewise::python {

/// Sets the Python exception that stands for a C++ one.
void raise(const std::exception& exception);

/// Gives Python the object that `work` returns, or null for what it throws.
template <class Work>
PyObject* at_boundary(Work work) {
  try {
    return work().release().ptr();
  } catch (const std::exception& exception) {
    raise(exception);
    return nullptr;
  }
}

}  // namespace lanewise::python
