#include "ops/typing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/convert.hpp"

namespace lanewise::ops {
namespace {

using ir::Value;

/// The operands that decide the dtype. Those before them are only tested against zero.
std::span<const Term> promoted_part(const Op& op, std::span<const Term> args) {
  if (op.typing == Typing::Logical) return args.last(0);
  return args.subspan(op.typing == Typing::Choose ? 1 : 0);
}

Standing highest_standing(std::span<const Term> terms) {
  Standing highest = Standing::Weak;
  for (const Term& term : terms) highest = std::max(highest, term.type.standing);
  return highest;
}

bool any_of_category(std::span<const Term> terms, Category wanted) {
  return std::any_of(terms.begin(), terms.end(), [&](const Term& term) {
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
  return origin != nullptr ? text(" (from argument '{}')", *origin) : "";
}

void check_domain(const Op& op, std::span<const Term> args, DType common, bool python,
                  const Rules& rules) {
  const bool bool_subtracts = op.domain == Domain::Signed && !python &&
                              (common == DType::Bool || (rules.bool_never_subtracts &&
                                                         any_of_category(args, Category::Bool)));
  if (bool_subtracts) {
    refuse(ErrorKind::Type, "{} does not take bool; cast it, or use logical_not or logical_xor",
           op.name);
  }
  if (op.domain == Domain::Bits && is_float(common)) {
    refuse(ErrorKind::Type, "{} does not take {}; expected bools or integers", op.name, common);
  }
}

/// Compares two integers by value, in a dtype that may hold only one of them.
Value compare_exactly(const Op& op, std::span<const Term> args, DType dtype, const Rules& rules) {
  const Value side0 = side_of_range(args[0].value, dtype);
  const Value side1 = side_of_range(args[1].value, dtype);
  return select(
      equal(side0, side1),
      op.body(convert(args[0].value, dtype, rules), convert(args[1].value, dtype, rules), {}),
      op.body(side0, side1, {}));
}

}  // namespace

Typer::Applied Typer::apply(const Op& op, std::span<const Term> args) {
  const std::span<const Term> promoted = promoted_part(op, args);
  const Standing standing = highest_standing(args);
  const bool python = standing == Standing::Weak;
  const DType common = Typer(python ? Dialect{Framework::NumPy, DType::Float64} : dialect_)
                           .common_dtype(op, promoted);
  check_domain(op, args, common, python, dialect_.rules());

  Narrowing narrowing = dialect_.rules().narrowing[static_cast<std::size_t>(op.scalar_use)];
  if (highest_standing(promoted) == Standing::Weak) {
    narrowing = op.typing == Typing::Compare ? Narrowing::Exact : Narrowing::Refuse;
  }

  Term result{.type = {op.typing == Typing::Compare ? DType::Bool : common, standing},
              .origin = first_origin(args)};
  if (narrowing == Narrowing::Exact && common != DType::Bool &&
      !any_of_category(args, Category::Float) && !(args[0].huge() && args[1].huge())) {
    // int64 with uint64 promotes to float64, which holds neither.
    const bool unsigned64 =
        is_float(common) ||
        (python && (args[0].type.dtype == DType::UInt64 || args[1].type.dtype == DType::UInt64));
    result.value = compare_exactly(op, args, unsigned64 ? DType::UInt64 : common, dialect_.rules());
    return {result, common};
  }

  std::array<Value, 3> values;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (!args[i].value.present()) continue;
    const bool tested = i < args.size() - promoted.size();
    values[i] =
        tested ? ir::cast(args[i].value, DType::Bool) : narrow(op, args[i], i, common, narrowing);
  }
  result.value = op.body(values[0], values[1], values[2]);
  if (python) check_as_python(op, args, values, result.value);
  return {result, common};
}

Term Typer::cast(const Term& term, DType dtype) const {
  const DType own = term.type.dtype;
  const Value rounded = is_half(own) ? convert(term.value, own, dialect_.rules()) : term.value;
  return {convert(rounded, dtype, dialect_.rules()),
          {dtype, std::max(term.type.standing, Standing::ZeroDim)},
          term.origin};
}

DType Typer::dtype_of(const Term& term) const {
  return term.type.weak() && is_float(term.value.dtype()) ? dialect_.default_float
                                                          : term.type.dtype;
}

DType Typer::common_dtype(const Op& op, std::span<const Term> promoted) const {
  if (promoted.empty()) return DType::Bool;
  std::vector<Type> types;
  for (const Term& term : promoted) {
    if (term.value.present()) types.push_back(term.type);
  }
  const DType dtype = promote(types, dialect_);
  if (is_float(dtype)) return dtype;
  const bool python = highest_standing(promoted) == Standing::Weak;
  if (op.typing == Typing::Quotient) return dialect_.default_float;
  if (op.typing == Typing::Float) return python ? DType::Float64 : float_for(dtype, dialect_);
  const bool counts = op.domain == Domain::Arithmetic || op.domain == Domain::Signed;
  return python && counts ? DType::Int64 : dtype;
}

Value Typer::narrow(const Op& op, const Term& term, std::size_t position, DType dtype,
                    Narrowing narrowing) {
  const Rules& rules = dialect_.rules();
  Value value = term.value;
  if (term.type.dtype == dtype && !term.huge()) return value;
  if (narrowing == Narrowing::KeepFloat32 && term.type.standing != Standing::Dimensioned) {
    dtype = compute_dtype(dtype);
  }
  if (!term.type.weak() || !is_integer(term.type.dtype)) return convert(value, dtype, rules);
  if (is_float(dtype)) {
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
  check(not_equal(side, 0), value,
        {ErrorKind::Overflow, "the Python integer ",
         text("{} is out of bounds for {} in {}", origin_text(term.origin), dtype, op.name)});
  return narrowed;
}

/// Python raises for a division by zero, and its integers do not wrap.
void Typer::check_as_python(const Op& op, std::span<const Term> args,
                            const std::array<Value, 3>& values, Value result) {
  if (op.typing == Typing::Quotient) {
    check(equal(values[1], 0), args[0].value,
          {ErrorKind::ZeroDivision, "the Python number ",
           text(" is divided by zero{}", origin_text(args[1].origin))});
  }
  const bool arithmetic = op.domain == Domain::Arithmetic || op.domain == Domain::Signed;
  if (!arithmetic || !is_integer(result.dtype())) return;
  std::array<Value, 3> wide;
  for (std::size_t i = 0; i < args.size(); ++i) wide[i] = ir::cast(values[i], DType::Float64);
  // A wrapped result is off by a multiple of 2^64, far more than float64 can be.
  const Value estimate = op.body(wide[0], wide[1], wide[2]);
  check(abs(estimate - ir::cast(result, DType::Float64)) > 0x1p62, estimate,
        {ErrorKind::Overflow,
         text("{} of Python integers{} gives about ", op.name, origin_text(first_origin(args))),
         ", which is out of bounds for int64"});
}

void Typer::check(Value failed, Value culprit, ScalarCheck error) {
  if (failed.id() == failed.constant(0).id()) return;
  check_values_.insert(check_values_.end(), {failed.id(), culprit.id()});
  checks_.push_back(std::move(error));
}

}  // namespace lanewise::ops
