// Written by tools/generate_ops.py from the op table.
#pragma once

#include "lanewise/expr.hpp"

namespace lanewise {
// clang-format off

/// The sum. For bools, their logical or.
inline Expr add(const Expr& input, const Expr& other) {
  return detail::apply("add", {input, other});
}

/// The difference.
inline Expr sub(const Expr& input, const Expr& other) {
  return detail::apply("sub", {input, other});
}

/// The product. For bools, their logical and.
inline Expr mul(const Expr& input, const Expr& other) {
  return detail::apply("mul", {input, other});
}

/// True division.
inline Expr div(const Expr& input, const Expr& other) {
  return detail::apply("div", {input, other});
}

/// The negative.
inline Expr neg(const Expr& input) {
  return detail::apply("neg", {input});
}

/// The magnitude.
inline Expr abs(const Expr& input) {
  return detail::apply("abs", {input});
}

/// `input * other + addend`, with the product not rounded.
inline Expr fma(const Expr& input, const Expr& other, const Expr& addend) {
  return detail::apply("fma", {input, other, addend});
}

/// Whether `input == other`.
inline Expr eq(const Expr& input, const Expr& other) {
  return detail::apply("eq", {input, other});
}

/// Whether `input != other`.
inline Expr ne(const Expr& input, const Expr& other) {
  return detail::apply("ne", {input, other});
}

/// Whether `input < other`.
inline Expr lt(const Expr& input, const Expr& other) {
  return detail::apply("lt", {input, other});
}

/// Whether `input <= other`.
inline Expr le(const Expr& input, const Expr& other) {
  return detail::apply("le", {input, other});
}

/// Whether `input > other`.
inline Expr gt(const Expr& input, const Expr& other) {
  return detail::apply("gt", {input, other});
}

/// Whether `input >= other`.
inline Expr ge(const Expr& input, const Expr& other) {
  return detail::apply("ge", {input, other});
}

/// Whether both are nonzero.
inline Expr logical_and(const Expr& input, const Expr& other) {
  return detail::apply("logical_and", {input, other});
}

/// Whether either is nonzero.
inline Expr logical_or(const Expr& input, const Expr& other) {
  return detail::apply("logical_or", {input, other});
}

/// Whether just one is nonzero.
inline Expr logical_xor(const Expr& input, const Expr& other) {
  return detail::apply("logical_xor", {input, other});
}

/// Whether it is zero.
inline Expr logical_not(const Expr& input) {
  return detail::apply("logical_not", {input});
}

/// The bits set in both.
inline Expr bitwise_and(const Expr& input, const Expr& other) {
  return detail::apply("bitwise_and", {input, other});
}

/// The bits set in either.
inline Expr bitwise_or(const Expr& input, const Expr& other) {
  return detail::apply("bitwise_or", {input, other});
}

/// The bits set in just one.
inline Expr bitwise_xor(const Expr& input, const Expr& other) {
  return detail::apply("bitwise_xor", {input, other});
}

/// Each bit inverted. For a bool, its logical not.
inline Expr bitwise_not(const Expr& input) {
  return detail::apply("bitwise_not", {input});
}

/// `input` where `condition` is nonzero, else `other`.
inline Expr where(const Expr& condition, const Expr& input, const Expr& other) {
  return detail::apply("where", {condition, input, other});
}

/// The lesser, or NaN if either is. Of two zeros, `other`.
inline Expr minimum(const Expr& input, const Expr& other) {
  return detail::apply("minimum", {input, other});
}

/// The greater, or NaN if either is. Of two zeros, `other`.
inline Expr maximum(const Expr& input, const Expr& other) {
  return detail::apply("maximum", {input, other});
}

/// `input` raised to `min`, then lowered to `max`. NaN if any of them is.
inline Expr clamp(const Expr& input, const Expr& min = std::nullopt, const Expr& max = std::nullopt) {
  return detail::apply("clamp", {input, min, max});
}

/// The square root.
inline Expr sqrt(const Expr& input) {
  return detail::apply("sqrt", {input});
}

/// e to the power `input`.
inline Expr exp(const Expr& input) {
  return detail::apply("exp", {input});
}

/// The natural logarithm.
inline Expr log(const Expr& input) {
  return detail::apply("log", {input});
}

/// The hyperbolic tangent.
inline Expr tanh(const Expr& input) {
  return detail::apply("tanh", {input});
}

/// The error function.
inline Expr erf(const Expr& input) {
  return detail::apply("erf", {input});
}

/// `1 / (1 + exp(-input))`.
inline Expr sigmoid(const Expr& input) {
  return detail::apply("sigmoid", {input});
}

// clang-format on
}  // namespace lanewise
