#pragma once

#include <nanobind/nanobind.h>

#include <span>

#include "base/function_ref.hpp"
#include "python/lazy/memory.hpp"

// `x[mask]` gives a selection: a stand-in whose elements are gathered only when some code needs
// them. Until then its ops are deferred on all of `x`, so `x[m] = f(x[m])` is one kernel.
namespace lanewise::python::lazy {

/// Of this thread's call.
bool is_selection(PyObject* object);

using DeferCall = FunctionRef<nanobind::object(std::span<PyObject* const> inputs, PyObject* out)>;
/// For a call on numbers and on selections by one mask, has `defer` note it on the whole arrays.
/// Returns the selection of its result, or null if nothing was noted. `out` may be null.
nanobind::object defer_on_wholes(std::span<PyObject* const> inputs, PyObject* out, DeferCall defer);

/// Gives a selection's memory its elements. If it throws, they are lost.
void gather(Memory& memory);
void gather_selections(Session& session);

void bind_selections(nanobind::module_& module);

}  // namespace lanewise::python::lazy
