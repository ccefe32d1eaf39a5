// Written by tools/generate_ops.py from the op table.
#pragma once

#include <array>

#include "lanewise/expr.hpp"

namespace lanewise {
// clang-format off

/// `input + alpha * other`. For bools, their logical or.
inline Expr add(const Expr& input, const Expr& other, const Expr& alpha = std::nullopt) {
  return detail::apply("add", {input, other, alpha});
}

/// `input - alpha * other`.
inline Expr sub(const Expr& input, const Expr& other, const Expr& alpha = std::nullopt) {
  return detail::apply("sub", {input, other, alpha});
}

/// `other - alpha * input`.
inline Expr rsub(const Expr& input, const Expr& other, const Expr& alpha = std::nullopt) {
  return detail::apply("rsub", {input, other, alpha});
}

/// The product. For bools, their logical and.
inline Expr mul(const Expr& input, const Expr& other) {
  return detail::apply("mul", {input, other});
}

/// The negative.
inline Expr neg(const Expr& input) {
  return detail::apply("neg", {input});
}

/// `input` itself.
inline Expr positive(const Expr& input) {
  return detail::apply("positive", {input});
}

/// The magnitude.
inline Expr abs(const Expr& input) {
  return detail::apply("abs", {input});
}

/// The magnitude, as a float.
inline Expr fabs(const Expr& input) {
  return detail::apply("fabs", {input});
}

/// `input / abs(input)`, or 0. For a real NaN, NaN in an array and 0 in a tensor.
inline Expr sign(const Expr& input) {
  return detail::apply("sign", {input});
}

/// The magnitude of `input` with the sign of `other`.
inline Expr copysign(const Expr& input, const Expr& other) {
  return detail::apply("copysign", {input, other});
}

/// 0 below zero, 1 above, and `values` at it.
inline Expr heaviside(const Expr& input, const Expr& values) {
  return detail::apply("heaviside", {input, values});
}

/// `input * other + addend`, with a real product not rounded.
inline Expr fma(const Expr& input, const Expr& other, const Expr& addend) {
  return detail::apply("fma", {input, other, addend});
}

/// `input + value * tensor1 * tensor2`.
inline Expr addcmul(const Expr& input, const Expr& tensor1, const Expr& tensor2, const Expr& value = 1) {
  return detail::apply("addcmul", {input, tensor1, tensor2, value});
}

/// `input + value * tensor1 / tensor2`.
inline Expr addcdiv(const Expr& input, const Expr& tensor1, const Expr& tensor2, const Expr& value = 1) {
  return detail::apply("addcdiv", {input, tensor1, tensor2, value});
}

/// `input + weight * (end - input)`.
inline Expr lerp(const Expr& input, const Expr& end, const Expr& weight) {
  return detail::apply("lerp", {input, end, weight});
}

/// `input * input`.
inline Expr square(const Expr& input) {
  return detail::apply("square", {input});
}

/// `input` to the power `exponent`.
inline Expr pow(const Expr& input, const Expr& exponent) {
  return detail::apply("pow", {input, exponent});
}

/// `pow` in float64 or complex128.
inline Expr float_power(const Expr& input, const Expr& exponent) {
  return detail::apply("float_power", {input, exponent});
}

/// Degrees as radians.
inline Expr deg2rad(const Expr& input) {
  return detail::apply("deg2rad", {input});
}

/// Radians as degrees.
inline Expr rad2deg(const Expr& input) {
  return detail::apply("rad2deg", {input});
}

/// True division.
inline Expr div(const Expr& input, const Expr& other) {
  return detail::apply("div", {input, other});
}

/// The quotient, rounded toward zero.
inline Expr div_trunc(const Expr& input, const Expr& other) {
  return detail::apply("div/rounding_mode=trunc", {input, other});
}

/// As `floor_divide`.
inline Expr div_floor(const Expr& input, const Expr& other) {
  return detail::apply("div/rounding_mode=floor", {input, other});
}

/// Python's `//`.
inline Expr floor_divide(const Expr& input, const Expr& other) {
  return detail::apply("floor_divide", {input, other});
}

/// Python's `%`, which has the sign of `other`.
inline Expr remainder(const Expr& input, const Expr& other) {
  return detail::apply("remainder", {input, other});
}

/// Two results: `input // other` and `input % other`.
inline std::array<Expr, 2> divmod(const Expr& input, const Expr& other) {
  return {detail::apply("divmod.quotient", {input, other}), detail::apply("divmod.remainder", {input, other})};
}

/// C's remainder, which has the sign of `input`.
inline Expr fmod(const Expr& input, const Expr& other) {
  return detail::apply("fmod", {input, other});
}

/// `1 / input`. For an array of integers, its whole part.
inline Expr reciprocal(const Expr& input) {
  return detail::apply("reciprocal", {input});
}

/// The greatest common divisor.
inline Expr gcd(const Expr& input, const Expr& other) {
  return detail::apply("gcd", {input, other});
}

/// The least common multiple.
inline Expr lcm(const Expr& input, const Expr& other) {
  return detail::apply("lcm", {input, other});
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

/// Whether they differ by at most `atol + rtol * abs(other)`.
inline Expr isclose(const Expr& input, const Expr& other, const Expr& rtol = 1e-05, const Expr& atol = 1e-08, const Expr& equal_nan = false) {
  return detail::apply("isclose", {input, other, rtol, atol, equal_nan});
}

/// Whether it is NaN.
inline Expr isnan(const Expr& input) {
  return detail::apply("isnan", {input});
}

/// Whether it is neither infinite nor NaN.
inline Expr isfinite(const Expr& input) {
  return detail::apply("isfinite", {input});
}

/// Whether it is infinite.
inline Expr isinf(const Expr& input) {
  return detail::apply("isinf", {input});
}

/// Whether it is positive infinity.
inline Expr isposinf(const Expr& input) {
  return detail::apply("isposinf", {input});
}

/// Whether it is negative infinity.
inline Expr isneginf(const Expr& input) {
  return detail::apply("isneginf", {input});
}

/// Whether it is negative, or a zero with that sign.
inline Expr signbit(const Expr& input) {
  return detail::apply("signbit", {input});
}

/// `input` where `condition` is nonzero, else `other`.
inline Expr where(const Expr& condition, const Expr& input, const Expr& other) {
  return detail::apply("where", {condition, input, other});
}

/// `input`, with `value` where `mask` is nonzero.
inline Expr masked_fill(const Expr& input, const Expr& mask, const Expr& value) {
  return detail::apply("masked_fill", {input, mask, value});
}

/// `value`, in the dtype of `input`.
inline Expr fill(const Expr& input, const Expr& value) {
  return detail::apply("fill", {input, value});
}

/// The lesser, or NaN if either is. Of two zeros, `other`.
inline Expr minimum(const Expr& input, const Expr& other) {
  return detail::apply("minimum", {input, other});
}

/// The greater, or NaN if either is. Of two zeros, `other`.
inline Expr maximum(const Expr& input, const Expr& other) {
  return detail::apply("maximum", {input, other});
}

/// As `minimum`, but it passes over a NaN.
inline Expr fmin(const Expr& input, const Expr& other) {
  return detail::apply("fmin", {input, other});
}

/// As `maximum`, but it passes over a NaN.
inline Expr fmax(const Expr& input, const Expr& other) {
  return detail::apply("fmax", {input, other});
}

/// `input` raised to `min`, then lowered to `max`. NaN if any of them is.
inline Expr clamp(const Expr& input, const Expr& min = std::nullopt, const Expr& max = std::nullopt) {
  return detail::apply("clamp", {input, min, max});
}

/// `input`, with these for NaN and the infinities. By default those become the dtype's extremes.
inline Expr nan_to_num(const Expr& input, const Expr& nan = 0, const Expr& posinf = std::nullopt, const Expr& neginf = std::nullopt) {
  return detail::apply("nan_to_num", {input, nan, posinf, neginf});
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

/// `input << other`. An amount that is negative or past the width gives 0.
inline Expr bitwise_left_shift(const Expr& input, const Expr& other) {
  return detail::apply("bitwise_left_shift", {input, other});
}

/// `input >> other`. An amount that is negative or past the width gives 0 or -1.
inline Expr bitwise_right_shift(const Expr& input, const Expr& other) {
  return detail::apply("bitwise_right_shift", {input, other});
}

/// How many bits of the magnitude are set, as uint8.
inline Expr bitwise_count(const Expr& input) {
  return detail::apply("bitwise_count", {input});
}

/// Rounded down.
inline Expr floor(const Expr& input) {
  return detail::apply("floor", {input});
}

/// Rounded up.
inline Expr ceil(const Expr& input) {
  return detail::apply("ceil", {input});
}

/// Rounded toward zero.
inline Expr trunc(const Expr& input) {
  return detail::apply("trunc", {input});
}

/// Rounded to the nearest, with ties to even, at so many decimals.
inline Expr round(const Expr& input, const Expr& decimals = std::nullopt) {
  return detail::apply("round", {input, decimals});
}

/// As `round`, but never an integer.
inline Expr rint(const Expr& input) {
  return detail::apply("rint", {input});
}

/// `input - trunc(input)`.
inline Expr frac(const Expr& input) {
  return detail::apply("frac", {input});
}

/// Two results: the fraction and the whole part, each with the sign of `input`.
inline std::array<Expr, 2> modf(const Expr& input) {
  return {detail::apply("modf.fraction", {input}), detail::apply("modf.whole", {input})};
}

/// Two results: a mantissa of size 1/2 to 1 and its power of two, as int32.
inline std::array<Expr, 2> frexp(const Expr& input) {
  return {detail::apply("frexp.mantissa", {input}), detail::apply("frexp.exponent", {input})};
}

/// `input * 2 ** other`.
inline Expr ldexp(const Expr& input, const Expr& other) {
  return detail::apply("ldexp", {input, other});
}

/// The next value of the dtype, toward `other`.
inline Expr nextafter(const Expr& input, const Expr& other) {
  return detail::apply("nextafter", {input, other});
}

/// The step to the next value away from zero.
inline Expr spacing(const Expr& input) {
  return detail::apply("spacing", {input});
}

/// The nearest of the quantised levels. Its gradients are the learnable form's, straight through
/// the rounding.
inline Expr fake_quantize_per_tensor_affine(const Expr& input, const Expr& scale, const Expr& zero_point, const Expr& quant_min, const Expr& quant_max) {
  return detail::apply("fake_quantize_per_tensor_affine", {input, scale, zero_point, quant_min, quant_max});
}

/// The square root.
inline Expr sqrt(const Expr& input) {
  return detail::apply("sqrt", {input});
}

/// `1 / sqrt(input)`.
inline Expr rsqrt(const Expr& input) {
  return detail::apply("rsqrt", {input});
}

/// The cube root.
inline Expr cbrt(const Expr& input) {
  return detail::apply("cbrt", {input});
}

/// The root of the sum of their squares, with no overflow on the way.
inline Expr hypot(const Expr& input, const Expr& other) {
  return detail::apply("hypot", {input, other});
}

/// e to the power `input`.
inline Expr exp(const Expr& input) {
  return detail::apply("exp", {input});
}

/// 2 to the power `input`.
inline Expr exp2(const Expr& input) {
  return detail::apply("exp2", {input});
}

/// `exp(input) - 1`.
inline Expr expm1(const Expr& input) {
  return detail::apply("expm1", {input});
}

/// The natural logarithm.
inline Expr log(const Expr& input) {
  return detail::apply("log", {input});
}

/// The logarithm to base 2.
inline Expr log2(const Expr& input) {
  return detail::apply("log2", {input});
}

/// The logarithm to base 10.
inline Expr log10(const Expr& input) {
  return detail::apply("log10", {input});
}

/// `log(1 + input)`.
inline Expr log1p(const Expr& input) {
  return detail::apply("log1p", {input});
}

/// `log(exp(input) + exp(other))`.
inline Expr logaddexp(const Expr& input, const Expr& other) {
  return detail::apply("logaddexp", {input, other});
}

/// `log2(exp2(input) + exp2(other))`.
inline Expr logaddexp2(const Expr& input, const Expr& other) {
  return detail::apply("logaddexp2", {input, other});
}

/// `input * log(other)`, and 0 where `input` is.
inline Expr xlogy(const Expr& input, const Expr& other) {
  return detail::apply("xlogy", {input, other});
}

/// `input * log1p(other)`, and 0 where `input` is.
inline Expr xlog1py(const Expr& input, const Expr& other) {
  return detail::apply("xlog1py", {input, other});
}

/// `-xlogy(input, input)`, and minus infinity below 0.
inline Expr entr(const Expr& input) {
  return detail::apply("entr", {input});
}

/// `1 / (1 + exp(-input))`.
inline Expr sigmoid(const Expr& input) {
  return detail::apply("sigmoid", {input});
}

/// The inverse of `sigmoid`, of `input` clamped to `eps` from 0 and 1.
inline Expr logit(const Expr& input, const Expr& eps = std::nullopt) {
  return detail::apply("logit", {input, eps});
}

/// The sine.
inline Expr sin(const Expr& input) {
  return detail::apply("sin", {input});
}

/// The cosine.
inline Expr cos(const Expr& input) {
  return detail::apply("cos", {input});
}

/// The tangent.
inline Expr tan(const Expr& input) {
  return detail::apply("tan", {input});
}

/// `sin(pi * input) / (pi * input)`, and 1 at 0.
inline Expr sinc(const Expr& input) {
  return detail::apply("sinc", {input});
}

/// The inverse sine.
inline Expr asin(const Expr& input) {
  return detail::apply("asin", {input});
}

/// The inverse cosine.
inline Expr acos(const Expr& input) {
  return detail::apply("acos", {input});
}

/// The inverse tangent.
inline Expr atan(const Expr& input) {
  return detail::apply("atan", {input});
}

/// The angle of the point (`other`, `input`).
inline Expr atan2(const Expr& input, const Expr& other) {
  return detail::apply("atan2", {input, other});
}

/// The hyperbolic sine.
inline Expr sinh(const Expr& input) {
  return detail::apply("sinh", {input});
}

/// The hyperbolic cosine.
inline Expr cosh(const Expr& input) {
  return detail::apply("cosh", {input});
}

/// The hyperbolic tangent.
inline Expr tanh(const Expr& input) {
  return detail::apply("tanh", {input});
}

/// The inverse of `sinh`.
inline Expr asinh(const Expr& input) {
  return detail::apply("asinh", {input});
}

/// The inverse of `cosh`.
inline Expr acosh(const Expr& input) {
  return detail::apply("acosh", {input});
}

/// The inverse of `tanh`.
inline Expr atanh(const Expr& input) {
  return detail::apply("atanh", {input});
}

/// The error function.
inline Expr erf(const Expr& input) {
  return detail::apply("erf", {input});
}

/// The real part.
inline Expr real(const Expr& input) {
  return detail::apply("real", {input});
}

/// The imaginary part, which is 0 for a real number.
inline Expr imag(const Expr& input) {
  return detail::apply("imag", {input});
}

/// The conjugate.
inline Expr conj(const Expr& input) {
  return detail::apply("conj", {input});
}

/// The angle from the positive real axis.
inline Expr angle(const Expr& input) {
  return detail::apply("angle", {input});
}

/// Whether the imaginary part is 0.
inline Expr isreal(const Expr& input) {
  return detail::apply("isreal", {input});
}

/// The number with these parts.
inline Expr complex(const Expr& real, const Expr& imag) {
  return detail::apply("complex", {real, imag});
}

/// The number with this magnitude and angle.
inline Expr polar(const Expr& abs, const Expr& angle) {
  return detail::apply("polar", {abs, angle});
}

/// `1 - erf(input)`.
inline Expr erfc(const Expr& input) {
  return detail::apply("erfc", {input});
}

/// `exp(input ** 2) * erfc(input)`.
inline Expr erfcx(const Expr& input) {
  return detail::apply("erfcx", {input});
}

/// The inverse of `erf`.
inline Expr erfinv(const Expr& input) {
  return detail::apply("erfinv", {input});
}

/// The inverse of `erfc`.
inline Expr erfcinv(const Expr& input) {
  return detail::apply("erfcinv", {input});
}

/// The standard normal distribution function.
inline Expr ndtr(const Expr& input) {
  return detail::apply("ndtr", {input});
}

/// `log(ndtr(input))`.
inline Expr log_ndtr(const Expr& input) {
  return detail::apply("log_ndtr", {input});
}

/// The inverse of `ndtr`.
inline Expr ndtri(const Expr& input) {
  return detail::apply("ndtri", {input});
}

/// The gamma function, which is NaN at a negative integer.
inline Expr gamma(const Expr& input) {
  return detail::apply("gamma", {input});
}

/// `gamma(input) * gamma(other) / gamma(input + other)`, with no overflow on the way.
inline Expr beta(const Expr& input, const Expr& other) {
  return detail::apply("beta", {input, other});
}

/// The logarithm of the gamma function's magnitude.
inline Expr lgamma(const Expr& input) {
  return detail::apply("lgamma", {input});
}

/// The derivative of `lgamma`.
inline Expr digamma(const Expr& input) {
  return detail::apply("digamma", {input});
}

/// The `n`th derivative of `digamma`.
inline Expr polygamma(const Expr& n, const Expr& input) {
  return detail::apply("polygamma", {n, input});
}

/// The logarithm of the gamma function of dimension `p`, for `input > (p - 1) / 2`.
inline Expr multigammaln(const Expr& input, const Expr& p) {
  return detail::apply("multigammaln", {input, p});
}

/// The regularised lower incomplete gamma function, of shape `input`.
inline Expr igamma(const Expr& input, const Expr& other) {
  return detail::apply("igamma", {input, other});
}

/// `1 - igamma(input, other)`.
inline Expr igammac(const Expr& input, const Expr& other) {
  return detail::apply("igammac", {input, other});
}

/// Hurwitz's zeta function: the sum of `(other + k) ** -input`.
inline Expr zeta(const Expr& input, const Expr& other) {
  return detail::apply("zeta", {input, other});
}

/// Bessel's function of the first kind, of order 0.
inline Expr bessel_j0(const Expr& input) {
  return detail::apply("bessel_j0", {input});
}

/// The same, of order 1.
inline Expr bessel_j1(const Expr& input) {
  return detail::apply("bessel_j1", {input});
}

/// Bessel's function of the second kind, of order 0.
inline Expr bessel_y0(const Expr& input) {
  return detail::apply("bessel_y0", {input});
}

/// The same, of order 1.
inline Expr bessel_y1(const Expr& input) {
  return detail::apply("bessel_y1", {input});
}

/// The modified Bessel function of the first kind, of order 0.
inline Expr i0(const Expr& input) {
  return detail::apply("i0", {input});
}

/// The same, of order 1.
inline Expr i1(const Expr& input) {
  return detail::apply("i1", {input});
}

/// `exp(-abs(input)) * i0(input)`.
inline Expr i0e(const Expr& input) {
  return detail::apply("i0e", {input});
}

/// `exp(-abs(input)) * i1(input)`.
inline Expr i1e(const Expr& input) {
  return detail::apply("i1e", {input});
}

/// The modified Bessel function of the second kind, of order 0.
inline Expr modified_bessel_k0(const Expr& input) {
  return detail::apply("modified_bessel_k0", {input});
}

/// The same, of order 1.
inline Expr modified_bessel_k1(const Expr& input) {
  return detail::apply("modified_bessel_k1", {input});
}

/// `exp(input) * modified_bessel_k0(input)`.
inline Expr scaled_modified_bessel_k0(const Expr& input) {
  return detail::apply("scaled_modified_bessel_k0", {input});
}

/// `exp(input) * modified_bessel_k1(input)`.
inline Expr scaled_modified_bessel_k1(const Expr& input) {
  return detail::apply("scaled_modified_bessel_k1", {input});
}

/// `sin(input) / input`, and 1 at 0.
inline Expr spherical_bessel_j0(const Expr& input) {
  return detail::apply("spherical_bessel_j0", {input});
}

/// Airy's function Ai.
inline Expr airy_ai(const Expr& input) {
  return detail::apply("airy_ai", {input});
}

/// Chebyshev's polynomial of the first kind, of degree `n`.
inline Expr chebyshev_polynomial_t(const Expr& input, const Expr& n) {
  return detail::apply("chebyshev_polynomial_t", {input, n});
}

/// That of the second kind.
inline Expr chebyshev_polynomial_u(const Expr& input, const Expr& n) {
  return detail::apply("chebyshev_polynomial_u", {input, n});
}

/// That of the third kind.
inline Expr chebyshev_polynomial_v(const Expr& input, const Expr& n) {
  return detail::apply("chebyshev_polynomial_v", {input, n});
}

/// That of the fourth kind.
inline Expr chebyshev_polynomial_w(const Expr& input, const Expr& n) {
  return detail::apply("chebyshev_polynomial_w", {input, n});
}

/// That of the first kind, at `2 * input - 1`.
inline Expr shifted_chebyshev_polynomial_t(const Expr& input, const Expr& n) {
  return detail::apply("shifted_chebyshev_polynomial_t", {input, n});
}

/// That of the second kind, at `2 * input - 1`.
inline Expr shifted_chebyshev_polynomial_u(const Expr& input, const Expr& n) {
  return detail::apply("shifted_chebyshev_polynomial_u", {input, n});
}

/// That of the third kind, at `2 * input - 1`.
inline Expr shifted_chebyshev_polynomial_v(const Expr& input, const Expr& n) {
  return detail::apply("shifted_chebyshev_polynomial_v", {input, n});
}

/// That of the fourth kind, at `2 * input - 1`.
inline Expr shifted_chebyshev_polynomial_w(const Expr& input, const Expr& n) {
  return detail::apply("shifted_chebyshev_polynomial_w", {input, n});
}

/// Hermite's polynomial of degree `n`, as physicists define it.
inline Expr hermite_polynomial_h(const Expr& input, const Expr& n) {
  return detail::apply("hermite_polynomial_h", {input, n});
}

/// The same, as probabilists define it.
inline Expr hermite_polynomial_he(const Expr& input, const Expr& n) {
  return detail::apply("hermite_polynomial_he", {input, n});
}

/// Laguerre's polynomial of degree `n`.
inline Expr laguerre_polynomial_l(const Expr& input, const Expr& n) {
  return detail::apply("laguerre_polynomial_l", {input, n});
}

/// Legendre's polynomial of degree `n`.
inline Expr legendre_polynomial_p(const Expr& input, const Expr& n) {
  return detail::apply("legendre_polynomial_p", {input, n});
}

/// `input`, or 0 where it is negative.
inline Expr relu(const Expr& input) {
  return detail::apply("relu", {input});
}

/// `input`, clamped to between 0 and 6.
inline Expr relu6(const Expr& input) {
  return detail::apply("relu6", {input});
}

/// `input`, times the slope where it is negative.
inline Expr leaky_relu(const Expr& input, const Expr& negative_slope = 0.01) {
  return detail::apply("leaky_relu", {input, negative_slope});
}

/// As `leaky_relu`, with a slope that is an operand. It broadcasts as any other does.
inline Expr prelu(const Expr& input, const Expr& weight) {
  return detail::apply("prelu", {input, weight});
}

/// `leaky_relu` with the mean slope, as outside training. With given noise it is `prelu`.
inline Expr rrelu(const Expr& input, const Expr& lower = 0.125, const Expr& upper = 0.3333333333333333) {
  return detail::apply("rrelu", {input, lower, upper});
}

/// `input` above the threshold, else `value`.
inline Expr threshold(const Expr& input, const Expr& threshold, const Expr& value) {
  return detail::apply("threshold", {input, threshold, value});
}

/// `input`, clamped.
inline Expr hardtanh(const Expr& input, const Expr& min_val = -1, const Expr& max_val = 1) {
  return detail::apply("hardtanh", {input, min_val, max_val});
}

/// `relu6(input + 3) / 6`.
inline Expr hardsigmoid(const Expr& input) {
  return detail::apply("hardsigmoid", {input});
}

/// `input * hardsigmoid(input)`.
inline Expr hardswish(const Expr& input) {
  return detail::apply("hardswish", {input});
}

/// `input`, or 0 within `lambd` of 0.
inline Expr hardshrink(const Expr& input, const Expr& lambd = 0.5) {
  return detail::apply("hardshrink", {input, lambd});
}

/// `input`, moved toward 0 by up to `lambd`.
inline Expr softshrink(const Expr& input, const Expr& lambd = 0.5) {
  return detail::apply("softshrink", {input, lambd});
}

/// `input - tanh(input)`.
inline Expr tanhshrink(const Expr& input) {
  return detail::apply("tanhshrink", {input});
}

/// `input / (1 + abs(input))`.
inline Expr softsign(const Expr& input) {
  return detail::apply("softsign", {input});
}

/// `log1p(exp(beta * input)) / beta`, or `input` where `beta * input` is past the threshold.
inline Expr softplus(const Expr& input, const Expr& beta = 1, const Expr& threshold = 20) {
  return detail::apply("softplus", {input, beta, threshold});
}

/// `log(sigmoid(input))`.
inline Expr logsigmoid(const Expr& input) {
  return detail::apply("logsigmoid", {input});
}

/// `input`, or `alpha * expm1(input)` where it is negative.
inline Expr elu(const Expr& input, const Expr& alpha = 1) {
  return detail::apply("elu", {input, alpha});
}

/// As `elu`, with `expm1(input / alpha)`.
inline Expr celu(const Expr& input, const Expr& alpha = 1) {
  return detail::apply("celu", {input, alpha});
}

/// `elu`, with the self-normalising scale and `alpha`.
inline Expr selu(const Expr& input) {
  return detail::apply("selu", {input});
}

/// `input * ndtr(input)`.
inline Expr gelu(const Expr& input) {
  return detail::apply("gelu", {input});
}

/// Its approximation by `tanh`.
inline Expr gelu_tanh(const Expr& input) {
  return detail::apply("gelu/approximate=tanh", {input});
}

/// `input * sigmoid(input)`.
inline Expr silu(const Expr& input) {
  return detail::apply("silu", {input});
}

/// `input * tanh(softplus(input))`.
inline Expr mish(const Expr& input) {
  return detail::apply("mish", {input});
}

/// `input * sigmoid(gate)`. They are the two halves of what PyTorch's takes.
inline Expr glu(const Expr& input, const Expr& gate) {
  return detail::apply("glu", {input, gate});
}

/// `silu(input) * other`.
inline Expr silu_and_mul(const Expr& input, const Expr& other) {
  return detail::apply("silu_and_mul", {input, other});
}

/// The same, with `input` at most `limit`, and `other` within it of 0.
inline Expr silu_and_mul_with_clamp(const Expr& input, const Expr& other, const Expr& limit) {
  return detail::apply("silu_and_mul_with_clamp", {input, other, limit});
}

/// `gelu(input) * other`.
inline Expr gelu_and_mul(const Expr& input, const Expr& other) {
  return detail::apply("gelu_and_mul", {input, other});
}

/// The same, with the approximation by `tanh`.
inline Expr gelu_and_mul_tanh(const Expr& input, const Expr& other) {
  return detail::apply("gelu_and_mul/approximate=tanh", {input, other});
}

/// `abs(input - target)`.
inline Expr l1_loss(const Expr& input, const Expr& target) {
  return detail::apply("l1_loss", {input, target});
}

/// `(input - target) ** 2`.
inline Expr mse_loss(const Expr& input, const Expr& target) {
  return detail::apply("mse_loss", {input, target});
}

/// Like `l1_loss`, but a parabola within `beta` of the target.
inline Expr smooth_l1_loss(const Expr& input, const Expr& target, const Expr& beta = 1) {
  return detail::apply("smooth_l1_loss", {input, target, beta});
}

/// `delta` times that, with `delta` for `beta`.
inline Expr huber_loss(const Expr& input, const Expr& target, const Expr& delta = 1) {
  return detail::apply("huber_loss", {input, target, delta});
}

/// `log1p(exp(-input * target))`.
inline Expr soft_margin_loss(const Expr& input, const Expr& target) {
  return detail::apply("soft_margin_loss", {input, target});
}

/// The cross entropy, with each logarithm at least -100. NaN if `input` is no probability.
inline Expr binary_cross_entropy(const Expr& input, const Expr& target, const Expr& weight = std::nullopt) {
  return detail::apply("binary_cross_entropy", {input, target, weight});
}

/// The cross entropy of `sigmoid(input)`.
inline Expr binary_cross_entropy_with_logits(const Expr& input, const Expr& target, const Expr& weight = std::nullopt, const Expr& pos_weight = std::nullopt) {
  return detail::apply("binary_cross_entropy_with_logits", {input, target, weight, pos_weight});
}

/// `target * (log(target) - input)`.
inline Expr kl_div(const Expr& input, const Expr& target, const Expr& log_target = false) {
  return detail::apply("kl_div", {input, target, log_target});
}

/// Minus the log likelihood of a Poisson count.
inline Expr poisson_nll_loss(const Expr& input, const Expr& target, const Expr& log_input = true, const Expr& full = false, const Expr& eps = 1e-08) {
  return detail::apply("poisson_nll_loss", {input, target, log_input, full, eps});
}

/// Minus the log likelihood of a normal sample, with a variance of at least `eps`.
inline Expr gaussian_nll_loss(const Expr& input, const Expr& target, const Expr& var, const Expr& full = false, const Expr& eps = 1e-06) {
  return detail::apply("gaussian_nll_loss", {input, target, var, full, eps});
}

/// `input` for a target of 1, and `relu(margin - input)` for one of -1.
inline Expr hinge_embedding_loss(const Expr& input, const Expr& target, const Expr& margin = 1) {
  return detail::apply("hinge_embedding_loss", {input, target, margin});
}

/// `relu(margin - target * (input1 - input2))`.
inline Expr margin_ranking_loss(const Expr& input1, const Expr& input2, const Expr& target, const Expr& margin = 0) {
  return detail::apply("margin_ranking_loss", {input1, input2, target, margin});
}

/// Of `sigmoid`, from its result.
inline Expr sigmoid_backward(const Expr& grad_output, const Expr& output) {
  return detail::apply("sigmoid_backward", {grad_output, output});
}

/// Of `tanh`, from its result.
inline Expr tanh_backward(const Expr& grad_output, const Expr& output) {
  return detail::apply("tanh_backward", {grad_output, output});
}

/// Of `logit`.
inline Expr logit_backward(const Expr& grad_output, const Expr& input, const Expr& eps = std::nullopt) {
  return detail::apply("logit_backward", {grad_output, input, eps});
}

/// Of `threshold`, and with 0, of `relu`.
inline Expr threshold_backward(const Expr& grad_output, const Expr& input, const Expr& threshold) {
  return detail::apply("threshold_backward", {grad_output, input, threshold});
}

/// Of `leaky_relu` and `rrelu`.
inline Expr leaky_relu_backward(const Expr& grad_output, const Expr& input, const Expr& negative_slope = 0.01) {
  return detail::apply("leaky_relu_backward", {grad_output, input, negative_slope});
}

/// Two results: the gradient of `prelu`'s input and that of its weight.
inline std::array<Expr, 2> prelu_backward(const Expr& grad_output, const Expr& input, const Expr& weight) {
  return {detail::apply("prelu_backward.input", {grad_output, input, weight}), detail::apply("prelu_backward.weight", {grad_output, input, weight})};
}

/// Of `hardtanh` and `relu6`.
inline Expr hardtanh_backward(const Expr& grad_output, const Expr& input, const Expr& min_val = -1, const Expr& max_val = 1) {
  return detail::apply("hardtanh_backward", {grad_output, input, min_val, max_val});
}

/// Of `hardsigmoid`.
inline Expr hardsigmoid_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("hardsigmoid_backward", {grad_output, input});
}

/// Of `hardswish`.
inline Expr hardswish_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("hardswish_backward", {grad_output, input});
}

/// Of `hardshrink`.
inline Expr hardshrink_backward(const Expr& grad_output, const Expr& input, const Expr& lambd = 0.5) {
  return detail::apply("hardshrink_backward", {grad_output, input, lambd});
}

/// Of `softshrink`.
inline Expr softshrink_backward(const Expr& grad_output, const Expr& input, const Expr& lambd = 0.5) {
  return detail::apply("softshrink_backward", {grad_output, input, lambd});
}

/// Of `softplus`.
inline Expr softplus_backward(const Expr& grad_output, const Expr& input, const Expr& beta = 1, const Expr& threshold = 20) {
  return detail::apply("softplus_backward", {grad_output, input, beta, threshold});
}

/// Of `logsigmoid`.
inline Expr log_sigmoid_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("log_sigmoid_backward", {grad_output, input});
}

/// Of `elu`, `celu` and `selu`, from the input or the result.
inline Expr elu_backward(const Expr& grad_output, const Expr& alpha, const Expr& scale, const Expr& input_scale, const Expr& is_result, const Expr& self_or_result) {
  return detail::apply("elu_backward", {grad_output, alpha, scale, input_scale, is_result, self_or_result});
}

/// Of `gelu`.
inline Expr gelu_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("gelu_backward", {grad_output, input});
}

/// Of its approximation.
inline Expr gelu_backward_tanh(const Expr& grad_output, const Expr& input) {
  return detail::apply("gelu_backward/approximate=tanh", {grad_output, input});
}

/// Of `silu`.
inline Expr silu_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("silu_backward", {grad_output, input});
}

/// Of `mish`.
inline Expr mish_backward(const Expr& grad_output, const Expr& input) {
  return detail::apply("mish_backward", {grad_output, input});
}

/// Of dropout, from its mask.
inline Expr native_dropout_backward(const Expr& grad_output, const Expr& mask, const Expr& scale) {
  return detail::apply("native_dropout_backward", {grad_output, mask, scale});
}

/// Two results: the gradient of `glu`'s input and that of its gate.
inline std::array<Expr, 2> glu_backward(const Expr& grad_output, const Expr& input, const Expr& gate) {
  return {detail::apply("glu_backward.input", {grad_output, input, gate}), detail::apply("glu_backward.gate", {grad_output, input, gate})};
}

/// Two results: the gradient of `input` and that of `other`.
inline std::array<Expr, 2> silu_and_mul_backward(const Expr& grad_output, const Expr& input, const Expr& other) {
  return {detail::apply("silu_and_mul_backward.input", {grad_output, input, other}), detail::apply("silu_and_mul_backward.other", {grad_output, input, other})};
}

/// Two results: the gradient of `input` and that of `other`.
inline std::array<Expr, 2> silu_and_mul_with_clamp_backward(const Expr& grad_output, const Expr& input, const Expr& other, const Expr& limit) {
  return {detail::apply("silu_and_mul_with_clamp_backward.input", {grad_output, input, other, limit}), detail::apply("silu_and_mul_with_clamp_backward.other", {grad_output, input, other, limit})};
}

/// Two results: the gradient of `input` and that of `other`.
inline std::array<Expr, 2> gelu_and_mul_backward(const Expr& grad_output, const Expr& input, const Expr& other) {
  return {detail::apply("gelu_and_mul_backward.input", {grad_output, input, other}), detail::apply("gelu_and_mul_backward.other", {grad_output, input, other})};
}

/// Those of the approximation.
inline std::array<Expr, 2> gelu_and_mul_backward_tanh(const Expr& grad_output, const Expr& input, const Expr& other) {
  return {detail::apply("gelu_and_mul_backward.input/approximate=tanh", {grad_output, input, other}), detail::apply("gelu_and_mul_backward.other/approximate=tanh", {grad_output, input, other})};
}

/// Of `mse_loss`.
inline Expr mse_loss_backward(const Expr& grad_output, const Expr& input, const Expr& target) {
  return detail::apply("mse_loss_backward", {grad_output, input, target});
}

/// Of `smooth_l1_loss`.
inline Expr smooth_l1_loss_backward(const Expr& grad_output, const Expr& input, const Expr& target, const Expr& beta = 1) {
  return detail::apply("smooth_l1_loss_backward", {grad_output, input, target, beta});
}

/// Of `huber_loss`.
inline Expr huber_loss_backward(const Expr& grad_output, const Expr& input, const Expr& target, const Expr& delta = 1) {
  return detail::apply("huber_loss_backward", {grad_output, input, target, delta});
}

/// Of `soft_margin_loss`.
inline Expr soft_margin_loss_backward(const Expr& grad_output, const Expr& input, const Expr& target) {
  return detail::apply("soft_margin_loss_backward", {grad_output, input, target});
}

/// Of `binary_cross_entropy`.
inline Expr binary_cross_entropy_backward(const Expr& grad_output, const Expr& input, const Expr& target, const Expr& weight = std::nullopt) {
  return detail::apply("binary_cross_entropy_backward", {grad_output, input, target, weight});
}

// clang-format on
}  // namespace lanewise
