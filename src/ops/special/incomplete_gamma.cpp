// All in float64. Each method gives the tail that it converges for, and the other is 1 less that.
#include "ops/math/pieces.hpp"
#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

constexpr double kNegligible = 0x1p-56;
/// More than any method takes where it is used.
constexpr double kMostTerms = 400;

/// log(x^a / gamma(a + 1)).
Wide log_power(Value a, Value x) {
  return widen(a) * log(widen(x)) - log_gamma(widen(a) + 1);
}

/// x^a exp(-x) / gamma(a + 1). Its logarithm overflows only downward.
Scaled weight(Value a, Value x) {
  const Wide logarithm = log_power(a, x) - widen(x);
  return exp(select(is_nan(logarithm.high), logarithm.like(-kInfinity), logarithm));
}

/// Adds terms until they are negligible. `next` gives term `n` from the one before, and the next
/// value of anything that it carries.
template <class Next>
Value sum_from(ir::Loop& loop, Value first, Next next) {
  const Value n = loop.carry(first.constant(1));
  const Value term = loop.carry(first);
  const Wide before = carry(loop, widen(first.constant(0)));
  const auto [following, state] = next(n, term);
  const Wide sum = before + widen(term);
  loop.repeat_while((abs(term) > abs(sum.high) * kNegligible) & (n < kMostTerms),
                    {n + 1, following, sum.high, sum.low, state});
  return narrow(sum);
}

/// The lower tail over the weight, for x < max(a, 1).
Value rising_series(ir::Loop& loop, Value a, Value x) {
  return sum_from(loop, x.constant(1),
                  [&](Value n, Value term) { return std::pair(term * (x / (a + n)), Value{}); });
}

/// Legendre's continued fraction for the upper tail, as a series, for x >= max(a, 1).
Value continued_fraction(ir::Loop& loop, Value a, Value x) {
  const Value gap = x - a;
  return sum_from(loop, x.constant(1), [&](Value n, Value term) {
    const Value ratio = loop.carry(x.constant(0));
    const Value link = n / (gap + (n * 2 - 1)) * ((a - n) / (gap + (n * 2 + 1))) * (1 + ratio);
    const Value next = -link / (1 + link);
    return std::pair(term * next, next);
  });
}

/// The sum of (-x)^n / (n! (a + n)), from n = 1.
Value alternating_series(ir::Loop& loop, Value a, Value x) {
  return sum_from(loop, -x / (a + 1), [&](Value n, Value term) {
    return std::pair(term * (-x * (a + n) / ((n + 1) * (a + (n + 1)))), Value{});
  });
}

/// The upper tail for a < 1 and x < 1, where the lower one may be all but 1.
Value upper_near_zero(Value a, Value x) {
  const Wide logarithm = log_power(a, x);
  const Wide power = flatten(exp(logarithm));
  const Wide most = select(abs(logarithm.high) < 0.01, widen(expm1(narrow(logarithm))), power - 1);
  return narrow(-most - power * widen(a) * widen(iterate(alternating_series, a, x)));
}

Value is_uniform(Value a, Value x) {
  return (a > 50) & (abs(x - a) < a * 0.4);
}

/// Temme's uniform expansion, of the tail away from `a`, for a large `a` and an `x` near it.
Value uniform_tail(Value a, Value x) {
  const Wide offset = widen(abs(x - a)) / widen(a);
  const Wide distance = offset * kEta(select(x < a, -offset, offset));
  const Value eta = select(x < a, -distance.high, distance.high);
  Value sum = a.constant(0);
  std::span<const double> rows = kTemme;
  for (std::size_t terms = 2; !rows.empty(); rows = rows.first(rows.size() - terms), terms += 2)
    sum = fma(sum, 1 / a, polynomial(eta, rows.last(terms)));
  const Wide y = distance * sqrt(widen(a * 0.5));
  const Value skew = select(x < a, -sum, sum) * (std::numbers::inv_sqrtpi * 0.5) / sqrt(a * 0.5);
  return narrow(exp(-(y * y)) * (scale(scaled_tail(y), 0.5) + widen(skew)));
}

Value summed_tail(Value a, Value x) {
  const Value lower = (x < a) | (x < 1);
  const Value sum =
      iterate_if(lower, iterate_if(~lower, x, continued_fraction, a, x), rising_series, a, x);
  return narrow(weight(a, x) *
                select(lower, widen(sum), widen(sum) * widen(a) / (widen(x) - widen(a) + 1)));
}

Value incomplete(Value shape, Value point, bool upper) {
  const Value a = cast(shape, DType::Float64);
  const Value x = cast(point, DType::Float64);
  const Value usual = (a > 0) & (x > 0) & is_finite(a) & is_finite(x);
  const Value uniform = is_uniform(a, x);
  const Value near_zero = (a < 1) & (x < 1) & a.truth(upper);
  const Value defined = (a >= 0) & (x >= 0) & not_equal(a, x);
  Value tail = select(defined, a.constant(0), kNan);
  tail = call_if(usual & uniform, tail, uniform_tail, a, x);
  tail = call_if(usual & ~uniform & ~near_zero, tail, summed_tail, a, x);
  const Value lower = (x < a) | (usual & (x < 1));
  const Value result = upper ? select(lower, 1 - tail, tail) : select(lower, tail, 1 - tail);
  return cast(call_if(usual & near_zero, result, upper_near_zero, a, x), shape.dtype());
}

}  // namespace

Value igamma(Value a, Value x) {
  return incomplete(a, x, false);
}

Value igammac(Value a, Value x) {
  return incomplete(a, x, true);
}

Value gamma_density(Value shape, Value point) {
  const Value a = cast(shape, DType::Float64);
  const Value x = cast(point, DType::Float64);
  // Far out, the terms of the plain logarithm cancel, and Stirling's form takes over.
  const Wide offset = (widen(x) - widen(a)) / widen(a);
  const Wide eta = offset * kEta(offset);
  const Value stirling = kLogGammaFar(widen(1 / (a * a))).high / a;
  const Wide large = scale(log(widen(a)), 0.5) - widen(a * 0.5) * eta * eta - widen(stirling) -
                     eta.like(kStirlingOffset) - 0.5;
  const Wide plain = log_power(a, x) - widen(x) + log(widen(a));
  const Wide logarithm = select(is_uniform(a, x), large, plain) - log(widen(x));
  const Value usual = select(is_nan(logarithm.high), 0, narrow(exp(logarithm)));
  const Value at_zero = select(a < 1, kInfinity, cast(equal(a, 1), a.dtype()));
  return cast(select((a >= 0) & (x >= 0), select(equal(x, 0), at_zero, usual), kNan),
              shape.dtype());
}

}  // namespace lanewise::ops
