#pragma once

#include <nanobind/nanobind.h>

// Deferred calls on another library's arrays on a GPU. `lanewise._fuse.gpu` has their stand-ins.
namespace lanewise::python::lazy {

void bind_device_calls(nanobind::module_& module);

}  // namespace lanewise::python::lazy
