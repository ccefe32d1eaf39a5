#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/names.hpp"
#include "ops/lower.hpp"
#include "ops/reductions.hpp"
#include "ops/spelling.hpp"
#include "python/arrays/operands.hpp"
#include "python/bindings.hpp"
#include "python/formula/shortcut.hpp"
#include "python/formula/traces.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;
using ops::FormulaBuilder;
using ops::StepId;

std::optional<StepId> record_constant(FormulaBuilder& builder, nb::handle value) {
  const auto scalar = naming("a constant of the formula", [&] { return to_scalar(value.ptr()); });
  return scalar ? std::optional(builder.constant(*scalar)) : std::nullopt;
}

const ops::Step& step_at(const ops::Formula& formula, StepId id) {
  return formula.steps[static_cast<std::size_t>(id)];
}

nb::object rows_of(const Trace& trace) {
  const std::optional<ops::Rows>& rows = trace.formula->rows;
  if (!rows) return nb::none();
  return nb::make_tuple(rows->axes, rows->keeps_dims, rows->is_reduced);
}

/// For each result that is a sum over rows, perhaps cast: the step that is summed.
nb::dict summands_of(const Trace& trace) {
  const ops::Formula& formula = *trace.formula;
  nb::dict summands;
  for (std::size_t i = 0; i < formula.results.size(); ++i) {
    const ops::Step* step = &step_at(formula, formula.results[i]);
    while (step->kind == ops::Step::Kind::Cast) step = &step_at(formula, step->args[0]);
    if (step->kind == ops::Step::Kind::Reduce && step->reduction->name == "sum")
      summands[nb::int_(i)] = step->args[0];
  }
  return summands;
}

/// Each lookup in a table that is not detached: its step, the table, the indices and the bounds.
nb::list lookups_of(const Trace& trace) {
  const ops::Formula& formula = *trace.formula;
  nb::list lookups;
  for (StepId id = 0; id < std::ssize(formula.steps); ++id) {
    const ops::Step& step = step_at(formula, id);
    if (step.kind != ops::Step::Kind::Lookup) continue;
    StepId table = step.args[0];
    while (step_at(formula, table).kind == ops::Step::Kind::Alias)
      table = step_at(formula, table).args[0];
    if (step_at(formula, table).kind != ops::Step::Kind::Parameter) continue;
    const std::vector indices(step.args.begin() + 1, std::ranges::find(step.args, ops::kOmitted));
    lookups.append(nb::make_tuple(id, table, indices,
                                  ops::kBoundsNames[static_cast<std::size_t>(step.bounds)]));
  }
  return lookups;
}

void bind_traces(nb::module_& module) {
  nb::class_<Trace>(module, "Trace")
      .def_prop_ro("name", [](const Trace& self) { return self.formula->name; })
      .def_prop_ro("parameters", [](const Trace& self) { return self.formula->parameters; })
      .def_prop_ro("results", [](const Trace& self) { return self.formula->results.size(); })
      .def_prop_ro("reads_index",
                   [](const Trace& self) {
                     return std::ranges::count(self.formula->steps, ops::Step::Kind::Index,
                                               &ops::Step::kind) != 0;
                   })
      .def_prop_ro("tables",
                   [](const Trace& self) {
                     nb::dict is_broadcast;
                     for (const ops::Table& table : self.formula->tables)
                       is_broadcast[nb::int_(table.parameter)] = table.is_broadcast;
                     return is_broadcast;
                   })
      .def_prop_ro("lookups", lookups_of)
      .def_prop_ro("rows", rows_of)
      .def_prop_ro("summands", summands_of)
      .def_ro("returns_tuple", &Trace::returns_tuple)
      .def("spell", [](const Trace& self) { return ops::spell(*self.formula); })
      .def("__hash__", [](const Trace& self) { return self.formula->id; })
      .def(
          "__eq__",
          [](const Trace& self, const Trace& other) { return self.formula == other.formula; },
          nb::is_operator());
  module.def(
      "reduction_trace",
      [](std::string_view name, std::uint64_t axes, bool keeps_dims,
         std::optional<std::string_view> dtype) {
        const auto asked = dtype ? std::optional(find_dtype(*dtype)) : std::nullopt;
        return Trace{ops::reduction_formula(name, axes, keeps_dims, asked), false};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("read_trace", [](std::string_view spelling, std::string name,
                              std::vector<std::string> parameters, bool returns_tuple) {
    return Trace{ops::read_formula(spelling, std::move(name), std::move(parameters)),
                 returns_tuple};
  });
}

void bind_builder(nb::module_& module) {
  nb::class_<FormulaBuilder>(module, "Builder")
      .def(nb::init<std::string, std::vector<std::string>>())
      .def("add_parameter", &FormulaBuilder::add_parameter)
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
      .def(
          "reduce",
          [](FormulaBuilder& self, std::string_view name, StepId value, StepId setting) {
            return self.reduce(ops::find_reduction(name), value, setting);
          },
          nb::arg(), nb::arg(), nb::arg() = ops::kOmitted)
      .def("set_rows",
           [](FormulaBuilder& self, std::uint64_t axes, bool keeps_dims,
              std::vector<bool> is_reduced) {
             self.set_rows({axes, keeps_dims, std::move(is_reduced)});
           })
      .def("index", &FormulaBuilder::index, nb::arg().none())
      .def("random",
           [](FormulaBuilder& self, bool is_normal, std::uint32_t ordinal, std::string_view dtype,
              StepId seed, StepId position) {
             return self.random({is_normal, ordinal}, find_dtype(dtype), seed, position);
           })
      .def("lookup",
           [](FormulaBuilder& self, StepId table, const std::vector<StepId>& indices,
              std::string_view bounds) {
             return self.lookup(
                 table, indices,
                 find_named<ops::Bounds>(ops::kBoundsNames, bounds, "a kind of bounds"));
           })
      .def("assign", &FormulaBuilder::assign)
      .def("alias", &FormulaBuilder::alias)
      .def("detach", &FormulaBuilder::detach)
      .def("gradient", &FormulaBuilder::gradient)
      .def("cast_like", &FormulaBuilder::cast_like)
      .def("finish", [](FormulaBuilder& self, std::vector<StepId> results, bool returns_tuple) {
        return Trace{std::move(self).finish(std::move(results)), returns_tuple};
      });
  module.attr("OMITTED") = ops::kOmitted;
}

/// Each operand is a dtype, and "array", "0-d", or a kind of number.
std::vector<std::string_view> result_dtypes(
    const Trace& trace, const std::vector<std::pair<std::string, std::string>>& types,
    bool is_pytorch, std::string_view default_float) {
  static constexpr std::array<std::int64_t, 1> kOne{1};
  std::vector<Operand> operands;
  for (const auto& [dtype, standing] : types) {
    const auto shape = std::span(kOne).first(standing == "array" ? 1 : 0);
    operands.push_back(standing == "array" || standing == "0-d"
                           ? Operand::array(nullptr, find_dtype(dtype), shape, kOne.data(), 1, true)
                           : Operand::scalar(ops::read_number_type(dtype, standing)));
  }
  const ops::Formula& formula = *trace.formula;
  ensure(operands.size() == formula.parameters.size(), "a formula has other operands");
  operands.resize(operands.size() + formula.results.size(), Operand::absent());
  const ops::Lowered lowered =
      ops::lower(formula, operands,
                 {is_pytorch ? Framework::PyTorch : Framework::NumPy, find_dtype(default_float)});
  std::vector<std::string_view> dtypes;
  for (std::size_t i = 0; i < formula.results.size(); ++i)
    dtypes.push_back(name(lowered.output_dtype(i)));
  return dtypes;
}

void bind_reads(nb::module_& module) {
  // For a caller that has the steps, and keeps them for as long as this.
  nb::class_<Reads>(module, "Reads")
      .def(nb::init<nb::handle>())
      .def("values",
           [](Reads& self, const nb::tuple& arguments) {
             Reads::Values values;
             self.follow({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()}, values);
             nb::list all;
             for (PyObject* value : values.all()) all.append(nb::handle(value));
             return all;
           })
      .def("first_change", [](Reads& self, const nb::tuple& arguments) {
        Reads::Values values;
        const std::size_t step =
            self.follow({PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()}, values);
        return step != self.size() ? std::optional(step) : std::nullopt;
      });
  module.attr("MISSING") = Reads::missing();
  module.def("set_shortcut", set_shortcut);
  module.def("form_of", [](nb::handle array) { return Reads::form_of(array.ptr()); });
  module.def(
      "is_selector", [](nb::handle value) { return is_selector(value.ptr()); }, nb::arg().none());
}

nb::list op_rows() {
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
}

}  // namespace

void bind_tracing(nb::module_& module) {
  bind_traces(module);
  bind_builder(module);
  bind_reads(module);
  module.def("result_dtypes", result_dtypes);
  module.def("op_table", op_rows);
}

}  // namespace lanewise::python
