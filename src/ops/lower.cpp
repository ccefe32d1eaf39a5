#include "ops/lower.hpp"

#include <map>

#include "base/error.hpp"
#include "ir/split.hpp"
#include "ops/typing.hpp"

namespace lanewise::ops {
namespace {

class Lowering {
 public:
  Lowering(const Formula& formula, std::span<const Operand> operands, Dialect dialect)
      : formula_(formula), operands_(operands), rules_(dialect.rules()), typer_(dialect) {}

  Lowered run() && {
    for (const Step& step : formula_.steps) lower_step(step);
    std::vector<ir::Id> results;
    for (const StepId result : formula_.results) {
      results.push_back(store(term(result), formula_.parameters.size() + results.size()));
      dataflow_.results.push_back(array(result));
    }
    const std::vector<ir::Id>& checked = typer_.check_values();
    results.insert(results.end(), checked.begin(), checked.end());
    ir::Split parts = ir::split(std::move(builder_).finish(std::move(results)), checked.size());
    return {std::move(parts.host), typer_.checks(), std::move(parts.kernel),
            std::move(parts.inputs), std::move(dataflow_)};
  }

 private:
  Term term(StepId id) const {
    return id == kOmitted ? Term{} : terms_[static_cast<std::size_t>(id)];
  }

  std::int32_t array(StepId id) const { return arrays_[static_cast<std::size_t>(id)]; }

  void define(const Term& term, std::int32_t array) {
    terms_.push_back(term);
    arrays_.push_back(array);
  }

  void lower_step(const Step& step) {
    switch (step.kind) {
      case Step::Kind::Parameter: lower_parameter(terms_.size()); break;
      case Step::Kind::Constant: {
        const Scalar& value = step.constant;
        define(scalar(leaf(ir::Primitive::Const, value.dtype, value.bits), value.dtype, value.kind),
               Dataflow::kScalar);
        break;
      }
      case Step::Kind::Apply: lower_op(step); break;
      case Step::Kind::Update: lower_update(step); break;
      case Step::Kind::Cast: {
        const bool like = step.args[1] != kOmitted;
        const DType dtype = like ? typer_.dtype_of(term(step.args[1])) : step.dtype;
        define(typer_.cast(term(step.args[0]), dtype), array_as(step.args[0], dtype));
        break;
      }
    }
  }

  ir::Value leaf(ir::Primitive primitive, DType dtype, std::uint64_t bits) {
    return cast(ir::Value(builder_, builder_.leaf(primitive, dtype, bits)), compute_dtype(dtype));
  }

  Term scalar(ir::Value value, DType dtype, Scalar::Kind kind) const {
    if (kind == Scalar::Kind::Huge) return {value, {DType::Int64, Standing::Weak}};
    if (kind == Scalar::Kind::Typed && !rules_.scalars_are_weak)
      return {value, {dtype, Standing::ZeroDim}};
    if (is_float(dtype)) dtype = DType::Float64;
    if (is_integer(dtype) && dtype != DType::UInt64) dtype = DType::Int64;
    return {cast(value, dtype), {dtype, Standing::Weak}};
  }

  void lower_parameter(std::size_t index) {
    const Operand& operand = operands_[index];
    Term parameter;
    if (operand.is_array()) {
      parameter = {leaf(ir::Primitive::Input, operand.dtype, index),
                   {operand.dtype, operand.rank == 0 ? Standing::ZeroDim : Standing::Dimensioned}};
    } else {
      parameter =
          scalar(leaf(ir::Primitive::Uniform, operand.dtype, index), operand.dtype, operand.number);
    }
    parameter.origin = &formula_.parameters[index];
    define(parameter, operand.is_array() ? static_cast<std::int32_t>(index) : Dataflow::kScalar);
  }

  void lower_op(const Step& step) {
    std::vector<Term> args;
    for (std::size_t i = 0; i < step.op->arity(); ++i) args.push_back(term(step.args[i]));
    const auto [result, common] = typer_.apply(*step.op, args);
    Dataflow::Temporary temporary;
    for (std::size_t i = 0; i < args.size(); ++i) {
      const StepId arg = step.args[i];
      if (arg == kOmitted || (step.op->parameters[i].is_setting() && array(arg) < 0)) continue;
      const bool tested = step.op->typing == Typing::Choose && i == 0;
      const bool converted = rules_.promotion_copies && step.op->typing != Typing::Logical;
      temporary.sources.push_back(converted ? array_as(arg, tested ? DType::Bool : common)
                                            : array(arg));
    }
    define(result, result.type.weak() ? Dataflow::kScalar : record(temporary));
  }

  void lower_update(const Step& step) {
    const StepId value = step.args[0];
    const StepId target = step.args[1];
    if (term(target).type.weak()) return define(term(value), array(value));
    const DType from = term(value).type.dtype;
    const DType to = term(target).type.dtype;
    if (!can_store(from, to, rules_)) {
      refuse(ErrorKind::Type, "{} in place gives {}, and {} does not cast that to its target's {}",
             step.op->name, from, rules_.name, to);
    }
    define(from == to ? term(value) : typer_.cast(term(value), to),
           record({false, {array(target), array(value)}}));
  }

  /// The array behind a step, or a copy of it if that has another dtype.
  std::int32_t array_as(StepId id, DType dtype) {
    if (array(id) < 0 || term(id).type.dtype == dtype) return array(id);
    return record({true, {array(id)}});
  }

  std::int32_t record(const Dataflow::Temporary& temporary) {
    const std::size_t next = formula_.parameters.size() + dataflow_.temporaries.size();
    const auto [entry, added] = recorded_.try_emplace(temporary, static_cast<std::int32_t>(next));
    if (added) dataflow_.temporaries.push_back(temporary);
    return entry->second;
  }

  ir::Id store(const Term& result, std::size_t operand) const {
    const DType natural = typer_.dtype_of(result);
    const DType dtype = operands_[operand].is_array() ? operands_[operand].dtype : natural;
    if (!can_store(natural, dtype, rules_)) {
      refuse(ErrorKind::Type, "{} has dtype {}, and {} does not cast a {} result to that",
             formula_.operand_name(operand), dtype, rules_.name, natural);
    }
    if (dtype == DType::BFloat16 && !rules_.has_bfloat16) {
      refuse(ErrorKind::Type, "the result has dtype bfloat16, which {} lacks", rules_.name);
    }
    return cast(typer_.cast(result, dtype).value, dtype).id();
  }

  const Formula& formula_;
  std::span<const Operand> operands_;
  const Rules& rules_;
  ir::Builder builder_;
  Typer typer_;
  /// For each step so far: its value, and its place in the dataflow.
  std::vector<Term> terms_;
  std::vector<std::int32_t> arrays_;
  Dataflow dataflow_;
  std::map<Dataflow::Temporary, std::int32_t> recorded_;
};

}  // namespace

Lowered lower(const Formula& formula, std::span<const Operand> operands, Dialect dialect) {
  return Lowering(formula, operands, dialect).run();
}

}  // namespace lanewise::ops
