#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lanewise/export.hpp"
#include "lanewise/scalar.hpp"

namespace lanewise {
namespace detail {
class Tracer;
}

/// One element inside a formula: an argument, a constant, or something computed from them. It is
/// valid only while `pointwise` runs the formula.
class Expr {
 public:
  template <detail::Numeric T>
  Expr(T number) : constant_(Scalar::of(number)) {}
  /// An optional argument that is left out, such as one bound of `clamp`.
  Expr(std::nullopt_t /*omitted*/) {}

  template <class T = void>
  explicit operator bool() const {
    static_assert(!std::is_void_v<T>,
                  "a traced value has no truth value, because a formula runs once for all "
                  "elements; in place of `if` and `?:`, use lanewise::where(condition, a, b)");
    return false;
  }

 private:
  friend class detail::Tracer;
  Expr(std::uint64_t tracer, std::int32_t step) : tracer_(tracer), step_(step) {}

  /// 0 for a constant, which belongs to no trace.
  std::uint64_t tracer_ = 0;
  std::int32_t step_ = 0;
  std::optional<Scalar> constant_;
};

namespace detail {

/// Records the op with this name.
LANEWISE_API Expr apply(std::string_view op, std::initializer_list<Expr> args);
/// Records `target op= other`, after which an array still has its own dtype.
LANEWISE_API Expr update(std::string_view op, const Expr& target, const Expr& other);

}  // namespace detail

/// `input` as `dtype`.
LANEWISE_API Expr cast(const Expr& input, DType dtype);
/// `input` as the dtype of `model`.
LANEWISE_API Expr cast_like(const Expr& input, const Expr& model);

template <Element T>
Expr cast(const Expr& input) {
  return cast(input, dtype_of<T>());
}

/// Each value in the dtype that all of them promote to, or in the default one of `at_least` if that
/// is of a higher category.
LANEWISE_API std::vector<Expr> promote(std::initializer_list<Expr> values,
                                       Category at_least = Category::Bool);

/// The element's index along a dimension of the result, as int64. A negative dimension counts from
/// the last. With none, it is the element's position in row-major order.
LANEWISE_API Expr index(std::optional<int> dimension = std::nullopt);

/// `table[indices...]`, with an integer for each dimension of `table`, which must be an argument of
/// the formula. A negative index counts from the end, and one that is out of bounds is an error.
LANEWISE_API Expr lookup(const Expr& table, std::initializer_list<Expr> indices);

/// A random float for each element, uniform in [0, 1). It depends only on the integer `seed`, the
/// element's row-major position, and how many draws the formula has made.
LANEWISE_API Expr rand(const Expr& seed, DType dtype);
/// As `rand`, from the standard normal distribution.
LANEWISE_API Expr randn(const Expr& seed, DType dtype);

template <Element T>
Expr rand(const Expr& seed) {
  return rand(seed, dtype_of<T>());
}

template <Element T>
Expr randn(const Expr& seed) {
  return randn(seed, dtype_of<T>());
}

/// The gradient of `input` for each element, where that of `output` is `grad_output`.
LANEWISE_API Expr grad(const Expr& output, const Expr& input, const Expr& grad_output = 1.0);

// clang-format off
inline Expr operator+(const Expr& a, const Expr& b) { return detail::apply("add", {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return detail::apply("sub", {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return detail::apply("mul", {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return detail::apply("div", {a, b}); }
inline Expr operator<<(const Expr& a, const Expr& b) { return detail::apply("bitwise_left_shift", {a, b}); }
inline Expr operator>>(const Expr& a, const Expr& b) { return detail::apply("bitwise_right_shift", {a, b}); }
/// As C++'s own, it has the sign of `a`. Python's is `remainder`.
inline Expr operator%(const Expr& a, const Expr& b) { return detail::apply("fmod", {a, b}); }
inline Expr operator==(const Expr& a, const Expr& b) { return detail::apply("eq", {a, b}); }
inline Expr operator!=(const Expr& a, const Expr& b) { return detail::apply("ne", {a, b}); }
inline Expr operator<(const Expr& a, const Expr& b) { return detail::apply("lt", {a, b}); }
inline Expr operator<=(const Expr& a, const Expr& b) { return detail::apply("le", {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return detail::apply("gt", {a, b}); }
inline Expr operator>=(const Expr& a, const Expr& b) { return detail::apply("ge", {a, b}); }
inline Expr operator&(const Expr& a, const Expr& b) { return detail::apply("bitwise_and", {a, b}); }
inline Expr operator|(const Expr& a, const Expr& b) { return detail::apply("bitwise_or", {a, b}); }
inline Expr operator^(const Expr& a, const Expr& b) { return detail::apply("bitwise_xor", {a, b}); }
inline Expr operator&&(const Expr& a, const Expr& b) { return detail::apply("logical_and", {a, b}); }
inline Expr operator||(const Expr& a, const Expr& b) { return detail::apply("logical_or", {a, b}); }
inline Expr operator!(const Expr& a) { return detail::apply("logical_not", {a}); }
inline Expr operator~(const Expr& a) { return detail::apply("bitwise_not", {a}); }
inline Expr operator-(const Expr& a) { return detail::apply("neg", {a}); }
inline Expr operator+(const Expr& a) { return a; }
inline Expr& operator+=(Expr& a, const Expr& b) { return a = detail::update("add", a, b); }
inline Expr& operator-=(Expr& a, const Expr& b) { return a = detail::update("sub", a, b); }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = detail::update("mul", a, b); }
inline Expr& operator/=(Expr& a, const Expr& b) { return a = detail::update("div", a, b); }
// clang-format on

}  // namespace lanewise
