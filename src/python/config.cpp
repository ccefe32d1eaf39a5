#include "python/config.hpp"

#include <fmt/ranges.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "base/error.hpp"
#include "base/place.hpp"
#include "python/bindings.hpp"

namespace lanewise::python {

namespace nb = nanobind;

Config read_config(PyObject* object, const std::string& function) {
  static PyObject* const attribute = PyUnicode_InternFromString("_native");
  const nb::object native = nb::getattr(object, attribute, nb::none());
  if (!nb::isinstance<Config>(native)) {
    refuse(ErrorKind::Type, "{}: 'config' is of type {}; expected a lanewise.Config", function,
           nb::inst_name(object).c_str());
  }
  return *nb::inst_ptr<Config>(native);
}

Target to_target(nb::handle name, std::string_view what) {
  for (std::size_t i = 0; i < kTargetNames.size(); ++i) {
    if (nb::isinstance<nb::str>(name) && name.equal(nb::cast(std::string(kTargetNames[i]))))
      return static_cast<Target>(i);
  }
  refuse(ErrorKind::Value, "{} is {}; expected one of '{}'", what, nb::repr(name).c_str(),
         fmt::join(kTargetNames, "', '"));
}

void bind_config(nb::module_& module) {
  const nb::class_<Config> config(module, "Config");
  module.def(
      "make_config",
      [](std::optional<bool> prefer_block, int threads, nb::handle limits, bool plan_cache) {
        Config made{.prefer_block = prefer_block, .threads = threads, .plan_cache = plan_cache};
        if (!limits.is_none()) made.limits = to_target(limits, "Config.limits");
        return made;
      },
      nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace lanewise::python
