#pragma once

#include "codegen/ascend/chip.hpp"
#include "codegen/ascend/vectors.hpp"

/// Correctly rounded float32 quotients and roots, from vector calls that may be 1 ULP off.
namespace lanewise::codegen::ascend {

Reg rounded_quotient(Vectors& vectors, const Reg& a, const Reg& b);
Reg rounded_root(Vectors& vectors, const Chip& chip, const Reg& x);

}  // namespace lanewise::codegen::ascend
