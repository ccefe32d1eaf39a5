#pragma once

#include <span>

#include "base/operand.hpp"
#include "ops/formula.hpp"
#include "ops/lowered.hpp"
#include "ops/promotion.hpp"

namespace lanewise::ops {

/// Gives every step of `formula` the dtype that the framework would, and expands it to primitives.
/// `operands` are the inputs and then the outputs. Only their kinds, their dtypes and whether they
/// are 0-d are read.
Lowered lower(const Formula& formula, std::span<const Operand> operands, Dialect dialect);

}  // namespace lanewise::ops
