#pragma once

#include <ATen/core/ivalue.h>
#include <pybind11/pybind11.h>

// Between Python's objects and the values of a compiled graph. Both ways need the GIL.
namespace lanewise::bridge {

/// An object that the dispatcher has no type for is held as it is, for a step that Python runs.
c10::IValue to_graph_value(pybind11::handle object);
pybind11::object from_graph_value(const c10::IValue& value);

/// As `to_graph_value`, but a dtype, a device or the like becomes what an op takes for it.
c10::IValue to_op_constant(pybind11::handle object);

}  // namespace lanewise::bridge
