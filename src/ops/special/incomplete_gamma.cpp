// All in float64. Each method gives the tail that it converges for, and the other is 1 less that.
#include "ops/math/pieces.hpp"
#include "ops/special/series.hpp"
#include "ops/special/special.hpp"

namespace lanewise::ops {
namespace {

using namespace series;

/// More than any method takes where it is used.
constexpr double kMostTerms = 400;

/// `kFine` is for a result in float64. One in float32 needs no pairs, and fewer terms.
template <bool kFine>
Wide lift(Value x) {
  return kFine ? widen(x) : Wide{x, {}};
}

Value in_float64(Scaled x) {
  return x.fraction.fine() ? narrow(x) : flatten(x).high;
}

/// log(x^a / gamma(a + 1)).
Wide log_power(Wide a, Wide x) {
  return a * log(x) - log_gamma(a + 1);
}

/// x^a exp(-x) / gamma(a + 1). Its logarithm overflows only downward.
Scaled weight(Wide a, Wide x) {
  const Wide logarithm = log_power(a, x) - x;
  return exp(select(is_nan(logarithm.high), logarithm.like(-kInfinity), logarithm));
}

/// A term of a sum, and whatever else the next term is found from.
using Addend = std::array<Value, 4>;

/// Adds terms, none larger than the one before, until they are negligible. `next` gives term `n`
/// from term `n - 1`.
template <bool kFine, class Next>
Value sum_from(ir::Loop& loop, Addend term, Next next) {
  // The next pass waits for the test of this one, so only divisions of the same pass overlap.
  constexpr int kTermsPerPass = 4;
  const Value n = loop.carry(term[0].constant(1));
  Wide sum = carry(loop, lift<kFine>(term[0]));
  for (Value& part : term) part = loop.carry(part);
  for (int i = 0; i < kTermsPerPass; ++i) {
    term = next(i == 0 ? n : n + i, term);
    const auto [high, low] = ordered_sum(sum.high, term[0]);
    sum = {high, kFine ? sum.low + low : Value{}};
  }
  const Value matters = abs(term[0]) > abs(sum.high) * (kFine ? 0x1p-56 : 0x1p-32);
  loop.repeat_while(matters & (n < kMostTerms),
                    {n + kTermsPerPass, sum.high, sum.low, term[0], term[1], term[2], term[3]});
  return rounded(sum);
}

/// The lower tail over the weight, for x < max(a, 1).
template <bool kFine>
Value rising_series(ir::Loop& loop, Value a, Value x) {
  return sum_from<kFine>(loop, {x.constant(1)},
                         [&](Value n, Addend term) { return Addend{term[0] * (x / (a + n))}; });
}

/// Legendre's continued fraction for the upper tail, as a series, for x >= max(a, 1). It carries
/// the fraction's denominators, so that no division waits for another.
template <bool kFine>
Value continued_fraction(ir::Loop& loop, Value a, Value x) {
  const Value gap = x - a;
  const Value one = x.constant(1);
  return sum_from<kFine>(loop, {one, one, one, gap + 1}, [&](Value n, Addend before) {
    const auto [term, last, earlier, left] = before;
    const Value right = gap + fma(n, 2, 1);
    const Value link = n / left * ((a - n) / right) * earlier;
    const Value next = last + link;
    return Addend{term * (-link / next), next, last, right};
  });
}

/// The sum of (-x)^n / (n! (a + n)), from n = 1.
template <bool kFine>
Value alternating_series(ir::Loop& loop, Value a, Value x) {
  return sum_from<kFine>(loop, {-x / (a + 1)}, [&](Value n, Addend term) {
    return Addend{term[0] * (-x * (a + n) / ((n + 1) * (a + (n + 1))))};
  });
}

/// The upper tail for a < 1 and x < 1, where the lower one may be all but 1.
template <bool kFine>
Value upper_near_zero(Value a, Value x) {
  // Without pairs, a + 1 would lose a tiny a.
  const Wide logarithm = log_power(widen(a), widen(x));
  const Wide power = flatten(exp(logarithm));
  const Wide most = select(abs(logarithm.high) < 0.01, widen(expm1(narrow(logarithm))), power - 1);
  return narrow(-most - power * widen(a) * widen(iterate(alternating_series<kFine>, a, x)));
}

Value is_uniform(Value a, Value x) {
  return (a > 50) & (abs(x - a) < a * 0.4);
}

/// Temme's uniform expansion, of the tail away from `a`, for a large `a` and an `x` near it.
template <bool kFine>
Value uniform_tail(Value a, Value x) {
  // A series without pairs would be too coarse here, since its error is multiplied by y^2.
  const Wide offset = widen(abs(x - a)) / widen(a);
  const Wide distance = offset * kEta(select(x < a, -offset, offset));
  const Value eta = select(x < a, -distance.high, distance.high);
  Value sum = a.constant(0);
  std::span<const double> rows = kTemme;
  for (std::size_t terms = 2; !rows.empty(); rows = rows.first(rows.size() - terms), terms += 2)
    sum = fma(sum, 1 / a, polynomial(eta, rows.last(terms)));
  const Wide exact = distance * sqrt(widen(a * 0.5));
  const Wide y = kFine ? exact : lift<false>(rounded(exact));
  const Value skew = select(x < a, -sum, sum) * (std::numbers::inv_sqrtpi * 0.5) / sqrt(a * 0.5);
  return in_float64(exp(-(y * y)) * (scale(scaled_tail(y), 0.5) + y.like(skew)));
}

/// The tail where it is `wanted`. The weight is outside any routine, so several vectors' long
/// chains overlap.
template <bool kFine>
Value summed_tail(Value wanted, Value a, Value x) {
  const Value lower = (x < a) | (x < 1);
  Value sum = iterate_if(wanted & ~lower, x, continued_fraction<kFine>, a, x);
  sum = iterate_if(wanted & lower, sum, rising_series<kFine>, a, x);
  const auto [shape, point, series] = std::array{lift<kFine>(a), lift<kFine>(x), lift<kFine>(sum)};
  return in_float64(weight(shape, point) *
                    select(lower, series, series * shape / (point - shape + 1)));
}

template <bool kFine>
Value incomplete(Value shape, Value point, bool upper) {
  const Value a = cast(shape, DType::Float64);
  const Value x = cast(point, DType::Float64);
  const Value usual = (a > 0) & (x > 0) & is_finite(a) & is_finite(x);
  const Value uniform = is_uniform(a, x);
  const Value near_zero = (a < 1) & (x < 1) & a.truth(upper);
  const Value defined = (a >= 0) & (x >= 0) & not_equal(a, x);
  const Value summed = summed_tail<kFine>(usual & ~uniform & ~near_zero, a, x);
  Value tail = select(usual, summed, select(defined, a.constant(0), kNan));
  tail = call_if(usual & uniform, tail, uniform_tail<kFine>, a, x);
  const Value lower = (x < a) | (usual & (x < 1));
  const Value result = upper ? select(lower, 1 - tail, tail) : select(lower, tail, 1 - tail);
  return cast(call_if(usual & near_zero, result, upper_near_zero<kFine>, a, x), shape.dtype());
}

}  // namespace

Value igamma(Value a, Value x) {
  return is_single(a) ? incomplete<false>(a, x, false) : incomplete<true>(a, x, false);
}

Value igammac(Value a, Value x) {
  return is_single(a) ? incomplete<false>(a, x, true) : incomplete<true>(a, x, true);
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
  const Wide plain = log_power(widen(a), widen(x)) - widen(x) + log(widen(a));
  const Wide logarithm = select(is_uniform(a, x), large, plain) - log(widen(x));
  const Value usual = select(is_nan(logarithm.high), 0, narrow(exp(logarithm)));
  const Value at_zero = select(a < 1, kInfinity, cast(equal(a, 1), a.dtype()));
  return cast(select((a >= 0) & (x >= 0), select(equal(x, 0), at_zero, usual), kNan),
              shape.dtype());
}

}  // namespace lanewise::ops
