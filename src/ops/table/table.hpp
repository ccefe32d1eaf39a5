#pragma once

#include <numbers>

#include "ops/floats.hpp"
#include "ops/op.hpp"
#include "ops/table/functions.hpp"

/// The op table, a file for each family, and the short names that its rows are written in.
namespace lanewise::ops::table {

Family arithmetic();
Family division();
Family comparison();
Family bits();
Family rounding();
Family elementary();
Family complexes();
Family special();
Family polynomials();
Family activation();
Family losses();
Family backward();

using V = ir::Value;
using X = const Operands&;
using G = const Gradient&;
using std::numbers::ln2;
using std::numbers::pi;
using enum Typing;
using enum Domain;
using enum Complexes;
using enum ScalarUse;

inline constexpr Derivative kFlat;

inline bool is_inexact(V a) {
  return lanewise::is_inexact(a.dtype());
}

/// `a` if `take_a` holds or `a` is NaN. A NaN in `b` fails the comparison, so it is kept too.
inline V either(V take_a, V a, V b) {
  return select(is_nan(a), a, select(take_a, a, b));
}

/// Either bound may be left out.
inline V clamp(V x, V low, V high) {
  if (low.present()) x = either(x < low, low, x);
  if (high.present()) x = either(high < x, high, x);
  return x;
}

/// The derivative of sin(u) / u, which is `ratio`. Near 0 the plain formula cancels.
V sinc_slope(V u, V ratio);

}  // namespace lanewise::ops::table
