#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

/// Below this, each function is its pole alone.
constexpr double kTiny = 0x1p-70;

/// x less the nearest integer.
Wide offset_of(Value x) {
  return widen(x - round(x));
}

Value is_pole(Value x) {
  return (x <= 0) & equal(round(x), x);
}

Wide positive_digamma(Wide x) {
  const Wide r = 1 / x;
  const Wide far = log(x) - r * (r * kDigammaFar(r * r) + 0.5);
  const Value shifts = x.high < 1;
  const Wide t = select(shifts, x + 1, x);
  const Wide near = (t - t.like(kDigammaRoot)) * kDigammaNear(t) - select(shifts, r, r.like(0.0));
  return select(x.high < 2, near, far);
}

Wide positive_trigamma(Wide x) {
  const auto square = [](Wide a) { return a * a; };
  const Wide r = 1 / (x + 2);
  return r * (kTrigamma(square(r)) + scale(r, 0.5)) + square(1 / (x + 1)) + square(1 / x);
}

Value negative_lgamma(Value x) {
  const Wide a = widen(-x);
  const Wide r = widen(abs(x - round(x)));
  // The gamma function of a tiny x is 1 / x.
  const Wide value = select(a.high < kTiny, a, a * sin_pi(r) / a.like(kPi));
  const Wide rest = select(a.high < kTiny, a.like(0.0), log_gamma(a));
  return select(is_pole(x), kInfinity, narrow(-log(value) - rest));
}

Value negative_digamma(Value x) {
  const Wide r = offset_of(x);
  const Wide cotangent = sin_pi(0.5 - r.like(abs(r.high))) / sin_pi(r);
  return select(is_pole(x), kNan, narrow(positive_digamma(1 - widen(x)) - r.like(kPi) * cotangent));
}

Value negative_trigamma(Value x) {
  const Wide r = offset_of(x);
  const Wide wave = r.like(kPi) / sin_pi(r);
  return select(is_pole(x), kInfinity, narrow(wave * wave - positive_trigamma(1 - widen(x))));
}

/// The sum of `kTerm(x - j / 2)` for j < p, and for `log_gamma`, of j log(pi) / 2.
template <Wide (*kTerm)(Wide)>
Value sum_at_half_steps(ir::Loop& loop, Value x, Value p) {
  const Wide wide = widen(x);
  const Value j = loop.carry(wide.high.constant(0));
  const Wide before = carry(loop, wide.like(0.0));
  const Wide step = wide.like(j * 0.5);
  Wide sum = before + kTerm(wide - step);
  if (kTerm == log_gamma) sum = sum + step * wide.like(kLogPi);
  const Value defined = (p >= 1) & (p <= kHighestDegree) & equal(round(p), p) & (x * 2 > p - 1);
  loop.repeat_while(defined & (j + 1 < widen(p).high), {j + 1, sum.high, sum.low});
  return select(defined, select(is_nan(sum.high), kInfinity, narrow(sum)), kNan);
}

}  // namespace

Wide log_gamma(Wide x) {
  // Near 2 it is a series, and one or two steps of the recurrence lead there.
  const Value far = x.high >= 2.5;
  const Value first = x.high < 0.5;
  const Value second = x.high < 1.5;
  const Wide t = x - x.like(select(first, 0, select(second, 1, x.high.constant(2))));
  const Wide logarithm = log(select(first, x * (x + 1), select(far | second, x, x.like(1))));
  const Wide r = 1 / x;
  return select(far,
                (x - 0.5) * (logarithm - 1) + (r * kLogGammaFar(r * r) + x.like(kStirlingOffset)),
                t * kLogGammaNear(t) - logarithm);
}

Value lgamma(Value x) {
  const Value positive = narrow(log_gamma(widen(x)));
  const Value overflowed = (x > 1) & is_nan(positive);
  return call_if(x <= 0, select(is_nan(x), x, select(overflowed, kInfinity, positive)),
                 negative_lgamma, x);
}

Value digamma(Value x) {
  const Value positive = select(x < kInfinity, narrow(positive_digamma(widen(x))), x);
  return select(abs(x) < kTiny, -1 / x, call_if(x < 0, positive, negative_digamma, x));
}

Value trigamma(Value x) {
  const Value positive = select(x > 1 / kTiny, 1 / x, narrow(positive_trigamma(widen(x))));
  const auto [mantissa, exponent] = frexp(widen(x).high);
  const Wide r = 1 / widen(x).like(mantissa);
  const Value pole = select(equal(x, 0), kInfinity, narrow(Scaled{r * r, exponent * -2}));
  return select(abs(x) < kTiny, pole, call_if(x < 0, positive, negative_trigamma, x));
}

Value multigammaln(Value x, Value p) {
  return iterate(sum_at_half_steps<log_gamma>, x, p);
}

Value multidigamma(Value x, Value p) {
  return iterate(sum_at_half_steps<positive_digamma>, x, p);
}

}  // namespace lanewise::ops
