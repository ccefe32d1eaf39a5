#include "ops/math/complex.hpp"

#include "ops/math/pieces.hpp"

namespace lanewise::ops::any {
namespace {

using std::numbers::ln2;

/// Past this, exp(-x) is nothing beside exp(x), and 1 is nothing beside z^2.
constexpr double kLargeExponent = 20;
constexpr double kHuge = 0x1p40;

bool is_real(Value z) {
  return !is_complex(z.dtype());
}

Value swapped(Value z) {
  return complex(imag(z), real(z));
}

/// A zero wins over an infinity or a NaN. The sign of a computed NaN differs by processor, so it
/// has no say.
Value times(Value a, Value b) {
  const auto zero_times = [](Value zero, Value x) {
    return select(is_nan(x), zero, times_sign_of(x, zero));
  };
  return select(equal(a, 0), zero_times(a, b), select(equal(b, 0), zero_times(b, a), a * b));
}

Value larger_part(Value z) {
  const Value a = abs(real(z));
  const Value b = abs(imag(z));
  return select((a < b) | is_nan(a), b, a);
}

/// An even power of two that brings `z` to where its square is in range.
Value exponent_to_moderate(Value z) {
  const Value size = larger_part(z);
  const double limit = is_single(size) ? 0x1p40 : 0x1p300;
  const Value step = size.constant(is_single(size) ? 88 : 700);
  return select(size > limit, -step, select(size < 1 / limit, step, 0));
}

/// log |z + nudge|, for a real `nudge` that is tiny beside `z`, or left out.
Value log_magnitude(Value z, Value nudge = {}) {
  const Value exponent = exponent_to_moderate(z);
  const Value scale = two_to(exponent);
  const Value scaled = z * scale;
  const Pair across = product(real(scaled), real(scaled));
  const Pair up = product(imag(scaled), imag(scaled));
  const auto [square, lost] = exact_sum(across.high, up.high);
  Value low = lost + (across.low + up.low);
  if (nudge.present()) low = fma(nudge * scale * 2, real(scaled), low);
  const Value twice = ops::log(square) + select(square > 0, low / square, 0);
  return select(is_infinite(larger_part(z)), kInfinity, fma(exponent, -ln2, twice * 0.5));
}

/// `function(x)` at an angle. It is applied in halves where it may overflow and the result not.
Value spiral(Value (*function)(Value), Value x, Value angle) {
  const Value large = x > 4 * kLargeExponent;
  const Value size = function(select(large, x * 0.5, x));
  const Value again = select(large, size, 1);
  const Value re = select(is_infinite(x) & ~is_finite(angle), size, size * ops::cos(angle) * again);
  const Value im =
      select(equal(x, -kInfinity) & ~is_finite(angle), 0, size * ops::sin(angle) * again);
  return complex(re, select(equal(angle, 0), angle, im));
}

/// sinh(z) if it is `odd`, or else cosh(z).
Value hyperbolic(Value z, bool odd) {
  const Value x = real(z);
  const Value y = imag(z);
  const Value large = abs(x) > kLargeExponent;
  const Value again = select(large, ops::exp(abs(x) * 0.5), 1);
  const Value sine = select(large, with_sign_of(x, again * 0.5), ops::sinh(x));
  const Value cosine = select(large, again * 0.5, ops::cosh(x));
  const Value re = times(times(odd ? sine : cosine, ops::cos(y)), again);
  return complex(select(is_infinite(x) & ~is_finite(y), kInfinity, re),
                 times(times(odd ? cosine : sine, ops::sin(y)), again));
}

/// Kahan's forms, for `z` moved to the upper half plane.
struct Arc {
  Value sine;
  Value cosine;
  Value height;
};

Arc arc_of(Value z) {
  const Value x = real(z);
  const Value y = abs(imag(z));
  const Value less = root(complex(1 - x, -y));
  const Value more = root(complex(1 + x, y));
  const Value huge = larger_part(z) > kHuge;
  const Value sine = atan2(x, select(huge, y, real(less * more)));
  const Value cosine = atan2(select(huge, y, real(less)), select(huge, x, real(more)));
  const Value height = ops::asinh(imag(conj(less) * more));
  return {select(equal(x, 0), x, sine),
          select(equal(x, 0), std::numbers::pi / 2, select(huge, cosine, cosine * 2)),
          select(huge, log_magnitude(z) + ln2, abs(height))};
}

/// For a whole `n` below 128.
Value whole_power(Value z, Value n) {
  const Value bits = cast(abs(n), DType::Int32);
  Value power = z.constant(1);
  // A power that would overflow is not inverted, but made from the inverse.
  const Value inverts = (n < 0) & (larger_part(z) > 1);
  z = select(inverts, 1 / z, z);
  for (int bit = 1; bit < 128; bit *= 2, z = z * z) {
    const Value first = equal(bits & bits.constant(bit - 1), 0);
    power = select(equal(bits & bits.constant(bit), 0), power, select(first, z, power * z));
  }
  return select((n < 0) & ~inverts, 1 / power, power);
}

}  // namespace

Value conj(Value z) {
  return is_real(z) ? z : complex(real(z), -imag(z));
}

Value magnitude(Value z) {
  return is_real(z) ? abs(z) : hypot(real(z), imag(z));
}

Value direction(Value z) {
  if (is_real(z)) return cast(z > 0, z.dtype()) - cast(z < 0, z.dtype());
  const auto axis = [](Value x) { return select(is_infinite(x), direction(x), 0); };
  const Value scaled = z * two_to(exponent_to_moderate(z));
  const Value on_axis = is_infinite(real(z)) ^ is_infinite(imag(z));
  return select(on_axis, by_parts(z, axis), select(equal(z, 0), 0, scaled / magnitude(scaled)));
}

Value by_parts(Value z, Value (*function)(Value)) {
  return is_real(z) ? function(z) : complex(function(real(z)), function(imag(z)));
}

Value root(Value z) {
  if (is_real(z)) return sqrt(z);
  const Value y = imag(z);
  const Value exponent = exponent_to_moderate(z);
  const Value scaled = z * two_to(exponent);
  const Value x = abs(real(scaled));
  const Value size = select(is_infinite(x), x, sqrt(fma(x, x, imag(scaled) * imag(scaled))));
  const Value major = sqrt((x + size) * 0.5) * two_to(exponent * -0.5);
  const Value minor = select(equal(major, 0), 0, abs(y) / (major * 2));
  const Value left = real(z) < 0;
  return select(is_infinite(y), complex(abs(y), y),
                complex(select(left, minor, major), with_sign_of(y, select(left, major, minor))));
}

Value pow(Value z, Value w) {
  if (is_real(z)) return ops::pow(z, w);
  const Value n = real(w);
  const Value whole = equal(imag(w), 0) & equal(trunc(n), n) & (abs(n) < 100);
  const Value at_zero = select(n > 0, 0, complex(n.constant(kNan), kNan));
  const Value other = select(equal(w, 0.5), root(z), exp(w * log(z)));
  const Value usual = select(whole, whole_power(z, n), other);
  return select(equal(z, 0) & not_equal(w, 0), at_zero, usual);
}

Value exp(Value z) {
  return is_real(z) ? ops::exp(z) : spiral(ops::exp, real(z), imag(z));
}

Value exp2(Value z) {
  return is_real(z) ? ops::exp2(z) : spiral(ops::exp2, real(z), imag(z) * ln2);
}

Value expm1(Value z) {
  if (is_real(z)) return ops::expm1(z);
  const Value whole = exp(z);
  const Value half_sine = ops::sin(imag(z) * 0.5);
  const Value near = fma(ops::expm1(real(z)), ops::cos(imag(z)), half_sine * half_sine * -2);
  return complex(select(abs(real(z)) < 1, near, real(whole) - 1), imag(whole));
}

Value sigmoid(Value z) {
  if (is_real(z)) return ops::sigmoid(z);
  const Value left = real(z) < 0;
  const Value e = exp(select(left, z, -z));
  return select(left, e, 1) / (1 + e);
}

Value log(Value z) {
  return is_real(z) ? ops::log(z) : complex(log_magnitude(z), atan2(imag(z), real(z)));
}

Value log2(Value z) {
  return is_real(z) ? ops::log2(z) : log(z) * std::numbers::log2e;
}

Value log10(Value z) {
  return is_real(z) ? ops::log10(z) : log(z) * std::numbers::log10e;
}

Value log1p(Value z) {
  if (is_real(z)) return ops::log1p(z);
  const auto [x, lost] = exact_sum(real(z), real(z).constant(1));
  return complex(log_magnitude(complex(x, imag(z)), lost), atan2(imag(z), x));
}

Value sin(Value z) {
  return is_real(z) ? ops::sin(z) : swapped(sinh(swapped(z)));
}

Value cos(Value z) {
  return is_real(z) ? ops::cos(z) : conj(cosh(swapped(z)));
}

Value tan(Value z) {
  return is_real(z) ? ops::tan(z) : swapped(tanh(swapped(z)));
}

Value sinc(Value z) {
  if (is_real(z)) return ops::sinc(z);
  const Value angle = z * std::numbers::pi;
  return select(equal(z, 0), 1, sin(angle) / angle);
}

Value sinh(Value z) {
  return is_real(z) ? ops::sinh(z) : hyperbolic(z, true);
}

Value cosh(Value z) {
  return is_real(z) ? ops::cosh(z) : hyperbolic(z, false);
}

Value tanh(Value z) {
  if (is_real(z)) return ops::tanh(z);
  const Value x = real(z);
  const Value y = imag(z);
  const Value t = select(is_infinite(x) & ~is_finite(y), 0, ops::tan(y));
  const Value secant = fma(t, t, 1);
  const Value s = ops::sinh(x);
  const Value near = complex(secant * sqrt(fma(s, s, 1)) * s, t) / fma(secant, s * s, 1);
  const Value far =
      complex(with_sign_of(x, secant / secant), t * 4 / secant * ops::exp(abs(x) * -2));
  const Value either = select(abs(x) > kLargeExponent, far, near);
  return complex(select(equal(x, 0), x, real(either)), select(equal(y, 0), y, imag(either)));
}

Value asin(Value z) {
  if (is_real(z)) return ops::asin(z);
  const Arc arc = arc_of(z);
  return complex(arc.sine, with_sign_of(imag(z), arc.height));
}

Value acos(Value z) {
  if (is_real(z)) return ops::acos(z);
  const Arc arc = arc_of(z);
  return complex(arc.cosine, -with_sign_of(imag(z), arc.height));
}

Value atan(Value z) {
  return is_real(z) ? ops::atan(z) : swapped(atanh(swapped(z)));
}

Value asinh(Value z) {
  return is_real(z) ? ops::asinh(z) : swapped(asin(swapped(z)));
}

Value acosh(Value z) {
  if (is_real(z)) return ops::acosh(z);
  const Arc arc = arc_of(z);
  return complex(arc.height, with_sign_of(imag(z), arc.cosine));
}

Value atanh(Value z) {
  if (is_real(z)) return ops::atanh(z);
  const Value x = abs(real(z));
  const Value y = abs(imag(z));
  const Value gap = 1 - x;
  const Value near = select(equal(gap, 0) & (y < 1 / kHuge), (ln2 - ops::log(y)) * 0.5,
                            ops::log1p(x * 4 / fma(gap, gap, y * y)) * 0.25);
  const Value size = larger_part(z);
  const Value far = select(is_infinite(size), 0, real(1 / complex(x * 0.5, y * 0.5)) * 0.5);
  const Value angle = atan2(y * 2, fma(gap, 1 + x, -(y * y))) * 0.5;
  const Value re = select(equal(x, 0), 0, select(size > kHuge, far, near));
  const Value upright =
      ((size > 0x1p60) & ~is_nan(z)) | is_infinite(y) | (is_infinite(x) & ~is_nan(y));
  return complex(with_sign_of(real(z), re),
                 with_sign_of(imag(z), select(upright, std::numbers::pi / 2, angle)));
}

}  // namespace lanewise::ops::any
