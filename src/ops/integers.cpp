#include "ops/integers.hpp"

#include "ir/control.hpp"

namespace lanewise::ops::integers {
namespace {

int width_of(Value a) {
  return 8 * itemsize(a.dtype());
}

Value as_unsigned(Value a) {
  return bitcast(a, unsigned_dtype(itemsize(a.dtype())));
}

Value is_negative(Value a) {
  return is_signed(a.dtype()) ? a < 0 : a.truth(false);
}

/// floor(top * 2^width / divisor), for top < divisor. For 64 bits it is long division, in two
/// digits whose estimates are each at most 2 too large.
Value divide_shifted(Value top, Value divisor) {
  if (width_of(top) < 64) {
    return cast((cast(top, DType::UInt64) << width_of(top)) / cast(divisor, DType::UInt64),
                top.dtype());
  }
  const Value shift = leading_zeros(divisor);
  const Value normal = divisor << shift;
  const Value high = normal >> 32;
  const Value low = normal & normal.constant(0xffffffff);
  Value rest = top << shift;
  Value quotient = top.constant(0);
  for (int place = 0; place < 2; ++place) {
    Value digit = rest / high;
    for (int correction = 0; correction < 2; ++correction) {
      const Value spare = rest - digit * high;
      const Value too_large =
          (digit >= 0x1p32) | ((spare < 0x1p32) & (digit * low > (spare << 32)));
      digit = digit - cast(too_large, top.dtype());
    }
    rest = (rest << 32) - digit * normal;
    quotient = (quotient << 32) | digit;
  }
  return quotient;
}

/// Granlund and Montgomery's method. All that depends only on `b` is left to the host.
Value multiply_by_inverse(Value a, Value b) {
  const Value bits = width_of(b) - leading_zeros(b - 1);
  const Value multiplier = divide_shifted(shift_left(b.constant(1), bits) - b, b) + 1;
  const Value first = cast(bits > 0, b.dtype());
  const Value estimate = mul_high(a, multiplier);
  return (estimate + ((a - estimate) >> first)) >> (bits - first);
}

/// For unsigned integers, with `b` not 0.
Value quotient_of(Value a, Value b) {
  if (a.varies() && !b.varies()) return multiply_by_inverse(a, b);
  if (width_of(a) == 64) return a / b;
  // Vector units divide only floats. With twice the bits, rounding cannot reach the next integer.
  const DType real = width_of(a) == 32 ? DType::Float64 : DType::Float32;
  const Value whole = floor(cast(a, real) / cast(b, real));
  const Value shifted = whole + (real == DType::Float64 ? 0x1p52 : 0x1p23);
  return cast(bitcast(shifted, unsigned_dtype(itemsize(real))), a.dtype());
}

Value euclid(ir::Loop& loop, Value first, Value second) {
  const Value a = loop.carry(first);
  const Value b = loop.carry(second);
  loop.repeat_while(not_equal(b, 0), {b, divide_toward_zero(a, b).remainder});
  return a;
}

Value square_and_multiply(ir::Loop& loop, Value base, Value exponent) {
  const Value result = loop.carry(base.constant(1));
  const Value square = loop.carry(base);
  const Value bits = loop.carry(exponent);
  const Value next = select(not_equal(bits & bits.constant(1), 0), result * square, result);
  loop.repeat_while(bits > 1, {next, square * square, bits >> 1});
  return next;
}

}  // namespace

Value magnitude(Value a) {
  return as_unsigned(abs(a));
}

Division divide_toward_zero(Value a, Value b) {
  const Value by_zero = equal(b, 0);
  const Value divisor = select(by_zero, 1, b);
  const Value size = bitcast(quotient_of(magnitude(a), magnitude(divisor)), a.dtype());
  const Value quotient = select(is_negative(a ^ divisor), -size, size);
  return {select(by_zero, 0, quotient), a - quotient * divisor};
}

Division divide_toward_floor(Value a, Value b) {
  const auto [quotient, remainder] = divide_toward_zero(a, b);
  const Value past = not_equal(remainder, 0) & is_negative(remainder ^ b);
  return {select(past, quotient - 1, quotient), select(past, remainder + b, remainder)};
}

Value power(Value base, Value exponent) {
  Value result = base.constant(1);
  if (exponent.is_constant()) {
    Value square = base;
    for (Value bits = magnitude(exponent); !bits.is(0);
         bits = bits >> 1, square = square * square) {
      if ((bits & bits.constant(1)).is(1)) result = result.is(1) ? square : result * square;
    }
  } else {
    result = iterate(square_and_multiply, base, magnitude(exponent));
  }
  return select(is_negative(exponent) & not_equal(magnitude(base), 1), 0, result);
}

Value gcd(Value a, Value b) {
  return bitcast(iterate(euclid, magnitude(a), magnitude(b)), a.dtype());
}

Value lcm(Value a, Value b) {
  const Value part = divide_toward_zero(magnitude(a), as_unsigned(gcd(a, b))).quotient;
  return bitcast(part * magnitude(b), a.dtype());
}

Value shift_left(Value a, Value amount) {
  return select(as_unsigned(amount) < width_of(a), a << amount, 0);
}

Value shift_right(Value a, Value amount) {
  const Value within = as_unsigned(amount) < width_of(a);
  if (is_signed(a.dtype())) return a >> select(within, amount, width_of(a) - 1);
  return select(within, a >> amount, 0);
}

}  // namespace lanewise::ops::integers
