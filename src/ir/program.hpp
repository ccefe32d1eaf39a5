#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/dtype.hpp"

namespace lanewise::ir {

/// What every target implements. Each is defined for every value and none traps: integers wrap,
/// and floats follow IEEE 754, rounding once. The bits of a NaN result are unspecified.
/// Half-precision values may only be loaded, cast to and from float32, bitcast and stored.
enum class Primitive : std::uint8_t {
  /// `bits` holds the value.
  Const,
  /// The current element of the array input numbered `bits`.
  Input,
  /// The launch's scalar numbered `bits`, the same for every element.
  Uniform,
  // On integers and floats.
  Add,
  Sub,
  Mul,
  Neg,
  Abs,
  // On floats.
  Div,
  Sqrt,
  Fma,
  // On bools and integers.
  And,
  Or,
  Xor,
  // On integers, by the constant `bits`, which is less than their width.
  Shl,
  /// Arithmetic if the dtype is signed.
  Shr,
  // Only Ne holds for a NaN.
  Eq,
  Ne,
  Lt,
  Le,
  /// Arguments: a bool, the value if true, the value if false.
  Select,
  /// To bool: whether nonzero. Float to integer: toward zero, saturating, with NaN giving 0; the
  /// integer is int32, int64 or uint64.
  Cast,
  /// The same bits as another dtype of the same size. Not for bool.
  Bitcast,
};

std::string_view name(Primitive primitive);
std::size_t arity(Primitive primitive);

/// A node's position in its program.
using Id = std::uint32_t;

struct Node {
  Primitive primitive = Primitive::Const;
  DType dtype = DType::Bool;
  std::array<Id, 3> args{};
  /// The immediate. A value is held as its dtype stores it, zero-extended.
  std::uint64_t bits = 0;

  std::span<const Id> arguments() const { return {args.data(), arity(primitive)}; }
  bool operator==(const Node&) const = default;
};

/// Straight-line code for one element. A node's arguments stand before it, so every pass is one
/// loop and none recurses.
struct Program {
  std::vector<Node> nodes;
  std::vector<Id> results;

  bool operator==(const Program&) const = default;
};

std::uint64_t hash(const Node& node);
std::uint64_t hash(const Program& program);

}  // namespace lanewise::ir
