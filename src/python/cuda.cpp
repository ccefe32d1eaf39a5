#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "codegen/cuda/compiler.hpp"
#include "python/bindings.hpp"
#include "runtime/cuda/device.hpp"

namespace lanewise::python {

namespace nb = nanobind;

void bind_cuda(nb::module_& module) {
  module.def("set_package_folders", [](const std::vector<nb::bytes>& folders) {
    std::vector<std::string> paths;
    paths.reserve(folders.size());
    for (const nb::bytes& folder : folders) paths.emplace_back(folder.c_str(), folder.size());
    const std::lock_guard lock(mutex(Lock::Compiler));
    codegen::cuda::set_package_folders(std::move(paths));
  });
  module.def("describe_gpu", [](std::string_view device) {
    const Place place = backends::find_place(device);
    if (place.target != Target::Cuda) refuse(ErrorKind::Value, "{} is no GPU", in_quotes(device));
    const auto& gpu = runtime::cuda::Device::open(place.index);
    return nb::make_tuple(gpu.model(), fmt::format("sm_{}", gpu.architecture()),
                          gpu.driver_version());
  });
  module.def(
      "describe_nvrtc",
      [](std::optional<int> driver) {
        const std::lock_guard lock(mutex(Lock::Compiler));
        const auto& nvrtc =
            codegen::cuda::find_nvrtc(driver ? *driver / 1000 : codegen::cuda::kAnyRelease);
        return fmt::format("NVRTC {}.{}, from {}", nvrtc.major, nvrtc.minor, nvrtc.file);
      },
      nb::arg().none());
  module.def("compile_cuda", [](const std::string& source, int architecture, bool wants_ptx) {
    using namespace codegen::cuda;
    const std::lock_guard lock(mutex(Lock::Compiler));
    const std::string code = compile(find_nvrtc(kAnyRelease), source, architecture,
                                     wants_ptx ? Output::Ptx : Output::Cubin);
    return nb::bytes(code.data(), code.size());
  });
}

}  // namespace lanewise::python
