#pragma once

#include <array>
#include <span>

#include "ir/control.hpp"
#include "ops/floats.hpp"

namespace lanewise::ops {

/// A number with more precision than the result that it is for: one float64 for a float32, and the
/// sum of two for a float64. So a function is written as its plain formula, and rounded once.
/// An infinity turns to NaN in a sum of two, so each function sees to its own limits.
struct Wide {
  Value high;
  /// Not present for a float32.
  Value low;

  bool fine() const { return low.present(); }
  // These have this one's precision.
  Wide like(Value exact) const { return {exact, fine() ? exact.constant(0) : Value{}}; }
  Wide like(double exact) const { return like(high.constant(exact)); }
  Wide like(const std::array<double, 2>& parts) const {
    return {high.constant(parts[0]), fine() ? high.constant(parts[1]) : Value{}};
  }
};

Wide widen(Value x);
/// In the dtype that was widened.
Value narrow(Wide x);
/// In float64.
Value rounded(Wide x);

/// a b + c d, where all are fine. The high part is the plain float64 result, so the next step of a
/// recurrence need not wait for the low part, which holds all of its error.
Wide sum_of_products(Wide a, Wide b, Wide c, Wide d);

Wide operator-(Wide a);
Wide operator+(Wide a, Wide b);
Wide operator*(Wide a, Wide b);
Wide operator/(Wide a, Wide b);
// clang-format off
inline Wide operator-(Wide a, Wide b) { return a + -b; }
inline Wide operator+(Wide a, double b) { return a + a.like(b); }
inline Wide operator-(Wide a, double b) { return a + -b; }
inline Wide operator-(double a, Wide b) { return -b + a; }
inline Wide operator*(Wide a, double b) { return a * a.like(b); }
inline Wide operator/(double a, Wide b) { return b.like(a) / b; }
// clang-format on

Wide select(Value condition, Wide if_true, Wide if_false);
Wide carry(ir::Loop& loop, Wide first);
/// Exact, for a power of two.
Wide scale(Wide x, ir::Arg factor);

// For a positive, finite argument.
Wide sqrt(Wide x);
Wide log(Wide x);
/// sin(pi r), for |r| <= 1/2.
Wide sin_pi(Wide r);

/// fraction * 2^exponent, which may be out of a float's range.
struct Scaled {
  Wide fraction;
  Value exponent;
};

Scaled exp(Wide x);
inline Scaled operator*(Scaled a, Wide b) {
  return {a.fraction * b, a.exponent};
}
/// An exponent past 1,000 either way counts as that.
Wide flatten(Scaled x);
Value narrow(Scaled x);

/// A polynomial in the distance from `origin`, lowest power first, for each precision.
struct Series {
  double origin;
  /// The greatest distance from `origin` at which it is accurate.
  double reach;
  std::span<const double> coarse;
  std::span<const double> high;
  /// What the first of `high` leave. The later terms are too small to need that.
  std::span<const double> low;

  Wide operator()(Wide x) const;
};

}  // namespace lanewise::ops
