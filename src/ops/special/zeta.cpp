#include <numbers>

#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

Value is_even(Value whole) {
  return equal(trunc(whole * 0.5) * 2, whole);
}

/// Euler and Maclaurin's estimate of the sum of (1 + k / w)^-s over all k, less w / (s - 1) + 1/2.
Value correction(Value s, Value w) {
  const Value r = 1 / w;
  Value sum = s.constant(kBernoulli.back());
  for (std::size_t i = kBernoulli.size() - 1; i-- > 0;) {
    const auto rising = static_cast<double>(2 * i + 1);
    sum = fma((s + rising) * r * ((s + (rising + 1)) * r), sum, kBernoulli[i]);
  }
  return s * r * sum;
}

/// The error of `correction` is less than its first omitted term, which is the product of the 27
/// factors (s + j) / (2 pi w), over pi. This bounds their geometric mean.
Value correction_error(Value s, Value w) {
  static_assert(kBernoulli.size() == 13);
  const auto cube = [](Value x) { return x * x * x; };
  const Value mean = sqrt(fma(s + 13, s + 13, -60)) * (std::numbers::inv_pi / 2) / w;
  return cube(cube(cube(mean))) * std::numbers::inv_pi;
}

/// zeta(s, q), for s > 1 and a positive, finite q, times gamma(s) if `kFactorial`. The terms are
/// taken relative to the first, so that none overflows.
template <bool kFactorial>
Value sum_of_powers(ir::Loop& loop, Value power, Value start) {
  const Wide s = widen(at_most(power, 0x1p100));
  const Wide q = widen(start);
  const Value k = loop.carry(q.high.constant(1));
  const Wide sum = carry(loop, q.like(1));
  const Wide w = q + q.like(k);
  const Wide term = flatten(exp(s * (log(q) - log(w))));
  const double tolerance = q.fine() ? 0x1p-60 : 0x1p-34;
  const Value settles = term.high * correction_error(s.high, w.high) < tolerance;
  const Value matters = term.high * (1 + w.high / (s.high - 1)) > tolerance;
  const Wide next = sum + term;
  loop.repeat_while(matters & ~settles & (k < 200), {k + 1, next.high, next.low});

  const Value shift = at_least(frexp(q.high).exponent - 2, 0);
  const Value unit = two_to(-shift);
  const Wide rest =
      scale(w, unit) / (s - 1) + scale(q.like(correction(s.high, w.high)) + 0.5, unit);
  const Wide total = scale(sum, unit) + select(settles, term * rest, scale(term, unit));
  const Wide logarithm = -(s * log(q));
  const Scaled result = exp(kFactorial ? logarithm + log_gamma(s) : logarithm) * total;
  return narrow(Scaled{result.fraction, result.exponent + shift});
}

/// For a whole `s` and a negative `q` that is not whole. The terms below zero are the difference of
/// two more sums, so the time does not grow with their number.
template <bool kFactorial>
Value across_zero(Value power, Value start) {
  const Value s = cast(power, DType::Float64);
  const Value q = cast(start, DType::Float64);
  const auto sum = [&](Value from) { return iterate(sum_of_powers<kFactorial>, s, from); };
  const Value sign = select(is_even(s), s.constant(1), -1);
  const Value above = q - floor(q);
  const Value below = ceil(q) - q;
  const Value both = sum(above) + sign * sum(below);
  const Value nearer = select(equal(above, below), 0, (below - above) * kInfinity);
  return cast(select(is_nan(both), nearer, both) - sign * sum(1 - q), power.dtype());
}

template <bool kFactorial>
Value hurwitz(Value s, Value q) {
  const Value pole = equal(s, 1) | ((s > 1) & (q <= 0) & equal(round(q), q));
  const Value limit =
      select(pole, kInfinity, select((s > 1) & equal(q, kInfinity), 0, s.constant(kNan)));
  const Value usual = (s > 1) & (q > 0) & (q < kInfinity);
  const Value negative = (s > 1) & (q < 0) & ~pole & equal(round(s), s);
  return call_if(negative, iterate_if(usual, limit, sum_of_powers<kFactorial>, s, q),
                 across_zero<kFactorial>, s, q);
}

}  // namespace

Value zeta(Value s, Value q) {
  return hurwitz<false>(s, q);
}

Value polygamma(Value n, Value x) {
  const auto higher = [](Value order, Value at) {
    const Value size = hurwitz<true>(order + 1, at);
    return select(is_even(order), -size, size);
  };
  const Value result = call_if((n > 1) & equal(round(n), n), x.constant(kNan), higher, n, x);
  return call_if(equal(n, 0), call_if(equal(n, 1), result, trigamma, x), digamma, x);
}

}  // namespace lanewise::ops
