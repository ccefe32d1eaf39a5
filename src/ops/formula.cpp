#include "ops/formula.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "lanewise/limits.hpp"
#include "ops/formula_cache.hpp"
#include "ops/reductions.hpp"

namespace lanewise::ops {
namespace {

void check_operand_count(const Formula& formula, std::size_t outputs) {
  if (formula.parameters.size() + outputs <= kMaxOperands) return;
  refuse(ErrorKind::Value, "{}: {} inputs and {} outputs are past the limit of {} operands",
         formula.name, formula.parameters.size(), outputs, kMaxOperands);
}

bool is_another_name(const Step& step) {
  return step.kind == Step::Kind::Alias || step.kind == Step::Kind::Detach;
}

/// The parameter that `step` is an alias of. Nothing if it is detached on the way, or if the
/// formula takes the gradient of a step on the way.
std::optional<std::size_t> parameter_behind(const Formula& formula, StepId step) {
  const auto is_input = [&](const Step& other) {
    return other.kind == Step::Kind::Gradient && other.args[1] == step;
  };
  while (std::ranges::none_of(formula.steps, is_input)) {
    const Step& own = formula.steps[static_cast<std::size_t>(step)];
    if (own.kind == Step::Kind::Parameter) return static_cast<std::size_t>(step);
    if (own.kind != Step::Kind::Alias) break;
    step = own.args[0];
  }
  return std::nullopt;
}

}  // namespace

std::string Formula::operand_name(std::size_t operand) const {
  if (operand < parameters.size()) return fmt::format("argument '{}'", parameters[operand]);
  if (operand >= parameters.size() + results.size()) return "an index";
  return results.size() == 1 ? "'out'" : fmt::format("'out[{}]'", operand - parameters.size());
}

const Table* Formula::table_at(std::size_t parameter) const {
  const auto found = std::ranges::find(tables, parameter, &Table::parameter);
  return found != tables.end() ? &*found : nullptr;
}

StepId Formula::original_of(StepId step) const {
  while (is_another_name(steps[static_cast<std::size_t>(step)]))
    step = steps[static_cast<std::size_t>(step)].args[0];
  return step;
}

FormulaBuilder::FormulaBuilder(std::string name, std::vector<std::string> parameters) {
  formula_.name = std::move(name);
  formula_.parameters = std::move(parameters);
  check_operand_count(formula_, 1);
  formula_.steps.resize(formula_.parameters.size());
}

StepId FormulaBuilder::add_parameter(std::string name) {
  formula_.parameters.push_back(std::move(name));
  check_operand_count(formula_, 1);
  has_late_parameters_ = true;
  return append({});
}

void FormulaBuilder::put_parameters_first() {
  const auto is_parameter = [](const Step& step) { return step.kind == Step::Kind::Parameter; };
  std::vector<StepId> moved;
  std::array next{static_cast<StepId>(formula_.parameters.size()), StepId{0}};
  for (Step& step : formula_.steps) {
    for (StepId& arg : step.args) {
      if (arg != kOmitted) arg = moved[static_cast<std::size_t>(arg)];
    }
    moved.push_back(next[is_parameter(step) ? 1 : 0]++);
  }
  for (StepId& result : formula_.results) result = moved[static_cast<std::size_t>(result)];
  std::stable_partition(formula_.steps.begin(), formula_.steps.end(), is_parameter);
}

StepId FormulaBuilder::constant(Scalar value) {
  return append({.kind = Step::Kind::Constant, .constant = value});
}

StepId FormulaBuilder::apply(const Op& op, std::span<const StepId> args) {
  ensure(args.size() <= op.arity(), "an op has too many arguments");
  Step step{.kind = Step::Kind::Apply, .op = &op};
  std::copy(args.begin(), args.end(), step.args.begin());
  std::string optional_names;
  bool optional_given = false;
  for (std::size_t i = 0; i < op.arity(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (!parameter.may_be_omitted() && step.args[i] == kOmitted) {
      refuse(ErrorKind::Type, "{}: argument '{}' is None; expected an array or a number",
             op.function(), parameter.name());
    }
    if (parameter.may_be_omitted() && !parameter.is_setting()) {
      optional_given = optional_given || step.args[i] != kOmitted;
      optional_names +=
          fmt::format("{}'{}'", optional_names.empty() ? "" : " and ", parameter.name());
    }
  }
  if (!optional_names.empty() && !optional_given) {
    refuse(ErrorKind::Value, "{}: at least one of {} must be given", op.function(), optional_names);
  }
  return append(step);
}

StepId FormulaBuilder::cast(StepId value, DType dtype) {
  check_recorded(value);
  return append({.kind = Step::Kind::Cast, .dtype = dtype, .args = step_ids({value})});
}

StepId FormulaBuilder::cast_like(StepId value, StepId model) {
  check_recorded(value);
  check_recorded(model);
  return append({.kind = Step::Kind::Cast, .args = step_ids({value, model})});
}

StepId FormulaBuilder::update(const Op& op, StepId target, StepId other) {
  return assign(target, apply(op, std::array{target, other}));
}

StepId FormulaBuilder::assign(StepId target, StepId value) {
  return append({.kind = Step::Kind::Update, .args = step_ids({value, target})});
}

StepId FormulaBuilder::alias(StepId value) {
  return append({.kind = Step::Kind::Alias, .args = step_ids({value})});
}

StepId FormulaBuilder::detach(StepId value) {
  return append({.kind = Step::Kind::Detach, .args = step_ids({value})});
}

std::vector<StepId> FormulaBuilder::promote(std::span<const StepId> values, Category least) {
  if (values.size() > kMaxOperands) {
    refuse(ErrorKind::Value, "promote: {} values are past the limit of {}", values.size(),
           kMaxOperands);
  }
  StepId last = kOmitted;
  for (const StepId value : values) last = link(value, last, least);
  std::vector<StepId> promoted;
  for (const StepId value : values) promoted.push_back(cast_like(value, last));
  return promoted;
}

StepId FormulaBuilder::link(StepId value, StepId previous, Category least) {
  std::size_t length = 1;
  for (StepId id = previous; id != kOmitted; ++length) {
    check_recorded(id);
    const Step& earlier = formula_.steps[static_cast<std::size_t>(id)];
    if (earlier.kind != Step::Kind::Link || length == kMaxOperands)
      refuse(ErrorKind::Value, "a link follows only links, and at most {}", kMaxOperands - 1);
    id = earlier.args[1];
  }
  return append({.kind = Step::Kind::Link, .least = least, .args = step_ids({value, previous})});
}

StepId FormulaBuilder::index(std::optional<int> dimension) {
  return append({.kind = Step::Kind::Index, .dimension = dimension});
}

StepId FormulaBuilder::lookup(StepId table, std::span<const StepId> indices, Bounds bounds) {
  if (indices.empty() || indices.size() >= kMostParameters) {
    refuse(ErrorKind::Value, "a lookup has {} indices; expected 1 to {}", indices.size(),
           kMostParameters - 1);
  }
  check_recorded(table);
  Step step{.kind = Step::Kind::Lookup, .args = step_ids({table}), .bounds = bounds};
  std::copy(indices.begin(), indices.end(), step.args.begin() + 1);
  return append(step);
}

void FormulaBuilder::find_tables() {
  std::vector<Table>& tables = formula_.tables;
  for (const Step& step : formula_.steps) {
    if (step.kind != Step::Kind::Lookup) continue;
    const auto parameter = static_cast<std::size_t>(formula_.original_of(step.args[0]));
    if (parameter >= formula_.parameters.size())
      refuse(ErrorKind::Type, "{}: a table must be an argument, not a computed value",
             formula_.name);
    const std::size_t rank =
        kMostParameters - 1 - static_cast<std::size_t>(std::ranges::count(step.args, kOmitted));
    if (formula_.table_at(parameter) == nullptr) tables.push_back({parameter, rank});
    if (formula_.table_at(parameter)->rank != rank) {
      refuse(ErrorKind::Value, "{}: the lookups in {} differ in their number of indices",
             formula_.name, formula_.operand_name(parameter));
    }
  }
  if (tables.empty()) return;
  std::vector<bool> is_used(formula_.steps.size());
  const auto use = [&](StepId id) {
    if (id != kOmitted) is_used[static_cast<std::size_t>(formula_.original_of(id))] = true;
  };
  std::ranges::for_each(formula_.results, use);
  for (const Step& step : formula_.steps) {
    if (is_another_name(step)) continue;
    std::for_each(step.args.begin() + (step.kind == Step::Kind::Lookup ? 1 : 0), step.args.end(),
                  use);
  }
  for (Table& table : tables) table.is_broadcast = is_used[table.parameter];
}

StepId FormulaBuilder::random(Draw draw, DType dtype, StepId seed, StepId position) {
  if (!is_float(dtype) || is_float8(dtype)) {
    refuse(ErrorKind::Type, "{}: 'dtype' is {}; expected float16, bfloat16, float32 or float64",
           draw.is_normal ? "randn" : "rand", dtype);
  }
  return append({.kind = Step::Kind::Random,
                 .dtype = dtype,
                 .args = step_ids({seed, position}),
                 .draw = draw});
}

StepId FormulaBuilder::gradient(StepId output, StepId input, StepId seed) {
  return append({.kind = Step::Kind::Gradient, .args = step_ids({output, input, seed})});
}

StepId FormulaBuilder::seam(StepId value, DType dtype, bool is_zero_dim) {
  return append({.kind = Step::Kind::Seam,
                 .dtype = dtype,
                 .is_zero_dim = is_zero_dim,
                 .args = step_ids({value})});
}

StepId FormulaBuilder::reduce(const Reduction& reduction, StepId value, StepId setting) {
  check_recorded(value);
  if (reduction.setting.empty() != (setting == kOmitted)) {
    refuse(ErrorKind::Type, "{} takes {} setting", reduction.name,
           reduction.setting.empty() ? "no" : "one");
  }
  return append(
      {.kind = Step::Kind::Reduce, .args = step_ids({value, setting}), .reduction = &reduction});
}

std::vector<StepId> FormulaBuilder::call(const Formula& callee, std::span<const StepId> args,
                                         std::uint32_t earlier_draws) {
  ensure(args.size() == callee.parameters.size(), "a formula has the wrong number of arguments");
  std::vector<StepId> moved;
  for (const StepId arg : args) moved.push_back(alias(arg));
  for (Step step : std::span(callee.steps).subspan(args.size())) {
    // A lookup reads the caller's own step, so the gradient of an argument's alias is that of its
    // elementwise uses alone, and a backward can add those of the lookups by itself.
    const std::optional<std::size_t> table =
        step.kind == Step::Kind::Lookup ? parameter_behind(callee, step.args[0]) : std::nullopt;
    for (StepId& arg : step.args) {
      if (arg != kOmitted) arg = moved[static_cast<std::size_t>(arg)];
    }
    if (table) step.args[0] = args[*table];
    if (step.kind == Step::Kind::Random) step.draw.ordinal += earlier_draws;
    moved.push_back(append(step));
  }
  std::vector<StepId> results = callee.results;
  for (StepId& result : results) result = moved[static_cast<std::size_t>(result)];
  return results;
}

void FormulaBuilder::take_strides_from(StridesFrom source) {
  if (source.is_copy && source.parameters.size() != 1)
    refuse(ErrorKind::Value, "a copy has one source, not {}", source.parameters.size());
  for (const StepId parameter : source.parameters) check_recorded(parameter);
  formula_.strides = std::move(source);
}

std::shared_ptr<const Formula> FormulaBuilder::finish(std::vector<StepId> results) && {
  static std::atomic<std::uint64_t> last_id = 0;
  if (results.empty()) refuse(ErrorKind::Value, "{}: the formula returns nothing", formula_.name);
  check_operand_count(formula_, results.size());
  for (const StepId result : results) check_recorded(result);
  if (formula_.rows ? formula_.rows->is_reduced.size() != results.size()
                    : std::ranges::count(formula_.steps, Step::Kind::Reduce, &Step::kind) != 0)
    refuse(ErrorKind::Value, "{}: the formula does not say what it reduces over", formula_.name);
  formula_.results = std::move(results);
  if (has_late_parameters_) put_parameters_first();
  find_tables();
  formula_.id = ++last_id;
  return std::make_shared<const Formula>(std::move(formula_));
}

StepId FormulaBuilder::append(const Step& step) {
  for (const StepId arg : step.args) {
    if (arg != kOmitted) check_recorded(arg);
  }
  const bool counts = step.kind == Step::Kind::Apply || step.kind == Step::Kind::Cast ||
                      step.kind == Step::Kind::Gradient || step.kind == Step::Kind::Random ||
                      step.kind == Step::Kind::Lookup;
  if (counts && ++operations_ > kMaxOperations) {
    refuse(ErrorKind::Value, "{}: the formula is past the limit of {} operations", formula_.name,
           kMaxOperations);
  }
  formula_.steps.push_back(step);
  return static_cast<StepId>(formula_.steps.size() - 1);
}

void FormulaBuilder::check_recorded(StepId id) const {
  ensure(id >= 0 && static_cast<std::size_t>(id) < formula_.steps.size(),
         "a step refers to one that was not recorded");
}

std::shared_ptr<const Formula> reduction_formula(std::string_view name, std::uint64_t axes,
                                                 bool keeps_dims, std::optional<DType> dtype) {
  const Reduction& reduction = find_reduction(name);
  const std::array<std::uint64_t, 4> key{reinterpret_cast<std::uintptr_t>(&reduction), axes,
                                         keeps_dims ? 1U : 0U,
                                         dtype ? 1 + static_cast<std::uint64_t>(*dtype) : 0};
  return find_formula(MadeAs::Reduction, key, [&] {
    FormulaBuilder builder(std::string(name), {"input"});
    const StepId setting = reduction.setting.empty()
                               ? kOmitted
                               : builder.add_parameter(std::string(reduction.setting));
    const auto as_asked = [&](StepId value) { return dtype ? builder.cast(value, *dtype) : value; };
    const StepId result = as_asked(builder.reduce(reduction, as_asked(0), setting));
    if (reduction.gives == Reduction::Gives::Position) builder.take_strides_from({});
    builder.set_rows({axes, keeps_dims, {reduction.gives != Reduction::Gives::Elements}});
    return std::move(builder).finish({result});
  });
}

}  // namespace lanewise::ops
