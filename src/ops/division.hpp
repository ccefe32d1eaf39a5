#pragma once

#include "ir/value.hpp"

namespace lanewise::ops {

/// `a / b` for floats, correctly rounded. Division by a constant power of two is a multiplication.
/// An 8- or 16-bit integer over any other constant, as in `pixel / 255`, becomes two
/// multiplications if they give the same bits for every such integer.
ir::Value divide(ir::Value a, ir::Value b);

/// What is left of the float `a` after division toward zero. It is exact, and has the sign of `a`.
ir::Value fmod(ir::Value a, ir::Value b);
/// As Python's `%` on floats, but that a zero has the sign of `a`.
ir::Value remainder(ir::Value a, ir::Value b);
/// As Python's `//` on floats, which is not always the floor of the rounded quotient.
ir::Value floor_divide(ir::Value a, ir::Value b);

}  // namespace lanewise::ops
