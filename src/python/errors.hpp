#pragma once

#include <exception>

namespace lanewise::python {

/// Sets the Python exception that stands for a C++ one.
void raise(const std::exception& exception);

}  // namespace lanewise::python
