#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// x = n ln(2) + rest, with n + `bias` in the low bits of `exponent`.
struct Reduced {
  Value rest;
  Value exponent;
};

Reduced reduce(Pair x, int bias) {
  const double rounder = format_of(x.high).rounder() + bias;
  const Value shifted = fma(x.high, std::numbers::log2e, rounder);
  const Value n = shifted - rounder;
  const auto [high, low] = pair_of(kLn2, n);
  const Value most = fma(n, -high, x.high);
  return {x.low.present() ? most + fma(n, -low, x.low) : fma(n, -low, most), bits_of(shifted)};
}

/// `exponent` has twice the bias. The power of two is applied in halves, since it may be out of
/// range where the result is not.
Value scale_in_halves(Exponential parts) {
  const auto [fraction, exponent] = parts;
  const Value half = exponent >> 1;
  return fraction * power_of_two(half, fraction) * power_of_two(exponent - half, fraction);
}

Value above_underflow(Value x) {
  return at_least(x, is_single(x) ? -104 : -746);
}

}  // namespace

Exponential reduced_exp(Pair x, int bias) {
  const auto [r, exponent] = reduce(x, bias);
  return {fma(fma(polynomial(r, kExp32, kExp64), r, 1), r, 1), exponent};
}

Value scaled_exp(Pair x, int scale) {
  x.high = above_underflow(at_most(x.high, is_single(x.high) ? 90 : 711));
  return scale_in_halves(reduced_exp(x, 2 * format_of(x.high).bias + scale));
}

Value exp(Value x) {
  return scaled_exp({x, {}}, 0);
}

Value exp2(Value x) {
  const Format format = format_of(x);
  const Value bounded = at_least(at_most(x, format.bias + 1), -format.bias - format.mantissa - 2);
  const double rounder = format.rounder() + 2 * format.bias;
  const Value shifted = bounded + rounder;
  const Value r = bounded - (shifted - rounder);
  return scale_in_halves({fma(polynomial(r, kTwoTo32, kTwoTo64), r, 1), bits_of(shifted)});
}

Value expm1(Value x) {
  const Value bounded = at_least(at_most(x, is_single(x) ? 89 : 710), -40);
  const auto [r, exponent] = reduce({bounded, {}}, format_of(x).bias - 1);
  // With half of 2^n, since all of it may overflow where the result does not.
  const Value half = power_of_two(exponent, x);
  const Value rest = fma(polynomial(r, kExpLessOne32, kExpLessOne64) * r, r, r);
  return select(abs(x) < 0x1p-60, x, fma(half, rest, half - 0.5) * 2);
}

Value sigmoid(Value x) {
  // exp(-|x|) cannot overflow, so results stay accurate down through the subnormals.
  const Value e =
      scale_in_halves(reduced_exp({above_underflow(-abs(x)), {}}, 2 * format_of(x).bias));
  return select(x < 0, e, 1) / (1 + e);
}

}  // namespace lanewise::ops
