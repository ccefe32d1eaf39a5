#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

/// Creates `lanewise.Pointwise`. It is written against the C API because a nanobind class is
/// called through a tuple and a dict, which a cached call must not allocate.
nanobind::object make_pointwise_type();

}  // namespace lanewise::python
