#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "backends/ascend/handshake.hpp"
#include "backends/registry.hpp"
#include "base/error.hpp"
#include "codegen/ascend/chip.hpp"
#include "codegen/ascend/rtc.hpp"
#include "python/bindings.hpp"
#include "python/gil.hpp"
#include "runtime/ascend/device.hpp"

namespace lanewise::python {

namespace nb = nanobind;

namespace {

int index_of_npu(std::string_view device) {
  const Place place = backends::find_place(device);
  if (place.target != Target::Ascend) refuse(ErrorKind::Value, "{} is no NPU", in_quotes(device));
  return place.index;
}

}  // namespace

void bind_ascend(nb::module_& module) {
  module.def("describe_npu", [](std::string_view device) {
    const auto& npu = runtime::ascend::Device::open(index_of_npu(device));
    return nb::make_tuple(npu.model(), codegen::ascend::chip_named(npu.model()).architecture,
                          npu.release());
  });
  module.def("handshake_failure", [](std::string_view device) {
    const int index = index_of_npu(device);
    std::optional<std::string> failure;
    without_gil([&] { failure = backends::ascend::handshake_failure(index); });
    return failure;
  });
  module.def("check_aclrtc", codegen::ascend::check_compiler);
}

}  // namespace lanewise::python
