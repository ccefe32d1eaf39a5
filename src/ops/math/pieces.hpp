#pragma once

#include <numbers>
#include <span>

#include "ir/control.hpp"
#include "ops/floats.hpp"
#include "ops/math/coefficients.hpp"
#include "ops/math/math.hpp"

// What the math functions share.
namespace lanewise::ops {

inline Value polynomial(Value x, std::span<const double> rising) {
  Value sum = x.constant(rising.back());
  for (std::size_t i = rising.size() - 1; i-- > 0;) sum = fma(sum, x, rising[i]);
  return sum;
}

inline Value polynomial(Value x, std::span<const double> single, std::span<const double> wide) {
  return polynomial(x, is_single(x) ? single : wide);
}

/// As `polynomial`, with the even and the odd powers summed apart, which halves the latency.
inline Value long_polynomial(Value x, std::span<const double> rising) {
  if (rising.size() < 6) return polynomial(x, rising);
  const Value square = x * x;
  std::array<Value, 2> sums;
  for (std::size_t i = rising.size(); i-- > 0;) {
    Value& sum = sums[i % 2];
    sum = sum.present() ? fma(sum, square, rising[i]) : x.constant(rising[i]);
  }
  return fma(sums[1], x, sums[0]);
}

inline Value long_polynomial(Value x, std::span<const double> single,
                             std::span<const double> wide) {
  return long_polynomial(x, is_single(x) ? single : wide);
}

/// A number to twice the precision, as a sum.
struct Pair {
  Value high;
  Value low;
};

/// One of the constants of coefficients.hpp, in the dtype of `like`.
inline Pair pair_of(const std::array<double, 2>& constant, Value like) {
  const double high = is_single(like) ? static_cast<float>(constant[0]) : constant[0];
  return {like.constant(high), like.constant(constant[0] - high + constant[1])};
}

/// Exact, if `large` is zero or no smaller than `small`.
inline Pair ordered_sum(Value large, Value small) {
  const Value sum = large + small;
  return {sum, (large - sum) + small};
}

inline Pair exact_sum(Value a, Value b) {
  const Value sum = a + b;
  const Value from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// Exact, unless it underflows.
inline Pair product(Value a, Value b) {
  const Value rounded = a * b;
  return {rounded, fma(a, b, -rounded)};
}

/// Less the product of the two low parts.
inline Pair product(Pair a, Pair b) {
  const auto [high, low] = product(a.high, b.high);
  return {high, fma(a.high, b.low, fma(a.low, b.high, low))};
}

/// exp(x) = fraction * 2^n, with n + `bias` in the low bits of `exponent`.
struct Exponential {
  Value fraction;
  Value exponent;
};
/// `x.low` may be left out.
Exponential reduced_exp(Pair x, int bias);
/// exp(x) * 2^scale, for any `x.high` and a `scale` of 0 or -1.
Value scaled_exp(Pair x, int scale);

/// x = 2^exponent * (1 + fraction), with 1 + fraction in [sqrt(1/2), sqrt(2)).
struct Logarithm {
  Value exponent;
  Value fraction;
};
/// For a positive, finite `x`, which must be normal unless it `may_be_tiny`.
Logarithm reduced_log(Value x, bool may_be_tiny);
/// To about 11 bits more than the dtype has.
Pair fine_log(Logarithm x);

}  // namespace lanewise::ops
