#include "ops/typing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/convert.hpp"
#include "ops/table/estimated.hpp"

namespace lanewise::ops {
namespace {

using ir::Value;

enum class Role : std::uint8_t {
  Omitted,
  /// It has a say in the dtype, and is converted to it.
  Promoted,
  /// It is only converted.
  Setting,
  /// It is compared with zero.
  Tested,
  Untouched,
};

Role role_of(const Op& op, std::size_t position, const Term& term) {
  if (!term.value.present()) return Role::Omitted;
  if (op.parameters[position].is_setting()) return Role::Setting;
  if (op.typing == Typing::Logical || (op.typing == Typing::Choose && position == 0))
    return Role::Tested;
  const bool exponent = op.typing == Typing::Scale && position == 1 && !is_inexact(term.type.dtype);
  return exponent ? Role::Untouched : Role::Promoted;
}

/// The op's typing in this framework, as Promote, Float, Quotient or Double.
Typing typing_in(const Op& op, const Rules& rules, bool python) {
  switch (op.typing) {
    case Typing::Reciprocal:
      return rules.integer_reciprocals && !python ? Typing::Promote : Typing::Quotient;
    case Typing::Step: return rules.steps_keep_nan ? Typing::Float : Typing::Promote;
    case Typing::Scale: return Typing::Float;
    case Typing::Choose: return Typing::Promote;
    default: return op.typing;
  }
}

constexpr auto kUnguarded = [](Value /*failed*/, Value result, ir::Fault /*fault*/) {
  return result;
};

Standing highest_standing(std::span<const Term> terms) {
  Standing highest = Standing::Weak;
  for (const Term& term : terms) highest = std::max(highest, term.type.standing);
  return highest;
}

bool any_of_category(std::span<const Term> terms, Category wanted) {
  return std::ranges::any_of(terms, [&](const Term& term) {
    return term.value.present() && category(term.type.dtype) == wanted;
  });
}

const std::string* first_origin(std::span<const Term> terms) {
  for (const Term& term : terms) {
    if (term.origin != nullptr) return term.origin;
  }
  return nullptr;
}

std::string origin_text(const std::string* origin) {
  return origin != nullptr ? fmt::format(" (from argument '{}')", *origin) : "";
}

void check_domain(const Op& op, std::span<const Term> args, DType common, bool python,
                  const Rules& rules) {
  const Complexes complexes = op.takes.complexes;
  if (is_complex(common) && complexes != Complexes::Complex &&
      !(complexes == Complexes::OrderedComplex && rules.orders_complex)) {
    refuse(ErrorKind::Type, "{} does not take {}; expected real numbers", op.function(), common);
  }
  const bool bool_subtracts = op.takes.domain == Domain::Signed && !python &&
                              (common == DType::Bool || (rules.bool_never_subtracts &&
                                                         any_of_category(args, Category::Bool)));
  if (bool_subtracts) {
    refuse(ErrorKind::Type, "{} does not take bool; cast it, or use logical_not or logical_xor",
           op.function());
  }
  if ((op.takes.domain == Domain::Bits || op.takes.domain == Domain::Integers) &&
      is_float(common)) {
    refuse(ErrorKind::Type, "{} does not take {}; expected bools or integers", op.function(),
           common);
  }
}

/// Compares two integers by value, in a dtype that may hold only one of them.
Value compare_exactly(const Op& op, std::span<const Term> args, DType dtype, const Rules& rules) {
  const Value side0 = side_of_range(args[0].value, dtype);
  const Value side1 = side_of_range(args[1].value, dtype);
  const auto compare = [&](Value a, Value b) {
    return op.body({{a, b}, {}, dtype, rules, kUnguarded});
  };
  return select(equal(side0, side1),
                compare(convert(args[0].value, dtype, rules), convert(args[1].value, dtype, rules)),
                compare(side0, side1));
}

/// For `1 + tanh(u)`, the heart of a GELU that is written out. Not present for any other op.
Value known_sum(const Op& op, std::span<const Term> args, const Operands& operands) {
  if (op.name != "add" || operands[2].present()) return {};
  for (const std::size_t side : {0U, 1U}) {
    const Term& term = args[side];
    if (term.plus_one.present() && term.type.dtype == operands.dtype && operands[1 - side].is(1))
      return term.plus_one;
  }
  return {};
}

/// Null unless the op is to be built on the target's estimates.
const table::Estimated* estimated_in(Dialect dialect, const Op& op, DType dtype) {
  return dialect.has_estimates && is_half(dtype) ? table::find_estimated(op) : nullptr;
}

}  // namespace

Typer::Applied Typer::apply(const Op& op, std::span<const Term> args) {
  const Rules& rules = dialect_.rules();
  std::vector<Term> promoted;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (role_of(op, i, args[i]) == Role::Promoted) promoted.push_back(args[i]);
  }
  const Standing standing = highest_standing(args);
  const bool python = standing == Standing::Weak;
  const DType common = Typer(python ? Dialect{Framework::NumPy, DType::Float64} : dialect_)
                           .common_dtype(op, promoted, python);
  check_domain(op, promoted, common, python, rules);

  Narrowing narrowing = rules.narrowing[static_cast<std::size_t>(op.scalar_use)];
  if (highest_standing(promoted) == Standing::Weak) {
    narrowing = op.scalar_use == ScalarUse::Comparand ? Narrowing::Exact : Narrowing::Refuse;
  }
  if (narrowing == Narrowing::Exact && common != DType::Bool && !is_complex(common) &&
      !any_of_category(args, Category::Float) && !(args[0].huge() && args[1].huge())) {
    // int64 with uint64 promotes to float64, which holds neither.
    const bool unsigned64 =
        is_float(common) ||
        (python && (args[0].type.dtype == DType::UInt64 || args[1].type.dtype == DType::UInt64));
    const Value exact = compare_exactly(op, args, unsigned64 ? DType::UInt64 : common, rules);
    return {{exact, {DType::Bool, standing}, first_origin(args)}, common};
  }

  const auto guarded = [&](Value failed, Value result, ir::Fault fault) {
    return guard(op, args, failed, result, fault);
  };
  Operands operands{{}, {}, common, rules, guarded};
  for (std::size_t i = 0; i < args.size(); ++i) {
    Value& value = operands.values[i];
    value = operands.given[i] = args[i].value;
    switch (role_of(op, i, args[i])) {
      case Role::Promoted: value = narrow(op.function(), args[i], i, common, narrowing); break;
      case Role::Setting: value = setting(op, i, args[i], common); break;
      case Role::Tested: value = ir::cast(value, DType::Bool); break;
      default: break;
    }
  }
  const table::Estimated* estimated = estimated_in(dialect_, op, common);
  Value result = known_sum(op, args, operands);
  if (!result.present()) result = (estimated != nullptr ? estimated->body : op.body)(operands);
  if (python) check_fits_int64(op, args, operands, result);
  const DType dtype = result.dtype() == compute_dtype(common) ? common : result.dtype();
  Term term{result, {dtype, standing}, first_origin(args)};
  if (estimated != nullptr && estimated->plus_one != nullptr)
    term.plus_one = estimated->plus_one(operands[0]);
  return {term, common, operands.values};
}

Term Typer::cast(const Term& term, DType dtype) const {
  const DType own = term.type.dtype;
  const Rules& rules = dialect_.rules();
  Value stored = term.stored;
  if (!stored.present()) stored = is_narrow(own) ? to_stored(term.value, own, rules) : term.value;
  if (stored.dtype() != dtype) stored = to_stored(from_stored(stored), dtype, rules);
  return {from_stored(stored),
          {dtype, std::max(term.type.standing, Standing::ZeroDim)},
          term.origin,
          stored};
}

Term Typer::promoted(Term term, DType dtype) {
  if (term.type.weak()) {
    const Narrowing narrowing =
        dialect_.rules().narrowing[static_cast<std::size_t>(ScalarUse::Term)];
    term = {narrow("promote", term, 0, dtype, narrowing), {dtype, Standing::Weak}, term.origin};
  }
  return cast(term, dtype);
}

DType Typer::dtype_of(const Term& term) const {
  if (!term.type.weak() || !is_inexact(term.value.dtype())) return term.type.dtype;
  return raised_to(category(term.value.dtype()), dialect_.default_float, dialect_);
}

DType Typer::common_dtype(const Op& op, std::span<const Term> promoted, bool python) const {
  if (promoted.empty()) return DType::Bool;
  std::vector<Type> types;
  for (const Term& term : promoted) types.push_back(term.type);
  const Typing typing = typing_in(op, dialect_.rules(), python);
  if (typing == Typing::Double)
    return any_of_category(promoted, Category::Complex) ? DType::Complex128 : DType::Float64;
  const DType dtype = promote(types, dialect_);
  if (is_inexact(dtype)) return dtype;
  if (typing == Typing::Quotient) return dialect_.default_float;
  if (typing == Typing::Float) return python ? DType::Float64 : float_for(types, dialect_);
  if (python && op.takes.domain != Domain::Any && op.takes.domain != Domain::Bits)
    return DType::Int64;
  const bool counts = op.takes.domain == Domain::Counting || op.takes.domain == Domain::Integers;
  return counts && dtype == DType::Bool ? dialect_.rules().counting_bool : dtype;
}

Value Typer::setting(const Op& op, std::size_t position, const Term& term, DType dtype) {
  const Parameter& parameter = op.parameters[position];
  if (is_complex(term.type.dtype) && !is_complex(dtype)) {
    refuse(ErrorKind::Type, "{} on {} does not take a complex number for '{}'", op.function(),
           dtype, parameter.name());
  }
  if (parameter.by_keyword() && is_float(term.type.dtype) && !is_inexact(dtype)) {
    refuse(ErrorKind::Type, "{} on {} does not take a float for '{}'", op.function(), dtype,
           parameter.name());
  }
  if (op.scalar_use == ScalarUse::Bound && is_integer(dtype) && !term.value.varies()) {
    const Value size = ir::cast(term.value, DType::Float64);
    const Value fits = (size >= static_cast<double>(integer_min(dtype))) &
                       (size <= static_cast<double>(integer_max(dtype)));
    check(~fits, term.value,
          {ErrorKind::Overflow, fmt::format("'{}' is ", parameter.name()),
           fmt::format(", which is out of bounds for {} in {}", dtype, op.function())});
  }
  return convert(term.value, compute_dtype(dtype), dialect_.rules());
}

Value Typer::narrow(std::string_view function, const Term& term, std::size_t position, DType dtype,
                    Narrowing narrowing) {
  const Rules& rules = dialect_.rules();
  Value value = term.value;
  if (term.type.dtype == dtype && !term.huge()) return value;
  if (narrowing == Narrowing::KeepFloat32 && term.type.standing != Standing::Dimensioned) {
    dtype = compute_dtype(dtype);
  }
  if (!term.type.weak() || !is_integer(term.type.dtype)) return convert(value, dtype, rules);
  if (is_inexact(dtype)) {
    if (rules.integers_through_float64) value = ir::cast(value, DType::Float64);
    return convert(value, dtype, rules);
  }

  Value narrowed = convert(value, dtype, rules);
  const bool wraps = narrowing == Narrowing::Wrap || narrowing == Narrowing::KeepFloat32;
  if (wraps && !term.huge()) return narrowed;
  const bool by_magnitude = narrowing == Narrowing::RefuseMagnitude && is_unsigned(dtype);
  Value side = side_of_range(by_magnitude ? abs(value) : value, dtype);
  if (narrowing == Narrowing::DropIdleBound && position > 0) {
    const bool lower = position == 1;
    const Value idle = equal(side, lower ? -1 : 1);
    const auto end = lower ? static_cast<std::uint64_t>(integer_min(dtype)) : integer_max(dtype);
    narrowed = select(idle, narrowed.constant_bits(end), narrowed);
    side = select(idle, 0, side);
  }
  check(
      not_equal(side, 0), value,
      {ErrorKind::Overflow, "the Python integer ",
       fmt::format("{} is out of bounds for {} in {}", origin_text(term.origin), dtype, function)});
  return narrowed;
}

/// A fault that depends on no array is known before anything is written.
Value Typer::guard(const Op& op, std::span<const Term> args, Value failed, Value result,
                   ir::Fault fault) {
  const bool python = highest_standing(args) == Standing::Weak;
  if (!python && (is_inexact(result.dtype()) || fault == ir::Fault::Overflow)) return result;
  const bool warns =
      !python && fault == ir::Fault::DivisionByZero && dialect_.rules().zero_division_warns;
  if (failed.varies() || warns) return flag(failed, result, fault);

  const Term& last = args.back();
  const std::string origin = origin_text(last.origin);
  if (fault == ir::Fault::NegativePower) {
    check(failed, last.value,
          {ErrorKind::Value, "an integer is raised to the negative integer power ", origin});
  } else if (fault == ir::Fault::Overflow) {
    check(failed, last.value,
          {ErrorKind::Overflow, fmt::format("{} of a Python integer by ", op.function()),
           origin + " is out of bounds for int64"});
  } else if (python) {
    check(failed, args[0].value,
          {ErrorKind::ZeroDivision, "the Python number ", " is divided by zero" + origin});
  } else {
    check(failed, last.value,
          {ErrorKind::Runtime, "ZeroDivisionError: an integer is divided by ", origin});
  }
  return result;
}

/// Python's integers do not wrap.
void Typer::check_fits_int64(const Op& op, std::span<const Term> args, Operands operands,
                             Value result) {
  const bool arithmetic = op.takes.domain == Domain::Arithmetic ||
                          op.takes.domain == Domain::Signed || op.takes.domain == Domain::Counting;
  if (!arithmetic || !is_integer(result.dtype())) return;
  for (Value& value : operands.values) {
    if (value.present()) value = ir::cast(value, DType::Float64);
  }
  // A wrapped result is off by a multiple of 2^64, far more than float64 can be.
  const Value estimate =
      op.body({operands.values, operands.given, DType::Float64, operands.rules, kUnguarded});
  check(abs(estimate - ir::cast(result, DType::Float64)) > 0x1p62, estimate,
        {ErrorKind::Overflow,
         fmt::format("{} of Python integers{} gives about ", op.function(),
                     origin_text(first_origin(args))),
         ", which is out of bounds for int64"});
}

void Typer::check(Value failed, Value culprit, ScalarCheck error) {
  if (failed.is(0)) return;
  check_values_.insert(check_values_.end(), {failed.id(), real(culprit).id()});
  checks_.push_back(std::move(error));
}

}  // namespace lanewise::ops
