#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ir/program.hpp"

/// The IR as scalar C++, for the targets whose compilers take that.
namespace lanewise::codegen::c {

/// The names of one function for 32 and for 64 bits.
using BySize = std::array<std::string_view, 2>;

/// What differs between the languages. Each function has the meaning of the IR's primitive.
struct Dialect {
  /// What stands before a function that is to be inlined, and before one that is not.
  std::string_view inlined;
  std::string_view called;
  BySize abs;
  BySize sqrt;
  BySize fma;
  BySize floor;
  BySize ceil;
  BySize trunc;
  BySize round;
  BySize mul_high;
  BySize leading_zeros;
  BySize count_ones;
  /// For a language in which an unsigned integer cannot be cast to a float.
  std::string_view from_unsigned{};
  /// If not, `f64` is a class with the operators and the conversions of one.
  bool has_float64 = true;
};

/// The type that holds an element in memory. The target's prelude defines these names.
std::string_view storage_type(DType dtype);
/// That of a variable.
std::string_view value_type(DType dtype);

/// For a target that prints some nodes itself: the routines, and the expression for a node, in
/// which the node numbered `n` is the variable `v<n>`.
std::string print_routines(const ir::Program& program, const Dialect& dialect);
std::string print_value(const ir::Program& program, const ir::Node& node, const Dialect& dialect);

/// Defines the program's routines, and
///
///     u32 element(const u64* uniforms, X0 x0, X1 x1, ..., Y0& y0, Y1& y1, ...)
///
/// over storage types, which returns the faults that it flagged. Besides the types, the prelude
/// must define `bit_cast<To>`, `saturate<To>`, and `from_` and `to_` `float16` and `bfloat16`. If
/// the target has the IR's estimates, it defines them under their own names. The compiler must be
/// told to fuse no arithmetic.
std::string print_element(const ir::Program& program, const Dialect& dialect);

}  // namespace lanewise::codegen::c
