#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/framework.hpp"
#include "base/function_ref.hpp"
#include "ir/value.hpp"

namespace lanewise::ops {

inline constexpr std::size_t kMostParameters = 6;

/// How an op's operands are brought to one dtype. The result has that dtype too, unless the body
/// gives another, such as bool.
enum class Typing : std::uint8_t {
  Promote,
  /// As Promote, but an integer becomes the float that the framework's `sqrt` would give it.
  Float,
  /// As Promote, but an integer becomes the framework's default float.
  Quotient,
  /// As Promote where the framework has integer reciprocals, and elsewhere as Quotient.
  Reciprocal,
  /// As Float where the framework's steps keep NaN, and elsewhere as Promote.
  Step,
  /// All become float64.
  Double,
  /// As Float, but an integer that is second takes no part, and keeps its dtype.
  Scale,
  /// Each operand is tested against zero.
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
  /// Any, but a bool becomes the framework's `counting_bool`.
  Counting,
  /// As Counting, but not floats.
  Integers,
  /// Bools and integers.
  Bits,
};

enum class Complexes : std::uint8_t {
  Refused,
  Complex,
  /// Taken where the framework gives them an order.
  OrderedComplex,
};

/// A Domain, which `| Complex` extends.
struct Takes {
  Domain domain;
  Complexes complexes;

  constexpr Takes(Domain reals, Complexes more = Complexes::Refused)
      : domain(reals), complexes(more) {}
};

constexpr Takes operator|(Domain reals, Complexes more) {
  return {reals, more};
}

/// One for each parameter.
using Values = std::array<ir::Value, kMostParameters>;

/// What an op's body is given.
struct Operands {  // NOLINT(*-member-init): it has no default.
  /// Each has the dtype that `dtype` is computed in, but for those that the typing sets apart.
  Values values;
  /// Before they were converted.
  Values given;
  /// That they were promoted to.
  DType dtype;
  const Rules& rules;
  /// Returns `result`, and has the fault reported where `failed` holds.
  FunctionRef<ir::Value(ir::Value failed, ir::Value result, ir::Fault fault)> guard;

  ir::Value operator[](std::size_t index) const { return values[index]; }
};

/// Calls a stateless lambda with `leading` and then as many of `values` as it takes.
template <class Lambda, std::size_t kNext = 0, class... Leading>
auto call_with(const Values& values, const Leading&... leading) {
  if constexpr (std::is_invocable_v<Lambda, Leading...>) {
    return Lambda{}(leading...);
  } else {
    return call_with<Lambda, kNext + 1>(values, leading..., std::get<kNext>(values));
  }
}

/// An op over the primitives: a lambda that takes its operands, or the Operands.
class Body {
 public:
  template <class Lambda>
  constexpr Body(Lambda /*stateless*/) : call_(adapt<Lambda>) {}

  ir::Value operator()(const Operands& operands) const { return call_(operands); }

 private:
  template <class Lambda>
  static ir::Value adapt(const Operands& x) {
    if constexpr (std::is_invocable_v<Lambda, Operands>) {
      return Lambda{}(x);
    } else {
      return call_with<Lambda>(x.values);
    }
  }

  ir::Value (*call_)(const Operands&);
};

/// The gradient of an op's result, with that result.
struct Gradient : ir::Value {
  ir::Value result;
};

/// A lambda from the Gradient and the first operands to the gradient of the first, or to Values
/// with one for each. One that it leaves out is not known. For complex numbers it multiplies by the
/// derivative, with no conjugate.
class Derivative {
 public:
  template <class Lambda>
  constexpr Derivative(Lambda /*stateless*/) : call_(adapt<Lambda>) {}
  /// For an op that is constant between its steps.
  constexpr Derivative() = default;

  bool is_flat() const { return call_ == nullptr; }
  Values operator()(const Gradient& gradient, const Values& x) const { return call_(gradient, x); }

 private:
  template <class Lambda>
  static Values adapt(const Gradient& gradient, const Values& x) {
    return {call_with<Lambda>(x, gradient)};
  }

  Values (*call_)(const Gradient&, const Values&) = nullptr;
};

/// How a parameter is written in the table:
///
///     input      an operand
///     min?       an operand that may be left out, though not all such at once
///     beta=1     a setting, which takes no part in promotion, with its default
///     eps=None   a setting that may be left out
///     value=     a setting with no default
///     *alpha=1   a setting that is given only by keyword, and is no float beside integers
struct Parameter {
  std::string_view spelling;

  constexpr Parameter(const char* text = "") : spelling(text) {}

  std::string_view name() const;
  bool is_setting() const { return spelling.find('=') != std::string_view::npos; }
  bool by_keyword() const { return spelling.starts_with('*'); }
  bool may_be_omitted() const { return spelling.ends_with('?') || spelling.ends_with("=None"); }
};

/// One row of the op table: all that Lanewise knows of an op.
struct Op {
  /// PyTorch's name for it, or else NumPy's. `gelu/approximate=tanh` is what a string selects in
  /// place of `gelu`, and `frexp.exponent` is one of the results of `frexp`.
  std::string_view name;
  /// Empty past the last.
  std::array<Parameter, kMostParameters> parameters;
  Typing typing;
  Takes takes;
  ScalarUse scalar_use;
  Body body;
  Derivative derivative;
  std::string_view summary;

  std::size_t arity() const;
  /// The name that a user calls it by.
  std::string_view function() const { return name.substr(0, name.find_first_of("/.")); }
};

/// The ops of one file of `table/`.
struct Family {
  std::string_view title;
  std::span<const Op> ops;
};

std::span<const Family> op_table();

/// Refuses a name that is not in the table.
const Op& find_op(std::string_view name);

}  // namespace lanewise::ops
