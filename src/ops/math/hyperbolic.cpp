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

Value tanh(Value x) {
  const Format format = format_of(x);
  const Value a = at_most(abs(x), is_single(x) ? 10 : 20);
  const Value z = a * a;
  const Value near = fma(polynomial(z, kTanhNear32, kTanhNear64) * z, a, a);

  // 1 - 2 / (exp(2 a) + 1). The quotient damps the error of exp, so a short reduction is enough.
  const double rounder = format.rounder() + format.bias;
  const Value shifted = fma(a, 2 * std::numbers::log2e, rounder);
  const Value r = fma(shifted - rounder, -std::numbers::ln2 / 2, a);
  const Value fraction = fma(polynomial(r, kTanhFar32, kTanhFar64), r, 1);
  const Value far = 1 - 2 / fma(fraction, power_of_two(bits_of(shifted), x), 1);
  return with_sign_of(x, select(a < 0.75, near, far));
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
