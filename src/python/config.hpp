#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "lanewise/config.hpp"

namespace lanewise::python {

Config read_config(PyObject* object, const std::string& function);
/// Refuses what is neither null nor a `lanewise.Config`, in the name of `function`.
inline Config to_config(PyObject* object, const std::string& function) {
  return object != nullptr ? read_config(object, function) : Config{};
}
/// Refuses a name that no target has. `what` names the argument.
Target to_target(nanobind::handle name, std::string_view what);

}  // namespace lanewise::python
