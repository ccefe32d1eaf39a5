#include <numbers>

#include "ops/math/pieces.hpp"
#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

/// Past this, exp(-x^2) is 0 in any dtype.
constexpr double kTailEnd = 60;

/// erfc, of an `x` that is not negative.
Scaled tail(Wide x) {
  return exp(-(x * x)) * scaled_tail(x);
}

Wide over_root2(Value x) {
  const Wide wide = widen(x);
  return wide * scale(wide.like(kRoot2), 0.5);
}

enum class Inverse : std::uint8_t { Erf, Erfc, Normal };

/// erfinv(1 - rest), times sqrt(2) for the normal distribution.
template <Inverse kOf>
Value inverse_far(Value rest) {
  const Wide c = widen(rest);
  const Wide w = -(log(c) + log(2 - c));
  const Wide v = log(w);
  // The inverse of erf cannot be given a rest below 2^-53.
  const Wide ratio = kOf == Inverse::Erf ? kErfinvMiddle(v)
                                         : select(v.high < 3.625, kErfinvMiddle(v), kErfinvFar(v));
  const Wide y = (1 - c) * sqrt(w) * ratio;
  const Value outside = select(equal(rest, 0), rest.constant(kInfinity), kNan);
  return select(rest > 0, narrow(kOf == Inverse::Normal ? y * y.like(kRoot2) : y), outside);
}

/// -log(1 - x^2), for an `x` below 0.999. Only its absolute error counts.
Wide depth_of(Wide x) {
  const Wide square = x * x;
  const Pair rest =
      x.fine() ? ordered_sum(x.high.constant(1), -square.high) : Pair{fma(-x.high, x.high, 1), {}};
  // log(1 + f) = 2 atanh(s).
  const auto [exponent, f] = reduced_log(rest.high, false);
  const Value s = f / (2 + f);
  const Value z = s * s;
  if (!x.fine()) {
    const Value series = fma(polynomial(z, coefficients::kAtanhFine32), z, 2.0 / 3);
    return {fma(exponent, -std::numbers::ln2, -s * fma(series, z, 2)), {}};
  }
  // The terms after 2 s are below 2^-8, and need no pairs. Nor does the exponent, which is at least
  // -9, times a float32.
  constexpr double kShortLn2 = std::numbers::ln2_v<float>;
  const double ln2_rest = coefficients::kLn2[0] - kShortLn2 + coefficients::kLn2[1];
  const Pair most = ordered_sum(exponent * -kShortLn2, s * -2);
  const Value lost_in_s = fma(-s, f, fma(s, -2, f)) * (1 - s);
  const Value small = fma(exponent, ln2_rest, lost_in_s) + (rest.low - square.low) / rest.high;
  return {most.high, fma(-s * z, polynomial(z, coefficients::kAtanh64), most.low - small)};
}

/// erfinv of an `x` so small that the low part of a product with it would underflow.
Value tiny_erfinv(Value x) {
  const Wide lifted = scale(widen(x), 0x1p200);
  return narrow(Scaled{lifted * scale(sqrt(lifted.like(kPi)), 0.5), x.constant(-200)});
}

/// As `inverse_far`, for x = 1 - rest. `rest` need be exact only where it is small.
template <Inverse kOf>
Value inverse(Wide x, Value rest) {
  const Wide ratio = kErfinvNear(depth_of(x));
  const Wide y = x * (kOf == Inverse::Normal ? ratio * x.like(kRoot2) : ratio);
  return call_if(~(rest > 0.001), narrow(y), inverse_far<kOf>, rest);
}

}  // namespace

Wide scaled_tail(Wide x) {
  const Wide r = 1 / (x + 4);
  return kErfcx(1 - scale(r, 8)) * r;
}

Value erfcx(Value x) {
  const auto left = [](Value negative) {
    const Wide a = widen(at_most(-negative, kTailEnd));
    const auto [growth, exponent] = exp(a * a);
    return narrow(Scaled{scale(growth, 2) - flatten({scaled_tail(a), -exponent}), exponent});
  };
  const Value huge = cast(std::numbers::inv_sqrtpi / widen(x).high, x.dtype());
  return call_if(x < 0, select(x >= 0x1p900, huge, narrow(scaled_tail(widen(x)))), left, x);
}

Value log_ndtr(Value x) {
  const auto right = [](Value positive) {
    const Scaled twice = tail(over_root2(at_most(positive, kTailEnd)));
    const Scaled rest{twice.fraction, twice.exponent - 1};
    const Wide q = flatten(rest);
    return select(positive > 5, -narrow(rest * (scale(q, 0.5) + q * q * (1.0 / 3) + 1)),
                  narrow(log(1 - q)));
  };
  const Wide t = over_root2(-x);
  const Value left = narrow(log(scale(scaled_tail(t), 0.5)) - t * t);
  return call_if(x > 0, select(x < -0x1p60, x * -0.5 * x, left), right, x);
}

Value erfinv(Value x) {
  const Value size = inverse<Inverse::Erf>(widen(abs(x)), 1 - abs(x));
  return with_sign_of(x,
                      is_single(x) ? size : call_if(abs(x) < 0x1p-900, size, tiny_erfinv, abs(x)));
}

Value erfcinv(Value x) {
  const Value rest = select(x < 1, x, 2 - x);
  return with_sign_of(1 - x, inverse<Inverse::Erfc>(1 - widen(rest), rest));
}

Value ndtri(Value p) {
  const Value rest = select(p < 0.5, p, 1 - p) * 2;
  return with_sign_of(p - 0.5, inverse<Inverse::Normal>(1 - widen(rest), rest));
}

}  // namespace lanewise::ops
