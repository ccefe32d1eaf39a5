#include "ops/math.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#include "ops/coefficients.hpp"

namespace lanewise::ops {
namespace {

using ir::Value;
using namespace coefficients;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  DType bits;
  int mantissa;
  int bias;
  /// ln(2) less its value in this format.
  double ln2_rest;

  /// Adding this to a small number rounds it to an integer, and leaves that in the low bits.
  double rounder() const { return std::ldexp(1.5, mantissa); }
};

bool is_single(Value x) {
  return x.dtype() == DType::Float32;
}

Format format_of(Value x) {
  if (is_single(x)) return {DType::UInt32, 23, 127, -0x1.05c61p-29};
  return {DType::UInt64, 52, 1023, 0x1.abc9e3b39803fp-56};
}

Value bits_of(Value x) {
  return bitcast(x, format_of(x).bits);
}

Value polynomial(Value x, std::span<const double> rising) {
  Value sum = x.constant(rising.back());
  for (std::size_t i = rising.size() - 1; i-- > 0;) sum = fma(sum, x, rising[i]);
  return sum;
}

Value polynomial(Value x, std::span<const double> single, std::span<const double> wide) {
  return polynomial(x, is_single(x) ? single : wide);
}

// These two keep a NaN.
Value at_most(Value x, double limit) {
  return select(limit < x, limit, x);
}
Value at_least(Value x, double limit) {
  return select(x < limit, limit, x);
}

/// `magnitude`, whose sign bit is clear, with the sign of `x`.
Value with_sign_of(Value x, Value magnitude) {
  return bitcast(bits_of(magnitude) | (bits_of(x) & bits_of(x.constant(-0.0))), x.dtype());
}

/// The power of two whose biased exponent is in the low bits of `exponent`.
Value power_of_two(Value exponent, Value like) {
  return bitcast(exponent << format_of(like).mantissa, like.dtype());
}

/// exp(x) = fraction * 2^n, with n + `bias` in the low bits of `exponent`.
struct Exponential {
  Value fraction;
  Value exponent;
};

Exponential reduced_exp(Value x, int bias) {
  const Format format = format_of(x);
  const double rounder = format.rounder() + bias;
  const Value shifted = fma(x, std::numbers::log2e, rounder);
  const Value n = shifted - rounder;
  const Value r = fma(n, -format.ln2_rest, fma(n, -std::numbers::ln2, x));
  return {fma(fma(polynomial(r, kExp32, kExp64), r, 1), r, 1), bits_of(shifted)};
}

/// For an `x` just wide enough to reach overflow and underflow. The power of two is applied in
/// halves, since it may be out of range where the result is not.
Value bounded_exp(Value x) {
  const auto [fraction, exponent] = reduced_exp(x, 2 * format_of(x).bias);
  const Value half = exponent >> 1;
  return fraction * power_of_two(half, x) * power_of_two(exponent - half, x);
}

Value above_underflow(Value x) {
  return at_least(x, is_single(x) ? -104 : -746);
}

}  // namespace

Value exp(Value x) {
  return bounded_exp(above_underflow(at_most(x, is_single(x) ? 89 : 710)));
}

Value log(Value x) {
  const Format format = format_of(x);
  const Value tiny = x < std::ldexp(1, 1 - format.bias);
  const Value normal = select(tiny, x * std::ldexp(1, format.mantissa), x);

  // x = 2^e (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
  const Value lowest = bits_of(x.constant(std::numbers::sqrt2 / 2));
  const Value offset = bits_of(normal) + (bits_of(x.constant(1)) - lowest);
  const Value fraction_mask = lowest.constant_bits((std::uint64_t{1} << format.mantissa) - 1);
  const Value f = bitcast((offset & fraction_mask) + lowest, x.dtype()) - 1;
  const Value rounder = x.constant(format.rounder());
  const Value e = bitcast((offset >> format.mantissa) | bits_of(rounder), x.dtype()) -
                  select(tiny, rounder + (format.bias + format.mantissa), rounder + format.bias);

  Value log1p;
  if (is_single(x)) {
    log1p = fma(polynomial(f, kLog32) * f, f, f);
  } else {
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f, so the rounding of s enters only a correction.
    const Value s = f / (2 + f);
    const Value z = s * s;
    const Value correction = s * fma(z, polynomial(z, kAtanh64), -f);
    log1p = f + fma(e, format.ln2_rest, correction);
  }
  const Value finite = select(x < kInfinity, fma(e, std::numbers::ln2, log1p), x);
  const Value outside = select(equal(x, 0), x.constant(-kInfinity), std::nan(""));
  return select(x <= 0, outside, finite);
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

Value erf(Value x) {
  const Value a = at_most(abs(x), is_single(x) ? 4 : 6);
  const Value near = fma(polynomial(a * a, kErfNear32, kErfNear64), a, a);
  const Value log_erfc = polynomial(at_least(a - 1, 0), kErfFar32, kErfFar64);
  const auto [fraction, exponent] = reduced_exp(log_erfc, format_of(x).bias);
  const Value far = fma(-fraction, power_of_two(exponent, x), 1);
  return with_sign_of(x, select(a < 1, near, far));
}

Value sigmoid(Value x) {
  // exp(-|x|) cannot overflow, so results stay accurate down through the subnormals.
  const Value e = bounded_exp(above_underflow(-abs(x)));
  return select(x < 0, e, 1) / (1 + e);
}

}  // namespace lanewise::ops
