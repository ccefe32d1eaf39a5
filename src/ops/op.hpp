#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/framework.hpp"
#include "ir/value.hpp"

namespace lanewise::ops {

/// How an op's operands are brought to one dtype, and what dtype it returns.
enum class Typing : std::uint8_t {
  /// Operands are promoted, and the result has their dtype.
  Promote,
  /// As Promote, but an integer becomes the float that the framework's `sqrt` would give it.
  Float,
  /// As Promote, but an integer becomes the framework's default float.
  Quotient,
  /// Operands are promoted, and the result is bool.
  Compare,
  /// Each operand is tested against zero, and the result is bool.
  Logical,
  /// The first operand is tested against zero, and the rest are promoted.
  Choose,
};

/// The promoted dtypes that an op takes.
enum class Domain : std::uint8_t {
  Any,
  /// Any, and among Python numbers alone a bool counts as an integer.
  Arithmetic,
  /// As Arithmetic, but not for arrays of bool.
  Signed,
  /// Bools and integers.
  Bits,
};

/// One row of the op table: all that Lanewise knows of an op.
struct Op {
  /// PyTorch's name for it.
  std::string_view name;
  /// Empty past the last. A name that ends in '?' may be left out, though not all such at once.
  std::array<std::string_view, 3> parameters;
  Typing typing;
  Domain domain;
  ScalarUse scalar_use;
  /// The op over the primitives. Operands arrive in one dtype, never a half-precision one.
  ir::Value (*body)(ir::Value, ir::Value, ir::Value);
  std::string_view summary;

  std::size_t arity() const;
  bool optional(std::size_t parameter) const { return parameters[parameter].ends_with('?'); }
};

std::span<const Op> op_table();

/// Refuses a name that is not in the table.
const Op& find_op(std::string_view name);

}  // namespace lanewise::ops
