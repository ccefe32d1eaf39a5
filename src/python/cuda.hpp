#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

/// What the commands and the tests ask of CUDA's driver and compiler.
void bind_cuda(nanobind::module_& module);

}  // namespace lanewise::python
