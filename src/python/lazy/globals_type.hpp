#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python::lazy {

/// `Globals(real, replaced)`: the globals of a function's copy. Each read goes to `real`, so a name
/// that is bound anew is never stale. `replaced` has `(original, replacement)` for some names, and
/// a read gives the replacement while the name still has the original.
nanobind::object make_globals_type();

}  // namespace lanewise::python::lazy
