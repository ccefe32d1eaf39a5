#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// Results are lifted by this power of two until the end, so that no part of them underflows.
constexpr int kLift = 96;

/// exp(P - rate a^2) = 2^n exp(`reduced` + `correction`), where `reduced` is exact.
struct Bell {
  Value reduced;
  Value correction;
  /// 2^(n + kLift), with the sign of the tail's argument.
  Value scale;
};

/// A tail past `a` is this times (a + n0) / (d2 a^2 + d1 a + d0). That ratio leaves P at most 0.01,
/// so the roundings of its long polynomial hardly count.
Bell bell_of(Value x, Value a, double rate, double pivot, std::span<const double> single,
             std::span<const double> wide) {
  const double rounder = format_of(a).rounder() + format_of(a).bias + kLift;
  const Pair exponent = product(a * -rate, a);
  const Value shifted = fma(exponent.high, std::numbers::log2e, rounder);
  const Value n = shifted - rounder;
  const Pair ln2 = pair_of(kLn2, a);
  return {fma(n, -ln2.high, exponent.high),
          polynomial(fma(a / (a + pivot), 2, -1), single, wide) + fma(n, -ln2.low, exponent.low),
          times_sign_of(x, power_of_two(bits_of(shifted), a))};
}

/// What the tail past a negative `x` is taken from, lifted.
Value start_of(Value x, double whole) {
  return select(sign_bit(x), x.constant(std::ldexp(whole, kLift)), 0);
}

/// The nearest multiple of a step so coarse that a cubic in such multiples is exact.
Value coarsely(Value x) {
  const double rounder = std::ldexp(format_of(x).rounder(), is_single(x) ? -6 : -15);
  return (x + rounder) - rounder;
}

}  // namespace

// Each factor is a short part, whose products are exact, and a rest of at most a fiftieth of it.
// That is nearly as accurate as pairs of floats, in a third of the work.
Value erfc(Value x) {
  const auto [pivot, n0, d0, d1, d2] = kErfcForm;
  const Value a = at_most(abs(x), is_single(x) ? 10.25 : 27.5);
  const Value most = coarsely(a);
  const Pair above{most + n0, a - most};
  const Value inner = fma(most, d2, d1);
  const Pair below{fma(inner, most, d0), above.low * fma(a, d2, inner)};

  const auto [reduced, correction, scale] = bell_of(x, a, 1, pivot, kErfc32, kErfc64);
  const Value r = reduced + correction;
  const Value rough = coarsely(r);
  const Value rise = fma(rough, 0.5, 1);
  const Value cubic = r * r * r * polynomial(r, kExpCubic32, kExpCubic64);
  const Pair bell{fma(rise, rough, 1),
                  fma((reduced - rough) + correction, fma(r, 0.5, rise), cubic)};

  const Pair top{bell.high * above.high, fma(bell.low, a + n0, bell.high * above.low)};
  const Value reciprocal = 1 / (below.high + below.low);
  const Value quotient = (top.high + top.low) * reciprocal;
  const Value rest = fma(-quotient, below.low, fma(-quotient, below.high, top.high) + top.low);

  // What the first rounding loses is found after the lift is undone, so a subnormal is right too.
  const Value start = start_of(x, 2);
  const Value lowered = fma(quotient, scale, start) * std::ldexp(1, -kLift);
  const Value lost = fma(quotient, scale, fma(lowered, -std::ldexp(1, kLift), start));
  return fma(fma(rest * reciprocal, scale, lost), std::ldexp(1, -kLift), lowered);
}

Value ndtr(Value x) {
  const auto [pivot, n0, d0, d1, d2] = kNdtrForm;
  const Value a = at_most(abs(x), is_single(x) ? 14.5 : 38.75);
  const auto [reduced, correction, scale] = bell_of(-x, a, 0.5, pivot, kNdtr32, kNdtr64);
  const Value r = reduced + correction;
  const Value ratio = (a + n0) / fma(fma(a, d2, d1), a, d0);
  const Value tail = fma(fma(polynomial(r, kExp32, kExp64), r, 1) * r, ratio, ratio);
  return fma(tail, scale, start_of(-x, 1)) * std::ldexp(1, -kLift);
}

Value normal_share(Value x) {
  const Value a = abs(x);
  const Value slope = long_polynomial(a, kNormalShare32, kNormalShare64);
  const double rounder = format_of(x).rounder() + format_of(x).bias - 1;
  const Value shifted = fma(a, slope, rounder);
  const Value r = fma(a, slope, rounder - shifted);
  const Value power = fma(polynomial(r, kTwoTo32, kTwoTo64), r, 1);
  const Value tail =
      select(a < (is_single(x) ? 5.5 : 8.375), power * power_of_two(bits_of(shifted), x), 0);
  return select(x < 0, tail, 1 - tail);
}

Value erf(Value x) {
  const Value a = at_most(abs(x), is_single(x) ? 4 : 6);
  const Value near = fma(polynomial(a * a, kErfNear32, kErfNear64), a, a);
  const Value log_erfc = polynomial(at_least(a - 1, 0), kErfFar32, kErfFar64);
  const auto [fraction, exponent] = reduced_exp({log_erfc, {}}, format_of(x).bias);
  const Value far = fma(-fraction, power_of_two(exponent, x), 1);
  return with_sign_of(x, select(a < 1, near, far));
}

}  // namespace lanewise::ops
