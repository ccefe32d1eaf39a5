#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "call/records.hpp"
#include "codegen/cuda/compiler.hpp"
#include "lanewise/bundle.hpp"
#include "python/bindings.hpp"
#include "python/gil.hpp"
#include "runtime/cpu/module.hpp"
#include "store/bundle.hpp"
#include "store/bytes.hpp"
#include "store/disk_cache.hpp"
#include "store/entry.hpp"
#include "store/recipe.hpp"
#include "store/record_lines.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

std::string from_python(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

nb::bytes to_python(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_disk_cache(nb::module_& module) {
  module.def("survey_cache", [] {
    const store::DiskCache& cache = store::DiskCache::configured();
    const auto [kernels, bytes, obstacle] = cache.survey();
    return nb::make_tuple(to_python(cache.folder()), kernels, bytes, cache.most_bytes(), obstacle);
  });
  module.def("clear_cache", [] { store::DiskCache::configured().clear(); });
}

/// Code for another processor would first be linked where it is deployed, so that is tried here.
nb::bytes compile_entry(const store::Recipe& recipe, std::string_view letters,
                        std::string_view target, std::size_t which) {
  const std::string entry = recipe.compile(letters, target, which);
  const auto isas = codegen::llvm::isa_table();
  if (std::ranges::find(isas, target, &codegen::llvm::Isa::name) != isas.end())
    runtime::cpu::check_links(
        store::unpack_entry(recipe.keys(letters, target)[which], entry).object);
  return to_python(entry);
}

void bind_records(nb::module_& module) {
  module.def("split_record", [](const nb::bytes& record) {
    nb::list lines;
    for (const auto& [number, json, is_torn] : store::split_record({record.c_str(), record.size()}))
      lines.append(nb::make_tuple(number, to_python(json), is_torn));
    return lines;
  });
  module.def("open_record", [](const nb::bytes& path) {
    const std::string copied = from_python(path);
    std::uint32_t number = 0;
    without_gil([&] { number = call::open_record(copied); });
    return number;
  });
  module.def("close_record",
             [](std::uint32_t number) { without_gil([&] { call::close_record(number); }); });
  nb::class_<store::Recipe>(module, "Recipe")
      .def(nb::init<std::string_view, std::string_view, std::string_view,
                    const std::vector<std::string>&, const std::vector<std::vector<std::uint32_t>>&,
                    std::size_t>())
      .def("keys",
           [](const store::Recipe& self, std::string_view letters, std::string_view target) {
             nb::list keys;
             for (const Digest& key : self.keys(letters, target))
               keys.append(to_python(store::bytes_of(key)));
             return keys;
           })
      .def("compile", compile_entry);
}

void bind_bundles(nb::module_& module) {
  using store::Bundle;
  nb::class_<Bundle>(module, "Bundle")
      .def("__init__",
           [](Bundle* self, const nb::bytes& path) { new (self) Bundle(from_python(path)); })
      .def_prop_ro("kernels", &Bundle::kernels)
      .def_prop_ro("targets", &Bundle::targets)
      .def("verify", &Bundle::verify)
      .def("record", [](const Bundle& self) { return to_python(self.record()); })
      .def("best_target", [](const Bundle& self) {
        const auto usable = self.usable_for(codegen::llvm::host_isa());
        return usable.empty() ? "" : usable.front()->name;
      });
  module.def("check_architecture", [](std::string_view name) {
    codegen::cuda::find_architecture(name);
    codegen::ascend::find_architecture(name);
  });
  module.def("load_bundle", [](const nb::bytes& path) { load_bundle(from_python(path)); });
  module.def("pack_bundle", [](const std::vector<std::string>& targets, const nb::dict& entries,
                               std::string_view record) {
    std::map<Digest, std::string> sorted;
    for (const auto [key, entry] : entries) {
      sorted.emplace(store::from_bytes<Digest>(from_python(nb::cast<nb::bytes>(key))),
                     from_python(nb::cast<nb::bytes>(entry)));
    }
    return to_python(store::pack_bundle(targets, sorted, record));
  });
}

}  // namespace

void bind_store(nb::module_& module) {
  bind_disk_cache(module);
  bind_records(module);
  bind_bundles(module);
}

}  // namespace lanewise::python
