#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// For a positive, finite `x` and a finite `y`.
Value positive_power(Logarithm x, Value y) {
  const Pair logarithm = fine_log(x);
  const auto [high, low] = product(y, logarithm.high);
  return scaled_exp({high, select(abs(high) < 1000, fma(y, logarithm.low, low), 0)}, 0);
}

/// All that C's pow defines.
Value any_power(Value x, Value y) {
  const Value a = abs(x);
  const Value at_limit = ~is_finite(x) | equal(x, 0) | ~is_finite(y);
  const Value limit = select(equal(a > 1, y > 0), x.constant(kInfinity), 0);
  const Value size =
      select(at_limit, select(equal(a, 1), 1, limit), positive_power(reduced_log(a, true), y));
  const Value whole = equal(trunc(y), y);
  const Value odd = whole & not_equal(trunc(y * 0.5) * 2, y);
  const Value undefined = is_nan(x) | is_nan(y) | ((x < 0) & is_finite(x) & ~whole);
  const Value result = select(undefined, kNan, select(odd, times_sign_of(x, size), size));
  return select(equal(x, 1) | equal(y, 0), 1, result);
}

Value general_power(Value x, Value y) {
  const Value usual = (x >= format_of(x).least_normal()) & (x < kInfinity) & is_finite(y);
  return call_if(~usual, positive_power(reduced_log(x, false), y), any_power, x, y);
}

/// For an exponent of 0, 1, 3, -1, 1/2 or -1/2. Like both frameworks, it takes 1/2 for `sqrt`.
Value simple_power(Value x, Value y) {
  const Value positive = select(equal(x, -kInfinity), kInfinity, x + 0);
  const Value root = sqrt(select(y < 0, positive, x));
  const Value whole = select(equal(y, 3), x * x * x, select(equal(y, 0), 1, x));
  const Value size = select(equal(abs(y), 0.5), root, whole);
  return select(y < 0, 1 / size, size);
}

Value power_of_number(Value x, Value y) {
  const Value simple = equal(y, 0) | equal(y, 3) | equal(abs(y), 1) | equal(abs(y), 0.5);
  return call_if(~simple, call_if(simple, x, simple_power, x, y), general_power, x, y);
}

Value root_of_squares(Value x, Value y) {
  return sqrt(fma(x, x, y * y));
}

Value scaled_hypot(Value x, Value y) {
  const double large = std::ldexp(1, format_of(x).bias * 3 / 4);
  const Value scale = select(abs(x) + abs(y) > 1, x.constant(1 / large), large);
  const Value infinite = is_infinite(x) | is_infinite(y);
  return select(infinite, kInfinity, root_of_squares(x * scale, y * scale) / scale);
}

}  // namespace

Value pow(Value x, Value y) {
  if (y.varies()) return general_power(x, y);
  return call_if(not_equal(y, 2), x * x, power_of_number, x, y);
}

Value cbrt(Value x) {
  const auto [mantissa, exponent] = frexp(abs(x));
  const Value third = round((exponent - 1) * (1.0 / 3));
  const Value rest = fma(third, -3, exponent);
  const Value cube = mantissa * two_to(rest);
  const Value growth =
      select(rest < 2, select(rest < 1, x.constant(1), std::cbrt(2)), std::cbrt(4));
  Value root = polynomial(mantissa, kCbrt32) * growth;
  for (int step = is_single(x) ? 1 : 2; step > 0; --step) {
    const Value square = root * root;
    root = fma(fma(square, root, -cube) / square, -1.0 / 3, root);
  }
  return select(is_finite(x) & not_equal(x, 0), with_sign_of(x, root * two_to(third)), x);
}

Value hypot(Value x, Value y) {
  const Format format = format_of(x);
  const Value root = root_of_squares(x, y);
  const double least = std::ldexp(std::sqrt(format.least_normal()), format.mantissa / 2);
  const Value usual = ((root > least) & (root < kInfinity)) | (equal(x, 0) & equal(y, 0));
  return call_if(~usual, root, scaled_hypot, x, y);
}

}  // namespace lanewise::ops
