#pragma once

#include "ir/value.hpp"

namespace lanewise::ir {

/// Arithmetic or a comparison, written on the parts. One side may be real. The order is by real
/// parts and then by imaginary ones.
Value on_complex(Primitive primitive, Value a, Value b);

}  // namespace lanewise::ir
