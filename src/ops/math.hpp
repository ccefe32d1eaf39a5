#pragma once

#include "ir/value.hpp"

namespace lanewise::ops {

// For float32 and float64, over the whole range: subnormals, infinities, NaN and signed zeros.
// They have no branch and no table, so they inline and vectorise on every target. docs/ops.md has
// their measured errors.

ir::Value exp(ir::Value x);
ir::Value log(ir::Value x);
ir::Value tanh(ir::Value x);
ir::Value erf(ir::Value x);
ir::Value sigmoid(ir::Value x);

}  // namespace lanewise::ops
