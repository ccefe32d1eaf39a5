#include "ops/convert.hpp"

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

}  // namespace

Value convert(Value value, DType dtype, const Rules& rules) {
  if (is_half(dtype)) {
    const bool once = value.dtype() == DType::Float64 && dtype == DType::Float16 &&
                      !rules.float16_through_float32;
    const Value single = once ? round_to_odd(value) : cast(value, DType::Float32);
    return cast(cast(single, dtype), DType::Float32);
  }
  if (is_float(value.dtype()) && is_integer(dtype) && itemsize(dtype) < 8) {
    value = cast(value, dtype == DType::UInt32 ? DType::Int64 : DType::Int32);
  }
  return cast(value, dtype);
}

Value side_of_range(Value value, DType dtype) {
  const DType from = value.dtype();
  Value side = cast(cast(value.constant(0), DType::Bool), DType::Int8);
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
