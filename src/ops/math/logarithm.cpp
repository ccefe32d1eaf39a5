#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// log(1 + f) - f = factor * other.
struct Tail {
  Value factor;
  Value other;
};

Tail tail_of(Value f) {
  if (is_single(f)) return {polynomial(f, kLog32) * f, f};
  // log(1 + f) = 2 atanh(s), and 2 s = f - s f, so the rounding of s enters only a correction.
  const Value s = f / (2 + f);
  const Value z = s * s;
  return {s, fma(z, polynomial(z, kAtanh64), -f)};
}

/// `finite` is the logarithm of an `x` that is positive and finite.
Value with_special_cases(Value x, Value finite) {
  const Value outside = select(equal(x, 0), x.constant(-kInfinity), kNan);
  return select(x <= 0, outside, select(x < kInfinity, finite, x));
}

/// log(x) + `correction`, which is tiny or left out.
Value natural(Logarithm x, Value correction) {
  const auto [e, f] = x;
  const auto [factor, other] = tail_of(f);
  const auto [high, low] = pair_of(kLn2, f);
  if (correction.present()) return fma(e, high, f + fma(factor, other, fma(e, low, correction)));
  return fma(e, high, is_single(f) ? fma(factor, other, f) : f + fma(factor, other, e * low));
}

/// log(1 + f) * `scale`, but for the largest term, f * scale.high.
Value lesser_terms(Value f, Pair scale) {
  const auto [factor, other] = tail_of(f);
  return fma(factor * other, scale.high, f * scale.low);
}

Value minus_log(Value x) {
  return -log(x);
}

}  // namespace

Logarithm reduced_log(Value x, bool may_be_tiny) {
  const Format format = format_of(x);
  const Value tiny = may_be_tiny ? x < format.least_normal() : x.truth(false);
  const Value normal = select(tiny, x * std::ldexp(1, format.mantissa), x);
  const Value lowest = bits_of(x.constant(std::numbers::sqrt2 / 2));
  const Value offset = bits_of(normal) + (bits_of(x.constant(1)) - lowest);
  const Value fraction_mask = lowest.constant_bits((std::uint64_t{1} << format.mantissa) - 1);
  const Value rounder = x.constant(format.rounder());
  return {bitcast((offset >> format.mantissa) | bits_of(rounder), x.dtype()) -
              select(tiny, rounder + (format.bias + format.mantissa), rounder + format.bias),
          bitcast((offset & fraction_mask) + lowest, x.dtype()) - 1};
}

Pair fine_log(Logarithm x) {
  const auto [e, f] = x;
  // log(1 + f) = 2 atanh(s) = 2 s + s^3 (2/3 + ...), with s = f / (2 + f).
  const Pair sum = ordered_sum(f.constant(2), f);
  const Value reciprocal = 1 / sum.high;
  const Value quotient = f * reciprocal;
  const Pair s{quotient, fma(-quotient, sum.low, fma(-quotient, sum.high, f)) * reciprocal};
  const Pair square = product(s, s);
  const Pair two_thirds = pair_of(kTwoThirds, f);
  Pair series = ordered_sum(two_thirds.high,
                            square.high * polynomial(square.high, kAtanhFine32, kAtanhFine64));
  series.low = series.low + two_thirds.low;
  const Pair tail = product(product(square, s), series);

  const Pair ln2 = pair_of(kLn2, f);
  const Pair whole = product(e, ln2.high);
  const Pair first = ordered_sum(whole.high, s.high * 2);
  const Pair second = ordered_sum(first.high, tail.high);
  return {second.high,
          (fma(e, ln2.low, whole.low) + fma(s.low, 2, tail.low)) + (first.low + second.low)};
}

Value log(Value x) {
  return with_special_cases(x, natural(reduced_log(x, true), {}));
}

Value log2(Value x) {
  const auto [e, f] = reduced_log(x, true);
  const Pair scale = pair_of(kLog2OfE, x);
  return with_special_cases(x, e + fma(f, scale.high, lesser_terms(f, scale)));
}

Value log10(Value x) {
  const auto [e, f] = reduced_log(x, true);
  const Pair scale = pair_of(kLog10OfE, x);
  const auto [high, low] = pair_of(kLog10Of2, x);
  return with_special_cases(x,
                            fma(e, high, fma(f, scale.high, fma(e, low, lesser_terms(f, scale)))));
}

Value log1p(Value x) {
  const Value sum = 1 + x;
  const Value lost = (x - (sum - 1)) / sum;
  return select(equal(x, 0), x, with_special_cases(sum, natural(reduced_log(sum, false), lost)));
}

Value logit(Value x) {
  // The log1p of a positive number keeps its accuracy about 1/2, where the log of a ratio does not.
  const Value offset = fma(x, 2, -1);
  const Value nearer = select(x < 0.5, x, 1 - x);
  const Value size = log1p(abs(offset) / nearer);
  return times_sign_of(offset, call_if(abs(x) < format_of(x).least_normal(), size, minus_log, x));
}

}  // namespace lanewise::ops
