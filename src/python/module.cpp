#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/isa.hpp"
#include "lanewise/limits.hpp"
#include "lanewise/plan.hpp"
#include "lanewise/stats.hpp"
#include "plan/target.hpp"
#include "python/arrays/numpy.hpp"
#include "python/bindings.hpp"
#include "python/errors.hpp"
#include "python/formula/pointwise_type.hpp"
#include "runtime/cpu/thread_pool.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

void bind_plan(nb::module_& module) {
  const auto summary = [](const Plan& plan) { return plan.summary; };
  nb::class_<Plan>(module, "Plan", "How a call would run, as `explain` reports it.")
      .def_prop_ro("target", [](const Plan& plan) { return plan::info(plan.target).name; })
      .def_prop_ro("addressing", [](const Plan& plan) { return name(plan.addressing); })
      .def_ro("index_bits", &Plan::index_bits)
      .def_ro("threads", &Plan::threads)
      .def_ro("reason", &Plan::reason)
      .def_ro("source", &Plan::source)
      .def_ro("ir", &Plan::ir)
      .def_prop_ro("shape", [](const Plan& plan) { return nb::tuple(nb::cast(plan.shape)); })
      .def_prop_ro("dtypes",
                   [](const Plan& plan) {
                     nb::list names;
                     for (const DType dtype : plan.dtypes) names.append(name(dtype));
                     return nb::tuple(names);
                   })
      .def("__repr__", summary);
}

/// Of this build and this machine.
void bind_facts(nb::module_& module) {
  module.attr("VERSION") = LANEWISE_VERSION;
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("MAX_OPERANDS") = kMaxOperands;
  nb::list dtypes;
  for (const DType dtype : kAllDTypes) dtypes.append(name(dtype));
  module.attr("DTYPES") = nb::tuple(dtypes);
  module.attr("COMPILER") = codegen::llvm::compiler_version();
  module.def("pool_size", [] { return call::threads_for({}, runtime::cpu::pool_size(true)); });
  module.def("backend_names", backends::backend_names);
  module.def("host_isa", [] { return codegen::llvm::host_isa().name; });
  module.def("isa_table", [] {
    nb::dict runs;
    for (const auto& isa : codegen::llvm::isa_table()) runs[nb::cast(isa.name)] = runs_here(isa);
    return runs;
  });
}

nb::dict stats_dict() {
  const Stats now = stats();
  nb::dict counts;
  counts["compiles"] = now.compiles;
  counts["disk_hits"] = now.disk_hits;
  counts["plan_hits"] = now.plan_hits;
  counts["plan_misses"] = now.plan_misses;
  counts["launches"] = now.launches;
  counts["fallbacks"] = now.fallbacks;
  counts["cached_plans"] = now.cached_plans;
  counts["cached_kernels"] = now.cached_kernels;
  counts["pooled_bytes"] = now.pooled_bytes;
  return counts;
}

void translate(const std::exception_ptr& exception, void* /*unused*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    raise(error);
  }
}

void bind(nb::module_& module) {
  // Objects that a program still holds at exit are no leak worth a warning.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  numpy::initialise();
  bind_tracing(module);
  bind_plan(module);
  bind_config(module);
  bind_facts(module);
  bind_streams(module);
  bind_programs(module);
  bind_store(module);
  bind_device_arrays(module);
  bind_series(module);
  bind_cuda(module);
  bind_ascend(module);
  module.attr("Pointwise") = make_pointwise_type();
  module.def("stats", stats_dict);
  module.def("empty_pool", empty_pool);
  lazy::bind_lazy_arrays(module);
  torch::bind_tensors(module);
  torch::bind_graphs(module);
  torch::bind_takeover(module);
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  lanewise::python::bind(module);
}
