#include "codegen/ascend/rounding.hpp"

#include <limits>
#include <utility>

namespace lanewise::codegen::ascend {
namespace {

Reg is_less(Vectors& v, const Reg& a, const Reg& b) {
  return v.compare("float", "LT", a, b);
}

Reg magnitude(Vectors& v, const Reg& x) {
  return v.call("v_abs", {x});
}

Reg times(Vectors& v, const Reg& x, float factor) {
  return v.multiply("float", x, Vectors::float_constant(factor));
}

Reg times_where(Vectors& v, const Reg& mask, const Reg& x, float factor) {
  return v.select(mask, times(v, x, factor), x);
}

/// Steps a root to a neighbour if that is nearer. By Tuckerman's test, `root` is the nearest when
/// root * below < x <= root * above. A NaN fails both comparisons, so zeros and infinity stay.
Reg nearest_root(Vectors& v, const Reg& x) {
  const Reg root = v.call("v_sqrt", {x});
  const Reg negated = times(v, x, -1);
  const Reg zero = v.stored(Vectors::constant(0));
  const Reg below = v.add("i32", root, Vectors::constant(~0U));
  const Reg is_high = v.compare("float", "LE", zero, v.call("v_fma", {root, below, negated}));
  const Reg lowered = v.select(is_high, below, root);
  const Reg above = v.add("i32", root, Vectors::constant(1));
  return v.select(is_less(v, v.call("v_fma", {root, above, negated}), zero), above, lowered);
}

}  // namespace

// The sign of the exact remainder says which neighbour of the quotient may be nearer. It is nearer
// if twice the remainder exceeds the divisor times the gap between the two. A5 needs this too,
// since its exact mode rounds a subnormal quotient twice.
Reg rounded_quotient(Vectors& vectors, const Reg& a, const Reg& b) {
  Vectors& v = vectors;
  const Reg quotient = v.call("v_div<float>", {a, b});
  const Reg size = magnitude(v, quotient);
  const Reg divisor = magnitude(v, b);
  Reg dividend = magnitude(v, a);
  // The remainder of a tiny dividend would underflow.
  Reg scale = v.select(is_less(v, dividend, Vectors::float_constant(0x1p-80F)),
                       Vectors::float_constant(0x1p48F), Vectors::float_constant(1));
  dividend = v.multiply("float", dividend, scale);
  Reg negated = times(v, v.multiply("float", size, scale), -1);
  Reg remainder = v.call("v_fma", {negated, divisor, std::exchange(dividend, nullptr)});
  const Reg step = v.either(v.call("v_shr<i32>", {remainder}, "31"), Vectors::constant(1));

  Reg gap = v.multiply("float", v.add("i32", size, step), std::exchange(scale, nullptr));
  gap = magnitude(v, v.add("float", gap, std::exchange(negated, nullptr)));
  // Infinity counts as one more step past the largest float.
  gap = v.call("v_mins<i32>", {gap}, Vectors::float_constant(0x1p104F)->name);
  gap = v.multiply("float", gap, divisor);
  // A tie, which only a subnormal quotient can have, moves an odd quotient.
  remainder = times(v, magnitude(v, remainder), 2);
  remainder = v.add("i32", remainder, v.both(size, Vectors::constant(1)));
  const Reg is_finite =
      is_less(v, size, Vectors::float_constant(std::numeric_limits<float>::infinity()));
  const Reg moves = v.both(is_finite, is_less(v, gap, remainder));
  return v.select(moves, v.add("i32", quotient, step), quotient);
}

Reg rounded_root(Vectors& vectors, const Chip& chip, const Reg& x) {
  Vectors& v = vectors;
  const Reg given = v.stored(x);
  if (chip.precision_modes) {
    // The exact mode gives 0 for the largest numbers.
    const Reg is_huge = is_less(v, Vectors::float_constant(0x1p100F), given);
    const Reg root = v.call("v_sqrt", {times_where(v, is_huge, given, 0x1p-64F)});
    return times_where(v, is_huge, root, 0x1p32F);
  }
  // The test's products would underflow for the smallest numbers.
  const Reg is_tiny = is_less(v, given, Vectors::float_constant(0x1p-64F));
  return times_where(v, is_tiny, nearest_root(v, times_where(v, is_tiny, given, 0x1p64F)),
                     0x1p-32F);
}

}  // namespace lanewise::codegen::ascend
