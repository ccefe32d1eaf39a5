#pragma once

#include "ir/value.hpp"

// For float32 and float64, over the whole range: subnormals, infinities, NaN and signed zeros. They
// have no table, and branch only for rare inputs, so they inline and vectorise on every target.
// docs/ops.md has their measured errors.
namespace lanewise::ops {

using ir::Value;

Value exp(Value x);
Value exp2(Value x);
Value expm1(Value x);
Value sigmoid(Value x);

Value log(Value x);
Value log2(Value x);
Value log10(Value x);
Value log1p(Value x);
Value logit(Value x);

Value pow(Value x, Value y);
Value cbrt(Value x);
Value hypot(Value x, Value y);

Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value sinc(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);

Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

Value erf(Value x);
Value erfc(Value x);
Value ndtr(Value x);
/// `ndtr` with the absolute error of (1 + erf(x / sqrt(2))) / 2, in half of its operations. A NaN
/// gives 1.
Value normal_share(Value x);

}  // namespace lanewise::ops
