#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <span>
#include <vector>

// A formula under autograd, with no Python on the way once its backward's kernels are known.
namespace lanewise::python::torch {

class Differentiable;

/// Those of one trace, which differ in which operands are tensors.
using Differentiables = std::vector<std::shared_ptr<Differentiable>>;

/// Makes a call that only autograd follows, and gives its results a node. Null for any other call,
/// and for the first of a process, which Python makes.
nanobind::object try_recording(nanobind::handle traced, Differentiables& known,
                               std::span<PyObject* const> operands);

void bind_autograd(nanobind::module_& module);

}  // namespace lanewise::python::torch
