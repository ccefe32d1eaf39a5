#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python::lazy {

/// `Entry`, which calls a fused function with no Python of Lanewise's on the way.
void bind_entry(nanobind::module_& module);

}  // namespace lanewise::python::lazy
