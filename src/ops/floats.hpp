#pragma once

#include <cmath>
#include <limits>

#include "ir/value.hpp"

// Exact work on the parts of a float32 or a float64.
namespace lanewise::ops {

using ir::Value;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Format {
  DType bits;
  int mantissa;
  int bias;

  /// Adding this to a small number rounds it to an integer, and leaves that in the low bits.
  double rounder() const { return std::ldexp(1.5, mantissa); }
  double least_normal() const { return std::ldexp(1, 1 - bias); }
  double least() const { return std::ldexp(1, 1 - bias - mantissa); }
  double largest() const {
    // float8_e4m3fn has numbers where the others have infinities and NaN.
    return bias == 7 ? 448 : std::ldexp(2 - std::ldexp(1, -mantissa), bias);
  }
};

Format format_of(DType dtype);
inline Format format_of(Value x) {
  return format_of(x.dtype());
}
inline bool is_single(Value x) {
  return x.dtype() == DType::Float32;
}

Value bits_of(Value x);
/// For any dtype. An integer is never NaN, and always finite.
Value is_nan(Value x);
Value is_finite(Value x);
Value is_infinite(Value x);
Value sign_bit(Value x);

/// `magnitude`, whose sign bit is clear, with the sign of `x`.
Value with_sign_of(Value x, Value magnitude);
/// `value`, negated if `x` has its sign bit set.
Value times_sign_of(Value x, Value value);

// These two keep a NaN.
Value at_most(Value x, double limit);
Value at_least(Value x, double limit);

/// The power of two whose biased exponent is in the low bits of the integer `exponent`.
Value power_of_two(Value exponent, Value like);
/// 2^n, for a float that is a whole number in the range of normal exponents.
Value two_to(Value n);
/// The biased exponent in `bits`, as a float like `like`.
Value exponent_field(Value bits, Value like);

/// x = mantissa * 2^exponent, both floats, with |mantissa| in [1/2, 1). A zero, an infinity or a
/// NaN is its own mantissa, with an exponent of 0.
struct Parts {
  Value mantissa;
  Value exponent;
};
Parts frexp(Value x);
/// x * 2^n, rounded once, for a float `n` that is any whole number.
Value ldexp(Value x, Value n);

}  // namespace lanewise::ops
