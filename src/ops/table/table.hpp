#pragma once

#include "ops/floats.hpp"
#include "ops/op.hpp"

/// The op table, a file for each family, and the short names that its rows are written in.
namespace lanewise::ops::table {

Family arithmetic();
Family division();
Family comparison();
Family bits();
Family rounding();
Family elementary();
Family activation();

using V = ir::Value;
using X = const Operands&;
using enum Typing;
using enum Domain;
using enum ScalarUse;

inline bool is_real(V a) {
  return is_float(a.dtype());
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

}  // namespace lanewise::ops::table
