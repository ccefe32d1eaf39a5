#include <numbers>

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

/// factor * erfc(x), where `size` is |x|.
Value complement(Value negative, Wide size, double factor) {
  const Scaled right = tail(size);
  return select(negative, narrow(2 - flatten(right)) * factor,
                narrow(Scaled{scale(right.fraction, factor), right.exponent}));
}

Wide over_root2(Value x) {
  const Wide wide = widen(x);
  return wide * scale(wide.like(kRoot2), 0.5);
}

/// erfinv(1 - rest), times sqrt(2) for the normal distribution.
template <bool kNormal>
Value inverse_far(Value rest) {
  const Wide c = widen(rest);
  const Wide w = -(log(c) + log(2 - c));
  const Wide v = log(w);
  // Only the normal distribution's inverse can be given a rest below 2^-53.
  const Wide ratio =
      kNormal ? select(v.high < 3.625, kErfinvMiddle(v), kErfinvFar(v)) : kErfinvMiddle(v);
  const Wide y = (1 - c) * sqrt(w) * ratio;
  const Value outside = select(equal(rest, 0), rest.constant(kInfinity), kNan);
  return select(rest > 0, narrow(kNormal ? y * y.like(kRoot2) : y), outside);
}

/// The same, for x = 1 - rest. `rest` need be exact only where it is small.
template <bool kNormal>
Value inverse(Wide x, Value rest) {
  const Wide ratio = kErfinvNear(-log((1 - x) * (x + 1)));
  // A tiny x is scaled up, or the low part of the product would be lost.
  const Wide y = scale(x, 0x1p200) * (kNormal ? ratio * x.like(kRoot2) : ratio);
  return call_if(~(rest > 0.001), narrow(Scaled{y, x.high.constant(-200)}), inverse_far<kNormal>,
                 rest);
}

}  // namespace

Wide scaled_tail(Wide x) {
  const Wide r = 1 / (x + 4);
  return kErfcx(1 - scale(r, 8)) * r;
}

Value erfc(Value x) {
  return complement(x < 0, widen(at_most(abs(x), kTailEnd)), 1);
}

Value ndtr(Value x) {
  return complement(x > 0, over_root2(at_most(abs(x), kTailEnd)), 0.5);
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
  return with_sign_of(x, inverse<false>(widen(abs(x)), 1 - abs(x)));
}

Value ndtri(Value p) {
  const Value rest = select(p < 0.5, p, 1 - p) * 2;
  return with_sign_of(p - 0.5, inverse<true>(1 - widen(rest), rest));
}

}  // namespace lanewise::ops
