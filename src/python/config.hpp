#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "lanewise/config.hpp"

namespace lanewise::python {

/// Refuses what is neither null nor a `lanewise.Config`, in the name of `function`.
Config to_config(PyObject* object, const std::string& function);
/// Refuses a name that no target has. `what` names the argument.
Target to_target(nanobind::handle name, std::string_view what);

}  // namespace lanewise::python
