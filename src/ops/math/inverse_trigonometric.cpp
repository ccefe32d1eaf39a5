#include "ops/math/pieces.hpp"

namespace lanewise::ops {
namespace {

using namespace coefficients;

/// For |x| <= 1/2, asin |x|. For the rest, acos |x| / 2. It is `first * (1 + ratio)`.
struct Arc {
  Value near;
  Value first;
  Value ratio;
};

Arc arc_of(Value x) {
  const Value a = abs(x);
  const Value near = a <= 0.5;
  const Value z = select(near, a * a, fma(a, -0.5, 0.5));
  return {near, select(near, a, sqrt(z)), z * polynomial(z, kAsin32, kAsin64)};
}

/// quarters * pi/2 + first * (1 + ratio), for a `quarters` of 0, 1 or 2.
Value turned(Value quarters, Value first, Value ratio) {
  const auto [high, low] = pair_of(kHalfPi, first);
  return fma(quarters, high, first) + fma(first, ratio, quarters * low);
}

/// atan(t) / t - 1, for |t| <= 1.
Value atan_ratio(Value t) {
  const Value z = t * t;
  return z * polynomial(z, kAtan32, kAtan64);
}

}  // namespace

Value asin(Value x) {
  const auto [near, first, ratio] = arc_of(x);
  return with_sign_of(
      x, turned(select(near, x.constant(0), 1), select(near, first, first * -2), ratio));
}

Value acos(Value x) {
  const auto [near, first, ratio] = arc_of(x);
  const Value quarters = select(near, 1, select(x < 0, x.constant(2), 0));
  return turned(quarters, times_sign_of(x, select(near, -first, first * 2)), ratio);
}

Value atan(Value x) {
  const Value a = abs(x);
  const Value steep = a > 1;
  const Value t = select(steep, -1 / a, a);
  return with_sign_of(x, turned(select(steep, x.constant(1), 0), t, atan_ratio(t)));
}

Value atan2(Value y, Value x) {
  const Value steep = abs(y) > abs(x);
  const Value quotient = select(steep, abs(x), abs(y)) / select(steep, abs(y), abs(x));
  // Two zeros, and two infinities, have a direction too.
  const Value t = select(equal(abs(x), abs(y)), cast(not_equal(x, 0), x.dtype()), quotient);
  const Value quarters = select(steep, 1, select(sign_bit(x), x.constant(2), 0));
  return with_sign_of(y, turned(quarters, times_sign_of(x, select(steep, -t, t)), atan_ratio(t)));
}

}  // namespace lanewise::ops
