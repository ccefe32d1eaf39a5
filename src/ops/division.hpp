#pragma once

#include "ir/value.hpp"

namespace lanewise::ops {

/// `a / b` for floats, correctly rounded. An 8- or 16-bit integer over a constant, as in
/// `pixel / 255`, becomes two multiplications if they give the same bits for every such integer.
ir::Value divide(ir::Value a, ir::Value b);

}  // namespace lanewise::ops
