#include "ops/lower.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "ir/split.hpp"
#include "lanewise/limits.hpp"
#include "ops/convert.hpp"
#include "ops/lookup.hpp"
#include "ops/random.hpp"
#include "ops/reductions.hpp"
#include "ops/tape.hpp"
#include "ops/typing.hpp"

namespace lanewise::ops {
namespace {

class Lowering {
 public:
  Lowering(const Formula& formula, std::span<const Operand> operands, Dialect dialect)
      : formula_(formula),
        operands_(operands),
        dialect_(dialect),
        rules_(dialect.rules()),
        typer_(dialect) {
    const auto is_gradient = [](const Step& step) { return step.kind == Step::Kind::Gradient; };
    if (std::ranges::any_of(formula.steps, is_gradient)) tape_.emplace(formula);
  }

  Lowered run() && {
    for (const Step& step : formula_.steps) lower_step(step);
    std::vector<ir::Id> results;
    for (const StepId result : formula_.results) {
      results.push_back(store(term(result), formula_.parameters.size() + results.size()));
      dataflow_.results.push_back(formula_.strides ? array_from(*formula_.strides) : array(result));
    }
    const std::vector<ir::Id>& checked = typer_.check_values();
    results.insert(results.end(), checked.begin(), checked.end());
    ir::Split parts = ir::split(std::move(builder_).finish(std::move(results)), checked.size());
    return {std::move(parts.host),
            typer_.checks(),
            std::move(parts.kernel),
            std::move(parts.inputs),
            std::move(indices_),
            std::move(dataflow_),
            words_before(formula_.tables.size())};
  }

 private:
  Term term(StepId id) const {
    return id == kOmitted ? Term{} : terms_[static_cast<std::size_t>(id)];
  }

  std::int32_t array(StepId id) const { return arrays_[static_cast<std::size_t>(id)]; }

  void define(const Term& term, std::int32_t array, const Values& operands = {}) {
    if (tape_) tape_->record(term.value, operands);
    terms_.push_back(term);
    arrays_.push_back(array);
  }

  void lower_step(const Step& step) {
    switch (step.kind) {
      case Step::Kind::Parameter: lower_parameter(terms_.size()); break;
      case Step::Kind::Constant: {
        const Scalar& value = step.constant;
        define(scalar(value, ir::Primitive::Const, value.bits, value.imaginary), Dataflow::kScalar);
        break;
      }
      case Step::Kind::Alias:
      case Step::Kind::Detach:
      case Step::Kind::Link: define(term(step.args[0]), array(step.args[0])); break;
      case Step::Kind::Index: lower_index(step.dimension); break;
      case Step::Kind::Random: lower_random(step); break;
      case Step::Kind::Lookup: lower_lookup(step); break;
      case Step::Kind::Gradient: lower_gradient(step.args[0], step.args[1], step.args[2]); break;
      case Step::Kind::Apply: lower_op(step); break;
      case Step::Kind::Seam: lower_seam(step); break;
      case Step::Kind::Reduce: lower_reduction(step); break;
      case Step::Kind::Update: lower_update(step); break;
      case Step::Kind::Cast: lower_cast(step.args[0], step.args[1], step.dtype); break;
    }
  }

  const Step& step_at(StepId id) const { return formula_.steps[static_cast<std::size_t>(id)]; }

  void lower_cast(StepId value, StepId model, DType dtype) {
    if (model == kOmitted || step_at(model).kind != Step::Kind::Link) {
      if (model != kOmitted) dtype = typer_.dtype_of(term(model));
      return define(typer_.cast(term(value), dtype), array_as(value, dtype));
    }
    std::vector<Type> types;
    for (StepId link = model; link != kOmitted; link = step_at(link).args[1])
      types.push_back(term(link).type);
    dtype = raised_to(step_at(model).least, promote(types, dialect_), dialect_);
    define(typer_.promoted(term(value), dtype), array_as(value, dtype));
  }

  void lower_reduction(const Step& step) {
    // NumPy orders the result's axes as for a ufunc, unless it first copies the array, to test it
    // against 0 or to replace NaN. The two orders differ along a broadcast axis.
    const std::int32_t source = array(step.args[0]);
    const std::string_view name = step.reduction->name;
    const DType dtype = term(step.args[0]).type.dtype;
    const bool is_copy = name == "count_nonzero" ? dtype != DType::Bool
                                                 : name.starts_with("nan") && is_inexact(dtype);
    define(
        apply_reduction(*step.reduction, term(step.args[0]), term(step.args[1]), typer_, dialect_),
        source < 0 ? source : record({is_copy, {source}}));
  }

  void lower_seam(const Step& step) {
    const auto opaque = [&](ir::Value x) { return ir::Value(builder_, builder_.opaque(x.id())); };
    Term loaded = typer_.cast(term(step.args[0]), step.dtype);
    loaded.stored = is_complex(step.dtype)
                        ? complex(opaque(real(loaded.stored)), opaque(imag(loaded.stored)))
                        : opaque(loaded.stored);
    loaded.value = from_stored(loaded.stored);
    loaded.type.standing = step.is_zero_dim ? Standing::ZeroDim : Standing::Dimensioned;
    define(loaded, array_as(step.args[0], step.dtype));
  }

  ir::Value leaf(ir::Primitive primitive, DType dtype, std::uint64_t bits) {
    return {builder_, builder_.leaf(primitive, dtype, bits)};
  }

  /// A number of the kind of `model`, from leaves with these immediates.
  Term scalar(const Scalar& model, ir::Primitive primitive, std::uint64_t real,
              std::uint64_t imaginary) {
    DType dtype = model.dtype;
    ir::Value value = from_stored(leaf(primitive, part_dtype(dtype), real));
    if (is_complex(dtype)) value = complex(value, leaf(primitive, part_dtype(dtype), imaginary));
    if (model.kind == Scalar::Kind::Huge) return {value, {DType::Int64, Standing::Weak}};
    if (model.kind == Scalar::Kind::Typed && !rules_.scalars_are_weak)
      return {value, {dtype, Standing::ZeroDim}};
    if (is_complex(dtype)) dtype = DType::Complex128;
    if (is_float(dtype)) dtype = DType::Float64;
    if (is_integer(dtype) && dtype != DType::UInt64) dtype = DType::Int64;
    return {cast(value, dtype), {dtype, Standing::Weak}};
  }

  void lower_parameter(std::size_t index) {
    const Operand& operand = operands_[index];
    Term parameter;
    if (operand.is_array()) {
      parameter.stored = leaf(ir::Primitive::Input, operand.dtype, index);
      parameter.value = from_stored(parameter.stored);
      parameter.type = {operand.dtype,
                        operand.rank == 0 ? Standing::ZeroDim : Standing::Dimensioned};
    } else {
      parameter = scalar(operand.to_scalar(), ir::Primitive::Uniform, 2 * index, 2 * index + 1);
    }
    parameter.origin = &formula_.parameters[index];
    define(parameter, operand.is_array() ? static_cast<std::int32_t>(index) : Dataflow::kScalar);
  }

  void lower_index(std::optional<int> dimension) {
    const auto known = std::ranges::find(indices_, dimension);
    const std::size_t operand =
        operands_.size() + static_cast<std::size_t>(known - indices_.begin());
    if (known == indices_.end()) indices_.push_back(dimension);
    if (operand >= kMaxOperands) {
      refuse(ErrorKind::Value, "its inputs, outputs and indices are past the limit of {} operands",
             kMaxOperands);
    }
    define(
        {leaf(ir::Primitive::Input, DType::Int64, operand), {DType::Int64, Standing::Dimensioned}},
        Dataflow::kScalar);
  }

  void lower_random(const Step& step) {
    const Term seed = term(step.args[0]);
    if (!is_integer(seed.value.dtype())) {
      refuse(ErrorKind::Type, "{}: 'seed' must be an integer of up to 64 bits, or an array of them",
             step.draw.is_normal ? "randn" : "rand");
    }
    const ir::Value value = draw(step.draw, step.dtype, seed.value, term(step.args[1]).value);
    define(typer_.cast({value, {step.dtype, Standing::Dimensioned}}, step.dtype),
           array_as(step.args[0], step.dtype));
  }

  /// Of the uniforms that describe tables.
  std::size_t words_before(std::size_t table) const {
    std::size_t words = 0;
    for (const Table& earlier : std::span(formula_.tables).first(table)) words += 2 * earlier.rank;
    return words;
  }

  void lower_lookup(const Step& step) {
    const auto parameter = static_cast<std::size_t>(formula_.original_of(step.args[0]));
    const Table* table = formula_.table_at(parameter);
    const Operand& operand = operands_[parameter];
    if (!operand.is_array()) {
      refuse(ErrorKind::Type, "{} is a number; a table must be an array",
             formula_.operand_name(parameter));
    }
    std::size_t word = 2 * operands_.size() +
                       words_before(static_cast<std::size_t>(table - formula_.tables.data()));
    std::vector<Axis> axes;
    Dataflow::Temporary temporary;
    Standing standing = Standing::ZeroDim;
    for (const StepId id : std::span(step.args).subspan(1, table->rank)) {
      if (!is_integer(term(id).value.dtype())) {
        refuse(ErrorKind::Index, "an index of {} has dtype {}; expected integers",
               formula_.operand_name(parameter), term(id).value.dtype());
      }
      axes.push_back({term(id).value, leaf(ir::Primitive::Uniform, DType::UInt64, word),
                      leaf(ir::Primitive::Uniform, DType::UInt64, word + 1)});
      word += 2;
      temporary.sources.push_back(array(id));
      standing = std::max(standing, term(id).type.standing);
    }
    const ir::Value first = leaf(ir::Primitive::Input, operand.dtype, kFirstTable + parameter);
    const ir::Value stored = look_up(first, axes, step.bounds);
    define({from_stored(stored), {operand.dtype, standing}, nullptr, stored}, record(temporary));
  }

  void lower_gradient(StepId output, StepId input, StepId seed) {
    const Term of = term(input);
    if (!is_inexact(of.type.dtype)) {
      refuse(ErrorKind::Type,
             "grad: an input has dtype {}; only floats and complex numbers have gradients",
             of.type.dtype);
    }
    const Standing standing =
        std::max({of.type.standing, term(output).type.standing, term(seed).type.standing});
    DType dtype = of.type.dtype;
    if (of.type.weak() && standing != Standing::Weak) {
      const DType precision = part_dtype(typer_.dtype_of(term(output)));
      dtype = raised_to(category(dtype), precision, dialect_);
    }
    const ir::Value value = cast(tape_.value().gradient(output, input, seed), compute_dtype(dtype));
    define({value, {dtype, standing}, of.origin},
           record({false, {array(seed), array(output), array(input)}}));
  }

  void lower_op(const Step& step) {
    std::vector<Term> args;
    for (std::size_t i = 0; i < step.op->arity(); ++i) args.push_back(term(step.args[i]));
    const auto [result, common, operands] = typer_.apply(*step.op, args);
    Dataflow::Temporary temporary;
    for (std::size_t i = 0; i < args.size(); ++i) {
      const StepId arg = step.args[i];
      if (arg == kOmitted || (step.op->parameters[i].is_setting() && array(arg) < 0)) continue;
      const bool tested = step.op->typing == Typing::Choose && i == 0;
      const bool converted = rules_.promotion_copies && step.op->typing != Typing::Logical;
      temporary.sources.push_back(converted ? array_as(arg, tested ? DType::Bool : common)
                                            : array(arg));
    }
    define(result, result.type.weak() ? Dataflow::kScalar : record(temporary), operands);
  }

  void lower_update(const Step& step) {
    const StepId value = step.args[0];
    const StepId target = step.args[1];
    if (term(target).type.weak()) return define(term(value), array(value));
    const DType from = term(value).type.dtype;
    const DType to = term(target).type.dtype;
    if (!can_store(from, to, rules_)) {
      const Op* op = step_at(value).op;
      refuse(ErrorKind::Type, "{} in place gives {}, and {} does not cast that to its target's {}",
             op != nullptr ? op->function() : "an op", from, rules_.name, to);
    }
    define(from == to ? term(value) : typer_.cast(term(value), to),
           record({false, {array(target), array(value)}}));
  }

  /// The array behind a step, or a copy of it if that has another dtype.
  std::int32_t array_as(StepId id, DType dtype) {
    if (array(id) < 0 || term(id).type.dtype == dtype) return array(id);
    return record({true, {array(id)}});
  }

  std::int32_t array_from(const StridesFrom& source) {
    Dataflow::Temporary temporary{source.is_copy};
    const DType common = term(formula_.results.front()).type.dtype;
    for (const StepId parameter : source.parameters)
      temporary.sources.push_back(source.is_copy ? array(parameter) : array_as(parameter, common));
    return temporary.sources.empty() ? Dataflow::kRowMajor : record(temporary);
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
    const ir::Value stored = typer_.cast(result, dtype).stored;
    return (is_complex(dtype) ? complex(real(stored), imag(stored)) : stored).id();
  }

  const Formula& formula_;
  std::span<const Operand> operands_;
  Dialect dialect_;
  const Rules& rules_;
  ir::Builder builder_;
  Typer typer_;
  /// For each step so far: its value, and its place in the dataflow.
  std::vector<Term> terms_;
  std::vector<std::int32_t> arrays_;
  /// Only for a formula that takes a gradient.
  std::optional<Tape> tape_;
  std::vector<std::optional<int>> indices_;
  Dataflow dataflow_;
  std::map<Dataflow::Temporary, std::int32_t> recorded_;
};

}  // namespace

Lowered lower(const Formula& formula, std::span<const Operand> operands, Dialect dialect) {
  return Lowering(formula, operands, dialect).run();
}

}  // namespace lanewise::ops
