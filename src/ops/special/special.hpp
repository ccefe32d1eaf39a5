#pragma once

#include "ops/special/wide.hpp"

// The special functions, for float32 and float64. All are computed in Wide, and so in float64.
// docs/ops.md has their measured errors.
namespace lanewise::ops {

/// The most that a degree, or the dimension of `multigammaln`, can be. Past it the result is NaN,
/// so that no value can hold a loop up.
inline constexpr double kHighestDegree = 65536;

Value erfcx(Value x);
Value erfinv(Value x);
Value erfcinv(Value x);
Value log_ndtr(Value x);
Value ndtri(Value p);
/// erfcx, of a finite `x` that is not negative.
Wide scaled_tail(Wide x);

Value gamma(Value x);
Value beta(Value a, Value b);
Value lgamma(Value x);
Value digamma(Value x);
Value trigamma(Value x);
Value multigammaln(Value x, Value p);
Value multidigamma(Value x, Value p);
/// Of a positive `x`.
Wide log_gamma(Wide x);

Value zeta(Value s, Value q);
Value polygamma(Value n, Value x);

Value igamma(Value a, Value x);
Value igammac(Value a, Value x);
/// The derivative of `igamma` in its second argument.
Value gamma_density(Value shape, Value point);

// `order` is 0 or 1. Where it is `scaled`, I is divided by exp(|x|) and K is multiplied by it.
Value bessel_j(int order, Value x);
Value bessel_y(int order, Value x);
Value bessel_i(int order, Value x, bool scaled);
Value bessel_k(int order, Value x, bool scaled);
Value spherical_j0(Value x);
/// Ai, or with an `order` of 1, its derivative.
Value airy(int order, Value x);

enum class Orthogonal : std::uint8_t {
  ChebyshevT,
  ChebyshevU,
  ChebyshevV,
  ChebyshevW,
  ShiftedT,
  ShiftedU,
  ShiftedV,
  ShiftedW,
  HermiteH,
  HermiteHe,
  Laguerre,
  Legendre,
};

/// The polynomial whose degree is the whole part of `n`, or its slope. A negative degree gives 0.
Value orthogonal(Orthogonal family, Value x, Value n, bool slope = false);

}  // namespace lanewise::ops
