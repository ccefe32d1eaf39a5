#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

/// Calls on the GPU arrays of libraries other than PyTorch, which Python describes.
void bind_device_arrays(nanobind::module_& module);

}  // namespace lanewise::python
