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
/// A narrow float may only be loaded, bitcast, stored and, unless it is a float8, cast to and from
/// float32. A complex number may only be loaded and taken apart, or put together and stored.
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
  /// For integers, only unsigned ones: toward zero, and by 0 as by 1.
  Div,
  // On floats.
  Sqrt,
  Fma,
  Floor,
  Ceil,
  Trunc,
  /// To the nearest integer, and of two to the even one.
  Round,
  // On bools and integers.
  And,
  Or,
  Xor,
  // On integers, by an amount of the same dtype, modulo their width.
  Shl,
  /// Arithmetic if the dtype is signed.
  Shr,
  // On unsigned integers.
  /// The high half of the product.
  MulHigh,
  LeadingZeros,
  CountOnes,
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
  // The parts of a complex Input, and the number with two parts.
  Real,
  Imag,
  Complex,
  /// Arguments: a bool, the value if it is false, and two inputs. If it is true, the value is that
  /// of the routine numbered `bits`. A target runs the routine only for the vectors that need it.
  Call,
  /// In a routine that loops: the state numbered `bits`, which starts as its argument.
  Carry,
  /// Arguments: a bool, and the value. If the bool is true, the kernel reports the Fault `bits`.
  Flag,
  /// The Fold `bits` of its argument over the element's row. No target implements it: `cut_passes`
  /// takes it out.
  Reduce,
  /// Arguments: an Input that is the first element of a table, an unsigned index, and a uint64
  /// stride that does not vary. Gives the unsigned integer that lies `index * stride + bits` bytes
  /// past that element. The place must be inside the table, so the index is clamped first.
  Load,
  // Estimates of 2^x and 1 / x in float32, within 2 ULP. A subnormal argument or result may become
  // 0. Only a target whose hardware has them is given them, so their last bits differ by target.
  EstimateExp2,
  EstimateReciprocal,
};

/// What a kernel can find wrong with the values that it is given. It reports a set of these.
enum class Fault : std::uint8_t {
  DivisionByZero = 1,
  NegativePower = 2,
  IndexOutOfRange = 4,
  /// The same in `gather`, for which PyTorch has another error.
  GatherOutOfRange = 8,
  /// Counts only among Python integers, so no kernel reports it.
  Overflow = 16,
};

/// How a row's values become one. No result depends on the order in which a target visits them.
enum class Fold : std::uint8_t {
  // Of float32, float64, int64 or uint64, in the perfect binary tree over the positions:
  // ((x0 + x1) + (x2 + x3)) + ... A sum is never -0.
  Sum,
  Product,
  // NaN wins, and -0 is below 0. For an empty row, the far end of the dtype's range.
  Max,
  Min,
  // The first position of the extreme, or of a NaN, as int64. The argument has 32 or 64 bits.
  ArgMax,
  ArgMin,
  /// The row's length as int64, whatever the argument.
  Length,
};

std::string_view name(Fold fold);
std::string_view name(Primitive primitive);
std::size_t arity(Primitive primitive);

/// A node's position in its program.
using Id = std::uint32_t;

inline constexpr std::size_t kMostArguments = 4;
/// The nodes of one routine, and the values that it carries if it loops.
inline constexpr std::size_t kLongestRoutine = 1024;
inline constexpr std::size_t kMostCarried = 16;

struct Node {
  Primitive primitive = Primitive::Const;
  DType dtype = DType::Bool;
  std::array<Id, kMostArguments> args{};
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
  /// Programs of two inputs and one result, which hold no Uniform and no Flag.
  ///
  /// One that loops has more results: a bool, and then the next value of each Carry. While the bool
  /// is true, the routine is computed again with those. It must become false, whatever the inputs.
  std::vector<Program> routines;

  bool loops() const { return results.size() > 1; }
  bool has(Primitive primitive) const;
  /// Whether the input with this number is the first element of a table.
  bool is_table(std::size_t input) const;
  /// Of each input and then of each result, for a kernel, which reads all its inputs.
  std::vector<DType> operand_dtypes() const;
  bool operator==(const Program&) const = default;
};

/// The number of `routine` in `program`, which gets it if it has no equal one.
std::uint64_t intern(Program& program, const Program& routine);

std::uint64_t hash(const Node& node);

}  // namespace lanewise::ir
