#pragma once

#include "ops/op.hpp"

namespace lanewise::ops::table {

/// Another body for an op, which is built on the IR's estimates. It keeps 16 bits or more, so a
/// result that is rounded to float16 or bfloat16 is within 1 ULP.
struct Estimated {
  std::string_view name;
  Body body;
  /// If not null: 1 more than the op of this operand, computed so that it does not cancel near -1.
  ir::Value (*plus_one)(ir::Value) = nullptr;
};

/// Null if the op has no such body.
const Estimated* find_estimated(const Op& op);

}  // namespace lanewise::ops::table
