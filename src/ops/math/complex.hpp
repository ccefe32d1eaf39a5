#pragma once

#include "ir/value.hpp"

namespace lanewise::ops {

using ir::Value;

/// Functions of a value that is real or complex. On a branch cut, the sign of a zero chooses the
/// side, and infinities and NaN give what C gives.
namespace any {

Value conj(Value z);
Value magnitude(Value z);
/// z / |z|, and 0 at 0.
Value direction(Value z);
/// `function` of each part.
Value by_parts(Value z, Value (*function)(Value));

Value root(Value z);
Value pow(Value z, Value w);
Value exp(Value z);
Value exp2(Value z);
Value expm1(Value z);
Value sigmoid(Value z);
Value log(Value z);
Value log2(Value z);
Value log10(Value z);
Value log1p(Value z);

Value sin(Value z);
Value cos(Value z);
Value tan(Value z);
Value sinc(Value z);
Value sinh(Value z);
Value cosh(Value z);
Value tanh(Value z);

Value asin(Value z);
Value acos(Value z);
Value atan(Value z);
Value asinh(Value z);
Value acosh(Value z);
Value atanh(Value z);

}  // namespace any
}  // namespace lanewise::ops
