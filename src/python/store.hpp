#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

/// The disk cache, records and bundles. A path is bytes.
void bind_store(nanobind::module_& module);

}  // namespace lanewise::python
