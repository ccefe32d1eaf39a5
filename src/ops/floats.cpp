#include "ops/floats.hpp"

namespace lanewise::ops {
namespace {

Value sign_of(Value x) {
  return bits_of(x) & bits_of(x.constant(-0.0));
}

}  // namespace

Format format_of(DType dtype) {
  switch (dtype) {
    case DType::Float8E4M3FN: return {DType::UInt8, 3, 7};
    case DType::Float8E5M2: return {DType::UInt8, 2, 15};
    case DType::Float16: return {DType::UInt16, 10, 15};
    case DType::BFloat16: return {DType::UInt16, 7, 127};
    case DType::Float32: return {DType::UInt32, 23, 127};
    default: return {DType::UInt64, 52, 1023};
  }
}

Value bits_of(Value x) {
  return bitcast(x, format_of(x).bits);
}

Value is_nan(Value x) {
  return is_inexact(x.dtype()) ? not_equal(x, x) : x.truth(false);
}

Value is_finite(Value x) {
  if (is_complex(x.dtype())) return is_finite(real(x)) & is_finite(imag(x));
  return is_float(x.dtype()) ? abs(x) < kInfinity : x.truth(true);
}

Value is_infinite(Value x) {
  if (is_complex(x.dtype())) return is_infinite(real(x)) | is_infinite(imag(x));
  return is_float(x.dtype()) ? equal(abs(x), kInfinity) : x.truth(false);
}

Value sign_bit(Value x) {
  return (is_float(x.dtype()) ? bitcast(x, signed_dtype(itemsize(x.dtype()))) : x) < 0;
}

Value with_sign_of(Value x, Value magnitude) {
  return bitcast(bits_of(magnitude) | sign_of(x), x.dtype());
}

Value times_sign_of(Value x, Value value) {
  return bitcast(bits_of(value) ^ sign_of(x), x.dtype());
}

Value at_most(Value x, double limit) {
  return select(limit < x, limit, x);
}

Value at_least(Value x, double limit) {
  return select(x < limit, limit, x);
}

Value power_of_two(Value exponent, Value like) {
  return bitcast(exponent << format_of(like).mantissa, like.dtype());
}

Value two_to(Value n) {
  return power_of_two(bits_of(n + (format_of(n).rounder() + format_of(n).bias)), n);
}

Value exponent_field(Value bits, Value like) {
  const Value rounder = like.constant(format_of(like).rounder());
  return bitcast((bits >> format_of(like).mantissa) | bits_of(rounder), like.dtype()) - rounder;
}

Parts frexp(Value x) {
  const Format format = format_of(x);
  const Value tiny = abs(x) < format.least_normal();
  const Value normal = select(tiny, x * std::ldexp(1, format.mantissa), x);
  const Value mantissa =
      (bits_of(normal) & ~bits_of(x.constant(kInfinity))) | bits_of(x.constant(0.5));
  const Value bias = select(tiny, x.constant(format.bias - 1 + format.mantissa), format.bias - 1);
  const Value ordinary = is_finite(x) & not_equal(x, 0);
  return {select(ordinary, bitcast(mantissa, x.dtype()), x),
          select(ordinary, exponent_field(bits_of(abs(normal)), x) - bias, 0)};
}

Value ldexp(Value x, Value n) {
  const Format format = format_of(x);
  const auto [mantissa, exponent] = frexp(x);
  const Value total =
      at_least(at_most(exponent + n, format.bias + 2), -format.bias - format.mantissa - 2);
  // The first half of the scaling is exact.
  const Value half = floor(total * 0.5);
  return mantissa * two_to(half) * two_to(total - half);
}

}  // namespace lanewise::ops
