#include "ops/special/wide.hpp"

#include "ops/math/pieces.hpp"
#include "ops/special/series.hpp"

namespace lanewise::ops {
namespace {

Value add_unless_zero(Value a, Value b) {
  if (a.is(0) || a.is(-0.0)) return b;
  return b.is(0) || b.is(-0.0) ? a : a + b;
}

/// a * b + c.
Value plus_product(Value a, Value b, Value c) {
  return a.is(0) || b.is(0) ? c : fma(a, b, c);
}

/// `sum`, plus what the low parts add to a b.
Value plus_low_products(Wide a, Wide b, Value sum) {
  return plus_product(a.low, b.high, plus_product(a.high, b.low, sum));
}

Wide normal(Wide x) {
  const auto [high, low] = ordered_sum(x.high, x.low);
  return {high, low};
}

/// As `sum_of_products` for a b + c, where the exponent of a b is no greater than that of c.
Wide plus_lesser_product(Wide a, Wide b, Wide c) {
  const Value sum = a.high * b.high + c.high;
  const Value error = fma(a.high, b.high, c.high - sum);
  return {sum, plus_low_products(a, b, add_unless_zero(error, c.low))};
}

}  // namespace

Wide sum_of_products(Wide a, Wide b, Wide c, Wide d) {
  // Knuth's two-sum splits the sum exactly into a share of each term. Each FMA then finds what a
  // share lacks of its unrounded product.
  const Value second = d.high.is(1) ? c.high : c.high * d.high;
  const Value sum = a.high * b.high + second;
  const Value first_share = sum - second;
  const Value error = fma(a.high, b.high, -first_share) + fma(c.high, d.high, first_share - sum);
  return {sum, plus_low_products(a, b, plus_low_products(c, d, error))};
}

Value rounded(Wide x) {
  return x.fine() ? add_unless_zero(x.high, x.low) : x.high;
}

Wide widen(Value x) {
  return is_single(x) ? Wide{cast(x, DType::Float64), {}} : Wide{x, x.constant(0)};
}

Value narrow(Wide x) {
  return x.fine() ? rounded(x) : cast(x.high, DType::Float32);
}

Wide operator-(Wide a) {
  return {-a.high, a.fine() && !a.low.is(0) ? -a.low : a.low};
}

Wide operator+(Wide a, Wide b) {
  if (!a.fine()) return {a.high + b.high, {}};
  const auto [high, low] = exact_sum(a.high, b.high);
  return normal({high, add_unless_zero(low, add_unless_zero(a.low, b.low))});
}

Wide operator*(Wide a, Wide b) {
  if (!a.fine()) return {a.high * b.high, {}};
  const auto [high, low] = product(a.high, b.high);
  return {high, plus_low_products(a, b, low)};
}

Wide operator/(Wide a, Wide b) {
  const Value quotient = a.high / b.high;
  if (!a.fine()) return {quotient, {}};
  const Value rest =
      plus_product(-quotient, b.low, add_unless_zero(fma(-quotient, b.high, a.high), a.low));
  return {quotient, a.high.is(1) ? rest * quotient : rest / b.high};
}

Wide select(Value condition, Wide if_true, Wide if_false) {
  return {select(condition, if_true.high, if_false.high),
          if_true.fine() ? select(condition, if_true.low, if_false.low) : Value{}};
}

Wide carry(ir::Loop& loop, Wide first) {
  const Value high = loop.carry(first.high);
  return {high, loop.carry(first.low)};
}

Wide scale(Wide x, ir::Arg factor) {
  return {x.high * factor, x.fine() && !x.low.is(0) ? x.low * factor : x.low};
}

Wide sqrt(Wide x) {
  const Value root = sqrt(x.high);
  return {root, x.fine() ? add_unless_zero(fma(-root, root, x.high), x.low) / (root * 2) : Value{}};
}

Wide log(Wide x) {
  if (!x.fine()) return {log(x.high), {}};
  const auto [high, low] = fine_log(reduced_log(x.high, true));
  return x.low.is(0) ? Wide{high, low} : Wide{high, low} + x.like(x.low / x.high);
}

Wide sin_pi(Wide r) {
  return r * series::kSinPi(r * r);
}

Scaled exp(Wide x) {
  constexpr double kFar = 4000;
  x = select(abs(x.high) > kFar, x.like(with_sign_of(x.high, x.high.constant(kFar))), x);
  const Value n = round(x.high * std::numbers::log2e);
  const auto [high, low] = pair_of(coefficients::kLn2, n);
  const Wide rest =
      x.like(fma(n, -high, x.high)) + x.like(x.fine() ? fma(n, -low, x.low) : n * -low);
  return {series::kExp(rest), n};
}

Wide flatten(Scaled x) {
  return scale(x.fraction, two_to(at_least(at_most(x.exponent, 1000), -1000)));
}

Value narrow(Scaled x) {
  if (!x.fraction.fine()) return narrow(flatten(x));
  const Value bounded = at_least(at_most(x.exponent, 2040), -2040);
  const Value half = floor(bounded * 0.5);
  const Wide most = scale(x.fraction, two_to(half));
  const Value rest = two_to(bounded - half);
  // A subnormal result is rounded from both parts at once.
  const Value result = rounded(most) * rest;
  const Value back = result * two_to(half - bounded);
  const Value tiny = (abs(result) <= format_of(result).least_normal()) & (bounded > -2040);
  return select(tiny, result + ((most.high - back) + most.low) * rest, result);
}

Wide Series::operator()(Wide x) const {
  const Wide u = origin == 0 ? x : x - origin;
  if (!x.fine()) return {long_polynomial(u.high, coarse), {}};
  Wide sum = u.like(long_polynomial(u.high, high.subspan(low.size())));
  double bound = 0;  // Of the size of `sum * u`.
  for (std::size_t i = high.size(); i-- > 0; bound = (bound + std::abs(high[i])) * reach) {
    if (i >= low.size()) continue;
    const Wide term = u.like({high[i], low[i]});
    sum = std::ilogb(bound) <= std::ilogb(high[i]) ? plus_lesser_product(sum, u, term)
                                                   : sum_of_products(sum, u, term, u.like(1));
  }
  return normal(sum);
}

}  // namespace lanewise::ops
