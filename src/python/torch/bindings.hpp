#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python::torch {

/// What `lanewise.enable` is made of.
void bind_takeover(nanobind::module_& module);
/// What makes a formula one of PyTorch's ops.
void bind_tensors(nanobind::module_& module);

}  // namespace lanewise::python::torch
