#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/error.hpp"
#include "base/names.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/isa.hpp"
#include "engine/backends.hpp"
#include "lanewise/stats.hpp"
#include "ops/spelling.hpp"
#include "plan/target.hpp"
#include "python/ascend.hpp"
#include "python/cuda.hpp"
#include "python/device_arrays.hpp"
#include "python/errors.hpp"
#include "python/function.hpp"
#include "python/launch/bindings.hpp"
#include "python/numpy.hpp"
#include "python/operands.hpp"
#include "python/pointwise_type.hpp"
#include "python/store.hpp"
#include "python/torch/bindings.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using ops::FormulaBuilder;
using ops::StepId;

std::optional<StepId> record_constant(FormulaBuilder& builder, nb::handle value) {
  const auto scalar = naming("a constant of the formula", [&] { return to_scalar(value.ptr()); });
  return scalar ? std::optional(builder.constant(*scalar)) : std::nullopt;
}

void bind_tracing(nb::module_& module) {
  nb::class_<Trace>(module, "Trace")
      .def_prop_ro("name", [](const Trace& self) { return self.formula->name; })
      .def_prop_ro("parameters", [](const Trace& self) { return self.formula->parameters; })
      .def_prop_ro("results", [](const Trace& self) { return self.formula->results.size(); })
      .def_prop_ro("reads_index",
                   [](const Trace& self) {
                     return std::ranges::count(self.formula->steps, ops::Step::Kind::Index,
                                               &ops::Step::kind) != 0;
                   })
      .def_ro("returns_tuple", &Trace::returns_tuple)
      .def("spell", [](const Trace& self) { return ops::spell(*self.formula); })
      .def("__hash__", [](const Trace& self) { return self.formula->id; })
      .def(
          "__eq__",
          [](const Trace& self, const Trace& other) { return self.formula == other.formula; },
          nb::is_operator());
  nb::class_<FormulaBuilder>(module, "Builder")
      .def(nb::init<std::string, std::vector<std::string>>())
      .def("constant", record_constant, nb::arg().none())
      .def("apply",
           [](FormulaBuilder& self, std::string_view op, const std::vector<StepId>& args) {
             return self.apply(ops::find_op(op), args);
           })
      .def("cast",
           [](FormulaBuilder& self, StepId value, std::string_view dtype) {
             return self.cast(value, naming("cast:", [&] { return find_dtype(dtype); }));
           })
      .def("update", [](FormulaBuilder& self, std::string_view op, StepId target,
                        StepId other) { return self.update(ops::find_op(op), target, other); })
      .def("promote", [](FormulaBuilder& self, const std::vector<StepId>& values,
                         int least) { return self.promote(values, static_cast<Category>(least)); })
      .def("call", [](FormulaBuilder& self, const Trace& callee,
                      const std::vector<StepId>& args) { return self.call(*callee.formula, args); })
      .def("take_strides_from",
           [](FormulaBuilder& self, bool is_copy, std::vector<StepId> parameters) {
             self.take_strides_from({is_copy, std::move(parameters)});
           })
      .def("index", &FormulaBuilder::index, nb::arg().none())
      .def("assign", &FormulaBuilder::assign)
      .def("alias", &FormulaBuilder::alias)
      .def("detach", &FormulaBuilder::detach)
      .def("gradient", &FormulaBuilder::gradient)
      .def("cast_like", &FormulaBuilder::cast_like)
      .def("finish", [](FormulaBuilder& self, std::vector<StepId> results, bool returns_tuple) {
        return Trace{std::move(self).finish(std::move(results)), returns_tuple};
      });
  module.def("read_trace", [](std::string_view spelling, std::string name,
                              std::vector<std::string> parameters, bool returns_tuple) {
    return Trace{ops::read_formula(spelling, std::move(name), std::move(parameters)),
                 returns_tuple};
  });
  module.attr("OMITTED") = ops::kOmitted;
  module.def("op_table", [] {
    nb::list rows;
    for (const ops::Family& family : ops::op_table()) {
      for (const ops::Op& op : family.ops) {
        nb::list parameters;
        for (std::size_t i = 0; i < op.arity(); ++i) parameters.append(op.parameters[i].spelling);
        rows.append(nb::make_tuple(family.title, op.name, parameters, op.summary,
                                   op.takes.complexes == ops::Complexes::Complex));
      }
    }
    return rows;
  });
}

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

void bind_settings(nb::module_& module) {
  const nb::class_<Config> config(module, "Config");
  module.def(
      "make_config",
      [](std::optional<bool> prefer_block, int threads, nb::handle limits, bool plan_cache) {
        Config made{.prefer_block = prefer_block, .threads = threads, .plan_cache = plan_cache};
        if (!limits.is_none()) made.limits = to_target(limits, "Config.limits");
        return made;
      },
      nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg());
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("MAX_OPERANDS") = kMaxOperands;
  nb::list dtypes;
  for (const DType dtype : kAllDTypes) dtypes.append(name(dtype));
  module.attr("DTYPES") = nb::tuple(dtypes);
  module.attr("COMPILER") = codegen::llvm::compiler_version();
  module.def("pool_size", [] { return engine::threads_for({}, runtime::cpu::pool_size(true)); });
  module.def("backend_names", engine::backend_names);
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
  bind_settings(module);
  bind_streams(module);
  bind_programs(module);
  bind_store(module);
  bind_device_arrays(module);
  bind_cuda(module);
  bind_ascend(module);
  module.attr("Pointwise") = make_pointwise_type();
  module.attr("VERSION") = LANEWISE_VERSION;
  module.def("stats", stats_dict);
  module.def("empty_pool", empty_pool);
  torch::bind_tensors(module);
  torch::bind_takeover(module);
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own code
  lanewise::python::bind(module);
}
