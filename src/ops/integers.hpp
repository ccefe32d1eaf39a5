#pragma once

#include "ir/value.hpp"

// For integers of any dtype. Results wrap, and no value traps.
namespace lanewise::ops::integers {

using ir::Value;

struct Division {
  Value quotient;
  Value remainder;
};

/// Both are 0 where `b` is. A `b` that is the same for every element becomes a multiplier.
Division divide_toward_zero(Value a, Value b);
Division divide_toward_floor(Value a, Value b);

/// A negative exponent gives the whole part of the true result, and 0 for a base of 0.
Value power(Value base, Value exponent);
Value gcd(Value a, Value b);
Value lcm(Value a, Value b);

/// An amount that is negative, or not less than the width, shifts every bit out.
Value shift_left(Value a, Value amount);
Value shift_right(Value a, Value amount);

/// |a|, as the unsigned dtype of its size.
Value magnitude(Value a);

}  // namespace lanewise::ops::integers
