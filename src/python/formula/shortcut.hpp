#pragma once

#include <nanobind/nanobind.h>

#include <span>

// A way past `Source.divert` for one class of container, whose calls are often small enough for
// that to be most of their cost.
namespace lanewise::python {

/// `function(traced, *operands)` is to give the results of a call with an operand of exactly the
/// class `kind`, or else NotImplemented.
void set_shortcut(nanobind::handle kind, nanobind::handle function);

/// For a call with no `out` and no `config`. Null if the shortcut does not take it.
nanobind::object try_shortcut(nanobind::handle traced, std::span<PyObject* const> operands);

}  // namespace lanewise::python
