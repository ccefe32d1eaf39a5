#pragma once

#include <span>

#include "ir/value.hpp"
#include "ops/formula.hpp"

namespace lanewise::ops {

/// One dimension of a lookup. `size`, which is not 0, and `stride` are uint64 and do not vary.
struct Axis {
  ir::Value index;
  ir::Value size;
  ir::Value stride;
};

/// An element, as memory holds it, of the table whose first element is the input `first`. Whatever
/// the indices are, nothing outside the table is read.
ir::Value look_up(ir::Value first, std::span<const Axis> axes, Bounds bounds);

}  // namespace lanewise::ops
