#pragma once

#include <span>

#include "base/dtype.hpp"
#include "base/framework.hpp"

namespace lanewise::ops {

/// How much say an operand has in promotion, from least to most.
enum class Standing : std::uint8_t { Weak, ZeroDim, Dimensioned };

struct Type {
  DType dtype = DType::Bool;
  Standing standing = Standing::Weak;

  bool weak() const { return standing == Standing::Weak; }
};

/// A framework's rules, with the one setting of it that a program can change.
struct Dialect {
  Framework framework = Framework::NumPy;
  DType default_float = DType::Float64;
  /// The target has the IR's estimates, so ops in half precision may be built on them.
  bool has_estimates = false;

  const Rules& rules() const { return rules_of(framework); }
};

/// The dtype that the framework computes in for these operands. Python numbers count as its
/// defaults where no array outranks them.
DType promote(std::span<const Type> types, Dialect dialect);

/// The float that the framework's `sqrt` gives for bools and integers.
DType float_for(std::span<const Type> types, Dialect dialect);

/// `dtype`, or if its category is lower, what a Python number of category `least` makes of it.
DType raised_to(Category least, DType dtype, Dialect dialect);

/// Whether the framework writes a result of one dtype to an `out` of another.
bool can_store(DType result, DType out, const Rules& rules);

}  // namespace lanewise::ops
