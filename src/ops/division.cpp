#include "ops/division.hpp"

#include <cmath>
#include <optional>

#include "ir/control.hpp"
#include "ir/interpreter.hpp"
#include "ops/floats.hpp"

namespace lanewise::ops {
namespace {

/// The reciprocal of a divisor, as the sum of two numbers.
struct Reciprocal {
  double high;
  double low;
};

template <class Real>
std::optional<Reciprocal> split_reciprocal(Real divisor, DType numerators) {
  const Real high = 1 / divisor;
  const Real low = std::fma(-high, divisor, Real{1}) / divisor;
  const auto last = static_cast<std::int64_t>(integer_max(numerators));
  for (std::int64_t whole = integer_min(numerators); whole <= last; ++whole) {
    const auto x = static_cast<Real>(whole);
    const Real product = std::fma(x, high, x * low);
    const Real quotient = x / divisor;
    if (product != quotient || std::signbit(product) != std::signbit(quotient)) return std::nullopt;
  }
  return Reciprocal{high, low};
}

/// Whether it is a power of two whose reciprocal is a normal number too.
bool has_exact_reciprocal(double divisor, DType dtype) {
  int exponent = 0;
  return std::abs(std::frexp(divisor, &exponent)) == 0.5 &&
         std::abs(exponent - 1) < format_of(dtype).bias;
}

/// For an `a` that is not negative, and a `quotient` of the two that is below 2^mantissa. Rounding
/// may have taken it up to the next integer.
Value rest_after(Value quotient, Value a, Value b) {
  const Value rest = fma(-trunc(quotient), b, a);
  return select(rest < 0, rest + b, rest);
}

/// Takes off the largest multiples of `b` first. Each pass removes almost a mantissa's bits.
Value long_division(ir::Loop& loop, Value a, Value b) {
  const Value defined = is_finite(a) & (b > 0);
  const Value rest = loop.carry(select(defined, a, kNan));
  const Value gap = frexp(rest).exponent - frexp(b).exponent - (format_of(a).mantissa - 1);
  const Value multiple = ldexp(b, at_least(gap, 0));
  loop.repeat_while(rest >= b, {rest_after(rest / multiple, rest, multiple)});
  return rest;
}

/// Whether the remainder toward zero must be moved by one divisor to be that toward the floor.
Value overshoots(Value rest, Value b) {
  return not_equal(rest, 0) & not_equal(rest < 0, b < 0);
}

}  // namespace

Value fmod(Value a, Value b) {
  const Value quotient = abs(a) / abs(b);
  const Value usual = (quotient < std::ldexp(1, format_of(a).mantissa)) & is_finite(b);
  const auto slowly = [](Value x, Value y) { return iterate(long_division, x, y); };
  return with_sign_of(
      a, call_if(~usual, rest_after(quotient, abs(a), abs(b)), slowly, abs(a), abs(b)));
}

Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  return select(overshoots(rest, b), rest + b, rest);
}

Value floor_divide(Value a, Value b) {
  const Value rest = fmod(a, b);
  const Value toward_zero = (a - rest) / b;
  const Value near = select(overshoots(rest, b), toward_zero - 1, toward_zero);
  const Value whole = select(near - floor(near) > 0.5, floor(near) + 1, floor(near));
  return select(equal(b, 0), a / b,
                select(equal(near, 0), with_sign_of(a / b, a.constant(0)), whole));
}

ir::Value divide(ir::Value a, ir::Value b) {
  const ir::Builder& nodes = a.builder();
  if (!b.is_constant() || !is_float(b.dtype())) return a / b;
  const double divisor = ir::to_double(nodes[b.id()].bits, b.dtype());
  if (has_exact_reciprocal(divisor, b.dtype())) return a * (1 / divisor);
  const DType source = nodes[nodes[a.id()].args[0]].dtype;
  if (nodes[a.id()].primitive != ir::Primitive::Cast || !is_integer(source) || itemsize(source) > 2)
    return a / b;
  const auto reciprocal = b.dtype() == DType::Float32
                              ? split_reciprocal(static_cast<float>(divisor), source)
                              : split_reciprocal(divisor, source);
  if (!reciprocal) return a / b;
  return fma(a, reciprocal->high, a * reciprocal->low);
}

}  // namespace lanewise::ops
