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

/// Past this, the gamma function overflows, and before its negative it underflows.
constexpr double kGammaEnd = 200;

/// sin(pi x), for any finite `x`.
Wide wave_of(Wide x) {
  const Value turns = round(x.high);
  const Wide rest = x - x.like(turns);
  // The low part of a huge `x` has turns of its own.
  const Value more = round(rest.high);
  const auto sign = [](Value n) { return select(equal(round(n * 0.5) * 2, n), n.constant(1), -1); };
  return scale(sin_pi(rest - x.like(more)), sign(turns) * sign(more));
}

/// -pi / (x sin(pi x)), which over gamma(-x) is gamma(x).
Wide reflection(Wide x) {
  return -x.like(kPi) / (x * wave_of(x));
}

Value negative_gamma(Value x) {
  const Scaled size = exp(-log_gamma(widen(at_most(-x, kGammaEnd))));
  const Wide factor = reflection(widen(x));
  return select(is_pole(x), kNan, with_sign_of(narrow(factor), abs(narrow(size * factor))));
}

/// lgamma(x) - lgamma(x + step), where neither argument is negative.
Wide log_gamma_drop(Wide x, Wide step) {
  const Wide sum = x + step;
  const auto stirling = [](Wide a) {
    const Wide r = 1 / a;
    return r * kLogGammaFar(r * r);
  };
  // For a large x the two cancel, so Stirling's forms are subtracted by hand.
  const Wide ratio = step / x;
  const Wide growth = select(abs(ratio.high) < 0x1p-30,
                             ratio * (1 - ratio * (0.5 - ratio * (1.0 / 3))), log(ratio + 1));
  const Wide far = step * (1 - log(sum)) - (x - 0.5) * growth + (stirling(x) - stirling(sum));
  return select((x.high >= 2.5) & (sum.high >= 2.5), far, log_gamma(x) - log_gamma(sum));
}

/// In float64, for finite arguments of which `b` is the nearer to 0, and is no pole.
Value ordered_beta(Value a, Value b) {
  const Wide step = widen(b);
  const Wide sum = widen(a) + step;
  // A negative a is reflected: beta(a, b) = beta(1 - a - b, b) sin(pi (a + b)) / sin(pi a).
  const Wide x = select(a < 0, 1 - sum, widen(a));
  const Value is_whole = equal(round(b), b);
  const Wide one = step.like(1);
  const Wide turned = select(is_whole, wave_of(step + 0.5), wave_of(sum) / wave_of(widen(a)));
  // That may leave b the larger.
  const Value swaps = b > x.high;
  const Wide own = log_gamma(select(swaps, x, widen(abs(b))));
  const Value is_reflected = b < -kTiny;
  const Wide logarithm = log_gamma_drop(select(swaps, step, x), select(swaps, x, step)) +
                         select(is_reflected, -own, own);
  const Wide factor =
      select(a < 0, turned, one) * select(is_reflected, reflection(step), select(b < 0, -one, one));
  const Scaled size = exp(select(is_nan(logarithm.high), one.like(-kInfinity), logarithm));
  const Value value = with_sign_of(factor.high, abs(narrow(size * factor)));
  const Value at_pole = select(is_whole & (a < 0) & (sum.high <= 0), value, kInfinity);
  return select(is_pole(a), at_pole, select(equal(sum.high, 0), 0, value));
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

Value gamma(Value x) {
  const Value positive = narrow(exp(log_gamma(widen(at_most(x, kGammaEnd)))));
  const Value away = call_if(x <= -kTiny, positive, negative_gamma, x);
  return select(is_nan(x) | (abs(x) < kTiny), 1 / x, away);
}

Value beta(Value a, Value b) {
  const Value swaps = (abs(a) < abs(b)) | (equal(a, -b) & (b < a));
  const Value far = cast(select(swaps, b, a), DType::Float64);
  const Value near = cast(select(swaps, a, b), DType::Float64);
  const Value limit =
      select(far < 0, kInfinity, select(near > 0, 0, wave_of(widen(near)).high * kInfinity));
  const Value value = select(is_finite(far), ordered_beta(far, near), limit);
  // At two poles the sign is SciPy's.
  const Value is_odd = not_equal(round(b * 0.5) * 2, b);
  const Value pole = select(is_pole(far) & is_odd, far.constant(-kInfinity), kInfinity);
  return select(is_nan(a) | is_nan(b), kNan, cast(select(is_pole(near), pole, value), a.dtype()));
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
