// Each is a series near 0, and far from it an envelope times an exponential or a wave.
#include <tuple>
#include <utility>

#include "ops/math/pieces.hpp"
#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

constexpr double kNearEnd = 8;

/// x^order times a series in x^2.
Wide by_order(int order, Wide x, const Series& even, const Series& odd) {
  return order == 0 ? even(x * x) : x * odd(x * x);
}

/// sqrt(2) (P + i Q / x) exp(i (x - (2 order + 1) pi / 4)), as its real or its imaginary part.
Wide wave(int order, bool imaginary, const Series& p, const Series& q, Wide x) {
  Wide sine = x.like(sin(x.high));
  Wide cosine = x.like(cos(x.high));
  if (x.fine() && !x.low.is(0)) {
    const Wide more_sine = x.like(sin(x.low));
    const Wide more_cosine = x.like(cos(x.low));
    std::tie(sine, cosine) =
        std::pair(sine * more_cosine + cosine * more_sine, cosine * more_cosine - sine * more_sine);
  }
  Wide across = cosine + sine;
  Wide up = sine - cosine;
  for (int turns = order + (imaginary ? 1 : 0); turns > 0; --turns)
    across = std::exchange(up, -across);
  const Wide r = 1 / x;
  return p(r * r) * across - q(r * r) * r * up;
}

template <int kOrder, bool kSecondKind>
Value far_bessel(Value x) {
  const Wide a = widen(x);
  const Wide part = kOrder == 0 ? wave(0, kSecondKind, kHankel0P, kHankel0Q, a)
                                : wave(1, kSecondKind, kHankel1P, kHankel1Q, a);
  return select(x < kInfinity, narrow(part / sqrt(a)), 0);
}

/// series(1 / x) / sqrt(x), times exp(`growth` x).
Value far_modified(const Series& envelope, Value x, double growth) {
  const Wide a = widen(at_most(x, format_of(x).largest()));
  const Wide size = envelope(1 / a) / sqrt(a);
  if (growth == 0) return select(x < kInfinity, narrow(size), 0);
  return narrow(exp(scale(a, growth)) * size);
}

template <int kOrder, bool kScaled>
Value far_i(Value x) {
  return far_modified(kOrder == 0 ? kI0Far : kI1Far, x, kScaled ? 0 : 1);
}

template <int kOrder, bool kScaled>
Value far_k(Value x) {
  return far_modified(kOrder == 0 ? kK0Far : kK1Far, x, kScaled ? 0 : -1);
}

/// For a function with a pole at 0, of this sign, that is not real below it.
Value beyond_pole(Value x, double sign, Value positive) {
  return select(x >= 0, select(equal(x, 0) | is_nan(positive), sign * kInfinity, positive), kNan);
}

template <int kOrder>
Value far_airy(Value t, bool oscillates) {
  const Wide size = widen(at_most(abs(t), 0x1p100));
  const Wide root = sqrt(widen(at_most(abs(t), format_of(t).largest())));
  const Wide x = size * sqrt(size) * size.like(coefficients::kTwoThirds);
  const Wide power = kOrder == 0 ? 1 / sqrt(root) : sqrt(root);
  if (!oscillates) return narrow(exp(-x) * (power * (kOrder == 0 ? kAiFar : kAiSlopeFar)(1 / x)));
  const Wide part =
      kOrder == 0 ? wave(0, false, kAiP, kAiQ, x) : wave(1, false, kAiSlopeP, kAiSlopeQ, x);
  return select(is_finite(t), narrow(power * part), kOrder == 0 ? 0 : kNan);
}

template <int kOrder>
Value airy_of_order(Value t) {
  const auto left = [](Value at) {
    return cast(far_airy<kOrder>(cast(at, DType::Float64), true), at.dtype());
  };
  const auto right = [](Value at) { return far_airy<kOrder>(at, false); };
  const Value near = narrow((kOrder == 0 ? kAi : kAiSlope)(widen(t)));
  return call_if(t < -5, call_if(t > 2, near, right, t), left, t);
}

}  // namespace

Value bessel_j(int order, Value x) {
  const Value a = abs(x);
  const Value value = call_if(a > kNearEnd, narrow(by_order(order, widen(a), kJ0, kJ1)),
                              order == 0 ? far_bessel<0, false> : far_bessel<1, false>, a);
  return order == 0 ? value : times_sign_of(x, value);
}

Value bessel_y(int order, Value x) {
  const Wide a = widen(x);
  const Wide factor = a.like(kTwoOverPi);
  Wide near = factor * log(a) * by_order(order, a, kJ0, kJ1) + by_order(order, a, kY0, kY1);
  if (order == 1) near = near - factor / a;
  return call_if(x > kNearEnd, beyond_pole(x, -1, narrow(near)),
                 order == 0 ? far_bessel<0, true> : far_bessel<1, true>, x);
}

Value bessel_i(int order, Value x, bool scaled) {
  constexpr std::array kFarForms{far_i<0, false>, far_i<0, true>, far_i<1, false>, far_i<1, true>};
  const Wide a = widen(abs(x));
  const Wide near = by_order(order, a, kI0Near, kI1Near);
  const Value value = call_if(abs(x) > kNearEnd, narrow(scaled ? near * flatten(exp(-a)) : near),
                              kFarForms[(order == 0 ? 0U : 2U) + (scaled ? 1U : 0U)], abs(x));
  return order == 0 ? value : times_sign_of(x, value);
}

Value bessel_k(int order, Value x, bool scaled) {
  constexpr std::array kFarForms{far_k<0, false>, far_k<0, true>, far_k<1, false>, far_k<1, true>};
  const Wide a = widen(x);
  const Wide singular = log(a) * by_order(order, a, kI0Near, kI1Near);
  const Wide near = order == 0 ? kK0Near(a * a) - singular : kK1Near(a * a) / a + singular;
  return call_if(x > 2, beyond_pole(x, 1, narrow(scaled ? near * flatten(exp(a)) : near)),
                 kFarForms[(order == 0 ? 0U : 2U) + (scaled ? 1U : 0U)], x);
}

Value spherical_j0(Value x) {
  const Wide a = widen(at_least(abs(x), 0x1p-60));
  Wide sine = a.like(sin(a.high));
  if (a.fine()) {
    const Wide turns = a / a.like(kPi);
    const Value whole = round(turns.high);
    const Wide part = sin_pi(turns - a.like(whole));
    const Value even = equal(round(whole * 0.5) * 2, whole);
    sine = select(a.high < 0x1p24, select(even, part, -part), sine);
  }
  return select(equal(a.high, kInfinity), 0, narrow(sine / a));
}

Value airy(int order, Value x) {
  return order == 0 ? airy_of_order<0>(x) : airy_of_order<1>(x);
}

}  // namespace lanewise::ops
