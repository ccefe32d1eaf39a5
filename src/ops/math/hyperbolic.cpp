#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// Past this, x^2 + 1 is x^2, and that has not overflowed yet.
constexpr double kSquareSwamps = 0x1p30;

/// log(1 + x), or for a huge `a`, log(2 a).
Value log1p_unless_huge(Value a, Value x) {
  const Value huge = a > kSquareSwamps;
  return log1p(select(huge, a - 1, x)) + select(huge, a.constant(std::numbers::ln2), 0);
}

}  // namespace

Value sinh(Value x) {
  const Value a = abs(x);
  const Value z = a * a;
  const Value half = scaled_exp({a, {}}, -1);
  return with_sign_of(
      x, select(a < 1, fma(polynomial(z, kSinh32, kSinh64) * z, a, a), half - 0.25 / half));
}

Value cosh(Value x) {
  const Value half = scaled_exp({abs(x), {}}, -1);
  return half + 0.25 / half;
}

// With |x| = n ln(2) + r, m = 4^-n and t = tanh(r), the sum formula gives
//
//   tanh |x| = (1 - m) + m (2 t + g) / (2 + g), where g = (1 - m) (t - 1).
//
// For n = 0 that is exactly t, so one polynomial serves every x. Otherwise the result is above 1/2
// and the quotient adds at most 1/4, which keeps its roundings small. So r is in [-0.14, 0.55].
Value tanh(Value x) {
  const Value a = at_most(abs(x), is_single(x) ? 10 : 20);
  // 2 n is the even whole part of a number in fixed point.
  constexpr int kPoint = 8;
  constexpr double kOffset = 0.41;
  const double rounder = std::ldexp(format_of(x).rounder(), -kPoint);
  const Value fixed = bits_of(fma(a, 2 * std::numbers::log2e, rounder + kOffset));
  const Value even = fixed & ~fixed.constant((2 << kPoint) - 1);
  const Value r = fma(bitcast(even, x.dtype()) - rounder, -std::numbers::ln2 / 2, a);
  const Value z = r * r;
  const Value t = fma(polynomial(z, kTanh32, kTanh64), z * r, r);
  const Value m =
      bitcast(bits_of(x.constant(1)) - (even << (format_of(x).mantissa - kPoint)), x.dtype());
  const Value base = 1 - m;
  const Value g = fma(base, t, -base);
  return with_sign_of(x, fma(fma(t, 2, g) / (2 + g), m, base));
}

Value asinh(Value x) {
  const Value a = abs(x);
  return with_sign_of(x, log1p_unless_huge(a, fma(a, a / (1 + sqrt(fma(a, a, 1))), a)));
}

Value acosh(Value x) {
  return select(x < 1, kNan, log1p_unless_huge(x, (x - 1) + sqrt(fma(x, x, -1))));
}

Value atanh(Value x) {
  const Value a = abs(x);
  const Value twice = a * 2;
  const Value ratio = twice / (1 - a);
  return times_sign_of(x, log1p(select(a < 0.5, fma(a, ratio, twice), ratio)) * 0.5);
}

}  // namespace lanewise::ops
