#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

/// What the commands and the tests ask of CANN.
void bind_ascend(nanobind::module_& module);

}  // namespace lanewise::python
