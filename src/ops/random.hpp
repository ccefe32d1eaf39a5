#pragma once

#include "ir/value.hpp"
#include "ops/formula.hpp"

// Random numbers that are a function of a seed and a position, so that a kernel can draw them. The
// generator is Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
namespace lanewise::ops {

/// In `compute_dtype(dtype)`, and for a uniform draw exact in `dtype`. `seed` and `position` are
/// integers.
ir::Value draw(Draw which, DType dtype, ir::Value seed, ir::Value position);

}  // namespace lanewise::ops
