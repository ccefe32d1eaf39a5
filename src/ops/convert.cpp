#include "ops/convert.hpp"

#include "ops/floats.hpp"

namespace lanewise::ops {
namespace {

using ir::Value;

/// Narrows float64 to float32, with an odd last bit wherever that is inexact. Rounding the result
/// again gives what rounding the float64 once would.
Value round_to_odd(Value wide) {
  const Value nearest = cast(wide, DType::Float32);
  const Value back = cast(nearest, DType::Float64);
  const Value bits = bitcast(nearest, DType::UInt32);
  const Value truncated = bits - cast(abs(back) > abs(wide), DType::UInt32);
  return bitcast(truncated | cast(not_equal(back, wide), DType::UInt32), DType::Float32);
}

// The magnitudes of a float8, by their seven bits.
constexpr double kFloat8Nan = 0x7f;
constexpr double kE5m2Infinity = 0x7c;

Value widen_float8(Value stored) {
  const Format format = format_of(stored.dtype());
  const Value bits = cast(bitcast(stored, DType::UInt8), DType::Int32);
  const Value code = bits & bits.constant(0x7f);
  const Value rebiased = code + ((127 - format.bias) << format.mantissa);
  const Value normal = bitcast(rebiased << (23 - format.mantissa), DType::Float32);
  const Value tiny = cast(code, DType::Float32) * format.least();
  const bool has_infinity = stored.dtype() == DType::Float8E5M2;
  const Value rare = select(equal(code, kE5m2Infinity), normal.constant(kInfinity), kNan);
  const Value size = select(code < (has_infinity ? kE5m2Infinity : kFloat8Nan),
                            select(code < (1 << format.mantissa), tiny, normal), rare);
  return with_sign_of(bitcast(bits << 24, DType::Float32), size);
}

Value narrow_to_float8(Value single, DType dtype, const Rules& rules) {
  const Format format = format_of(dtype);
  const Value size = abs(single);
  const Value bits = bitcast(size, DType::Int32);
  const int dropped = 23 - format.mantissa;
  const Value odd = (bits >> dropped) & bits.constant(1);
  const Value normal = ((bits + odd + ((1 << (dropped - 1)) - 1)) >> dropped) -
                       ((127 - format.bias) << format.mantissa);
  const Value rounder = size.constant(format.least() * 0x1p23);
  const Value tiny = bitcast(size + rounder, DType::Int32) - bitcast(rounder, DType::Int32);
  const double e4m3_overflow = rules.float8_saturates ? kFloat8Nan - 1 : kFloat8Nan;
  const Value number = at_most(select(size < format.least_normal(), tiny, normal),
                               dtype == DType::Float8E5M2 ? kE5m2Infinity : e4m3_overflow);
  const Value sign = (bitcast(single, DType::Int32) >> 24) & bits.constant(0x80);
  return bitcast(cast(select(is_nan(size), kFloat8Nan, number) | sign, DType::UInt8), dtype);
}

}  // namespace

Value to_stored(Value value, DType dtype, const Rules& rules) {
  if (dtype != DType::Bool && !is_complex(dtype)) value = real(value);
  if (is_narrow(dtype)) {
    const bool once = value.dtype() == DType::Float64 && !rules.narrows_through_float32;
    const Value single = once ? round_to_odd(value) : cast(value, DType::Float32);
    return is_half(dtype) ? cast(single, dtype) : narrow_to_float8(single, dtype, rules);
  }
  if (is_float(value.dtype()) && is_integer(dtype) && itemsize(dtype) < 8) {
    value = cast(value, dtype == DType::UInt32 ? DType::Int64 : DType::Int32);
  }
  return cast(value, dtype);
}

Value from_stored(Value stored) {
  const DType dtype = stored.dtype();
  return is_float8(dtype) ? widen_float8(stored) : cast(stored, compute_dtype(dtype));
}

Value convert(Value value, DType dtype, const Rules& rules) {
  return from_stored(to_stored(value, dtype, rules));
}

Value side_of_range(Value value, DType dtype) {
  const DType from = value.dtype();
  Value side = cast(value.truth(false), DType::Int8);
  if (is_float(from)) return select(value < 0, side - 1, 1);
  if (integer_max(from) > integer_max(dtype)) {
    side = select(value > value.constant_bits(integer_max(dtype)), 1, side);
  }
  if (integer_min(from) < integer_min(dtype)) {
    side = select(value < static_cast<double>(integer_min(dtype)), -1, side);
  }
  return side;
}

}  // namespace lanewise::ops
