"""Written by tools/generate_ops.py from the op table."""

# fmt: off
# ruff: noqa: E501, RUF022

from typing import Any

from lanewise._trace.recording import apply, variant

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "addcdiv",
    "addcmul",
    "airy_ai",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bessel_j0",
    "bessel_j1",
    "bessel_y0",
    "bessel_y1",
    "beta",
    "binary_cross_entropy",
    "binary_cross_entropy_backward",
    "binary_cross_entropy_with_logits",
    "bitwise_and",
    "bitwise_count",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "celu",
    "chebyshev_polynomial_t",
    "chebyshev_polynomial_u",
    "chebyshev_polynomial_v",
    "chebyshev_polynomial_w",
    "clamp",
    "complex",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "digamma",
    "div",
    "divmod",
    "elu",
    "elu_backward",
    "entr",
    "eq",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "fake_quantize_per_tensor_affine",
    "fill",
    "float_power",
    "floor",
    "floor_divide",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frexp",
    "gamma",
    "gaussian_nll_loss",
    "gcd",
    "ge",
    "gelu",
    "gelu_and_mul",
    "gelu_and_mul_backward",
    "gelu_backward",
    "glu",
    "glu_backward",
    "gt",
    "hardshrink",
    "hardshrink_backward",
    "hardsigmoid",
    "hardsigmoid_backward",
    "hardswish",
    "hardswish_backward",
    "hardtanh",
    "hardtanh_backward",
    "heaviside",
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    "hinge_embedding_loss",
    "huber_loss",
    "huber_loss_backward",
    "hypot",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "igamma",
    "igammac",
    "imag",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "kl_div",
    "l1_loss",
    "laguerre_polynomial_l",
    "lcm",
    "ldexp",
    "le",
    "leaky_relu",
    "leaky_relu_backward",
    "legendre_polynomial_p",
    "lerp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_ndtr",
    "log_sigmoid_backward",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_backward",
    "logsigmoid",
    "lt",
    "margin_ranking_loss",
    "masked_fill",
    "maximum",
    "minimum",
    "mish",
    "mish_backward",
    "modf",
    "modified_bessel_k0",
    "modified_bessel_k1",
    "mse_loss",
    "mse_loss_backward",
    "mul",
    "multigammaln",
    "nan_to_num",
    "native_dropout_backward",
    "ndtr",
    "ndtri",
    "ne",
    "neg",
    "nextafter",
    "poisson_nll_loss",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "prelu",
    "prelu_backward",
    "rad2deg",
    "real",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "rint",
    "round",
    "rrelu",
    "rsqrt",
    "rsub",
    "scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1",
    "selu",
    "shifted_chebyshev_polynomial_t",
    "shifted_chebyshev_polynomial_u",
    "shifted_chebyshev_polynomial_v",
    "shifted_chebyshev_polynomial_w",
    "sigmoid",
    "sigmoid_backward",
    "sign",
    "signbit",
    "silu",
    "silu_and_mul",
    "silu_and_mul_backward",
    "silu_and_mul_with_clamp",
    "silu_and_mul_with_clamp_backward",
    "silu_backward",
    "sin",
    "sinc",
    "sinh",
    "smooth_l1_loss",
    "smooth_l1_loss_backward",
    "soft_margin_loss",
    "soft_margin_loss_backward",
    "softplus",
    "softplus_backward",
    "softshrink",
    "softshrink_backward",
    "softsign",
    "spacing",
    "spherical_bessel_j0",
    "sqrt",
    "square",
    "sub",
    "tan",
    "tanh",
    "tanh_backward",
    "tanhshrink",
    "threshold",
    "threshold_backward",
    "trunc",
    "where",
    "xlog1py",
    "xlogy",
    "zeta",
]


def add(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`input + alpha * other`. For bools, their logical or."""
    return apply("add", input, other, alpha)


def sub(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`input - alpha * other`."""
    return apply("sub", input, other, alpha)


def rsub(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`other - alpha * input`."""
    return apply("rsub", input, other, alpha)


def mul(input: Any, other: Any) -> Any:
    """The product. For bools, their logical and."""
    return apply("mul", input, other)


def neg(input: Any) -> Any:
    """The negative."""
    return apply("neg", input)


def positive(input: Any) -> Any:
    """`input` itself."""
    return apply("positive", input)


def abs(input: Any) -> Any:
    """The magnitude."""
    return apply("abs", input)


def fabs(input: Any) -> Any:
    """The magnitude, as a float."""
    return apply("fabs", input)


def sign(input: Any) -> Any:
    """`input / abs(input)`, or 0. For a real NaN, NaN in an array and 0 in a tensor."""
    return apply("sign", input)


def copysign(input: Any, other: Any) -> Any:
    """The magnitude of `input` with the sign of `other`."""
    return apply("copysign", input, other)


def heaviside(input: Any, values: Any) -> Any:
    """0 below zero, 1 above, and `values` at it."""
    return apply("heaviside", input, values)


def fma(input: Any, other: Any, addend: Any) -> Any:
    """`input * other + addend`, with a real product not rounded."""
    return apply("fma", input, other, addend)


def addcmul(input: Any, tensor1: Any, tensor2: Any, *, value: Any = 1) -> Any:
    """`input + value * tensor1 * tensor2`."""
    return apply("addcmul", input, tensor1, tensor2, value)


def addcdiv(input: Any, tensor1: Any, tensor2: Any, *, value: Any = 1) -> Any:
    """`input + value * tensor1 / tensor2`."""
    return apply("addcdiv", input, tensor1, tensor2, value)


def lerp(input: Any, end: Any, weight: Any) -> Any:
    """`input + weight * (end - input)`."""
    return apply("lerp", input, end, weight)


def square(input: Any) -> Any:
    """`input * input`."""
    return apply("square", input)


def pow(input: Any, exponent: Any) -> Any:
    """`input` to the power `exponent`."""
    return apply("pow", input, exponent)


def float_power(input: Any, exponent: Any) -> Any:
    """`pow` in float64 or complex128."""
    return apply("float_power", input, exponent)


def deg2rad(input: Any) -> Any:
    """Degrees as radians."""
    return apply("deg2rad", input)


def rad2deg(input: Any) -> Any:
    """Radians as degrees."""
    return apply("rad2deg", input)


def div(input: Any, other: Any, *, rounding_mode: Any = None) -> Any:
    """True division. With `rounding_mode="trunc"`: the quotient, rounded toward zero. With `rounding_mode="floor"`: as `floor_divide`."""
    return apply(variant("div", "rounding_mode", rounding_mode, ("trunc", "floor",)), input, other)


def floor_divide(input: Any, other: Any) -> Any:
    """Python's `//`."""
    return apply("floor_divide", input, other)


def remainder(input: Any, other: Any) -> Any:
    """Python's `%`, which has the sign of `other`."""
    return apply("remainder", input, other)


def divmod(input: Any, other: Any) -> Any:
    """Two results: `input // other` and `input % other`."""
    return apply("divmod.quotient", input, other), apply("divmod.remainder", input, other)


def fmod(input: Any, other: Any) -> Any:
    """C's remainder, which has the sign of `input`."""
    return apply("fmod", input, other)


def reciprocal(input: Any) -> Any:
    """`1 / input`. For an array of integers, its whole part."""
    return apply("reciprocal", input)


def gcd(input: Any, other: Any) -> Any:
    """The greatest common divisor."""
    return apply("gcd", input, other)


def lcm(input: Any, other: Any) -> Any:
    """The least common multiple."""
    return apply("lcm", input, other)


def eq(input: Any, other: Any) -> Any:
    """Whether `input == other`."""
    return apply("eq", input, other)


def ne(input: Any, other: Any) -> Any:
    """Whether `input != other`."""
    return apply("ne", input, other)


def lt(input: Any, other: Any) -> Any:
    """Whether `input < other`."""
    return apply("lt", input, other)


def le(input: Any, other: Any) -> Any:
    """Whether `input <= other`."""
    return apply("le", input, other)


def gt(input: Any, other: Any) -> Any:
    """Whether `input > other`."""
    return apply("gt", input, other)


def ge(input: Any, other: Any) -> Any:
    """Whether `input >= other`."""
    return apply("ge", input, other)


def isclose(input: Any, other: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    """Whether they differ by at most `atol + rtol * abs(other)`."""
    return apply("isclose", input, other, rtol, atol, equal_nan)


def isnan(input: Any) -> Any:
    """Whether it is NaN."""
    return apply("isnan", input)


def isfinite(input: Any) -> Any:
    """Whether it is neither infinite nor NaN."""
    return apply("isfinite", input)


def isinf(input: Any) -> Any:
    """Whether it is infinite."""
    return apply("isinf", input)


def isposinf(input: Any) -> Any:
    """Whether it is positive infinity."""
    return apply("isposinf", input)


def isneginf(input: Any) -> Any:
    """Whether it is negative infinity."""
    return apply("isneginf", input)


def signbit(input: Any) -> Any:
    """Whether it is negative, or a zero with that sign."""
    return apply("signbit", input)


def where(condition: Any, input: Any, other: Any) -> Any:
    """`input` where `condition` is nonzero, else `other`."""
    return apply("where", condition, input, other)


def masked_fill(input: Any, mask: Any, value: Any) -> Any:
    """`input`, with `value` where `mask` is nonzero."""
    return apply("masked_fill", input, mask, value)


def fill(input: Any, value: Any) -> Any:
    """`value`, in the dtype of `input`."""
    return apply("fill", input, value)


def minimum(input: Any, other: Any) -> Any:
    """The lesser, or NaN if either is. Of two zeros, `other`."""
    return apply("minimum", input, other)


def maximum(input: Any, other: Any) -> Any:
    """The greater, or NaN if either is. Of two zeros, `other`."""
    return apply("maximum", input, other)


def fmin(input: Any, other: Any) -> Any:
    """As `minimum`, but it passes over a NaN."""
    return apply("fmin", input, other)


def fmax(input: Any, other: Any) -> Any:
    """As `maximum`, but it passes over a NaN."""
    return apply("fmax", input, other)


def clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    """`input` raised to `min`, then lowered to `max`. NaN if any of them is."""
    return apply("clamp", input, min, max)


def nan_to_num(input: Any, nan: Any = 0, posinf: Any = None, neginf: Any = None) -> Any:
    """`input`, with these for NaN and the infinities. By default those become the dtype's extremes."""
    return apply("nan_to_num", input, nan, posinf, neginf)


def logical_and(input: Any, other: Any) -> Any:
    """Whether both are nonzero."""
    return apply("logical_and", input, other)


def logical_or(input: Any, other: Any) -> Any:
    """Whether either is nonzero."""
    return apply("logical_or", input, other)


def logical_xor(input: Any, other: Any) -> Any:
    """Whether just one is nonzero."""
    return apply("logical_xor", input, other)


def logical_not(input: Any) -> Any:
    """Whether it is zero."""
    return apply("logical_not", input)


def bitwise_and(input: Any, other: Any) -> Any:
    """The bits set in both."""
    return apply("bitwise_and", input, other)


def bitwise_or(input: Any, other: Any) -> Any:
    """The bits set in either."""
    return apply("bitwise_or", input, other)


def bitwise_xor(input: Any, other: Any) -> Any:
    """The bits set in just one."""
    return apply("bitwise_xor", input, other)


def bitwise_not(input: Any) -> Any:
    """Each bit inverted. For a bool, its logical not."""
    return apply("bitwise_not", input)


def bitwise_left_shift(input: Any, other: Any) -> Any:
    """`input << other`. An amount that is negative or past the width gives 0."""
    return apply("bitwise_left_shift", input, other)


def bitwise_right_shift(input: Any, other: Any) -> Any:
    """`input >> other`. An amount that is negative or past the width gives 0 or -1."""
    return apply("bitwise_right_shift", input, other)


def bitwise_count(input: Any) -> Any:
    """How many bits of the magnitude are set, as uint8."""
    return apply("bitwise_count", input)


def floor(input: Any) -> Any:
    """Rounded down."""
    return apply("floor", input)


def ceil(input: Any) -> Any:
    """Rounded up."""
    return apply("ceil", input)


def trunc(input: Any) -> Any:
    """Rounded toward zero."""
    return apply("trunc", input)


def round(input: Any, decimals: Any = None) -> Any:
    """Rounded to the nearest, with ties to even, at so many decimals."""
    return apply("round", input, decimals)


def rint(input: Any) -> Any:
    """As `round`, but never an integer."""
    return apply("rint", input)


def frac(input: Any) -> Any:
    """`input - trunc(input)`."""
    return apply("frac", input)


def modf(input: Any) -> Any:
    """Two results: the fraction and the whole part, each with the sign of `input`."""
    return apply("modf.fraction", input), apply("modf.whole", input)


def frexp(input: Any) -> Any:
    """Two results: a mantissa of size 1/2 to 1 and its power of two, as int32."""
    return apply("frexp.mantissa", input), apply("frexp.exponent", input)


def ldexp(input: Any, other: Any) -> Any:
    """`input * 2 ** other`."""
    return apply("ldexp", input, other)


def nextafter(input: Any, other: Any) -> Any:
    """The next value of the dtype, toward `other`."""
    return apply("nextafter", input, other)


def spacing(input: Any) -> Any:
    """The step to the next value away from zero."""
    return apply("spacing", input)


def fake_quantize_per_tensor_affine(input: Any, scale: Any, zero_point: Any, quant_min: Any, quant_max: Any) -> Any:
    """The nearest of the quantised levels. Its gradients are the learnable form's, straight through the rounding."""
    return apply("fake_quantize_per_tensor_affine", input, scale, zero_point, quant_min, quant_max)


def sqrt(input: Any) -> Any:
    """The square root."""
    return apply("sqrt", input)


def rsqrt(input: Any) -> Any:
    """`1 / sqrt(input)`."""
    return apply("rsqrt", input)


def cbrt(input: Any) -> Any:
    """The cube root."""
    return apply("cbrt", input)


def hypot(input: Any, other: Any) -> Any:
    """The root of the sum of their squares, with no overflow on the way."""
    return apply("hypot", input, other)


def exp(input: Any) -> Any:
    """e to the power `input`."""
    return apply("exp", input)


def exp2(input: Any) -> Any:
    """2 to the power `input`."""
    return apply("exp2", input)


def expm1(input: Any) -> Any:
    """`exp(input) - 1`."""
    return apply("expm1", input)


def log(input: Any) -> Any:
    """The natural logarithm."""
    return apply("log", input)


def log2(input: Any) -> Any:
    """The logarithm to base 2."""
    return apply("log2", input)


def log10(input: Any) -> Any:
    """The logarithm to base 10."""
    return apply("log10", input)


def log1p(input: Any) -> Any:
    """`log(1 + input)`."""
    return apply("log1p", input)


def logaddexp(input: Any, other: Any) -> Any:
    """`log(exp(input) + exp(other))`."""
    return apply("logaddexp", input, other)


def logaddexp2(input: Any, other: Any) -> Any:
    """`log2(exp2(input) + exp2(other))`."""
    return apply("logaddexp2", input, other)


def xlogy(input: Any, other: Any) -> Any:
    """`input * log(other)`, and 0 where `input` is."""
    return apply("xlogy", input, other)


def xlog1py(input: Any, other: Any) -> Any:
    """`input * log1p(other)`, and 0 where `input` is."""
    return apply("xlog1py", input, other)


def entr(input: Any) -> Any:
    """`-xlogy(input, input)`, and minus infinity below 0."""
    return apply("entr", input)


def sigmoid(input: Any) -> Any:
    """`1 / (1 + exp(-input))`."""
    return apply("sigmoid", input)


def logit(input: Any, eps: Any = None) -> Any:
    """The inverse of `sigmoid`, of `input` clamped to `eps` from 0 and 1."""
    return apply("logit", input, eps)


def sin(input: Any) -> Any:
    """The sine."""
    return apply("sin", input)


def cos(input: Any) -> Any:
    """The cosine."""
    return apply("cos", input)


def tan(input: Any) -> Any:
    """The tangent."""
    return apply("tan", input)


def sinc(input: Any) -> Any:
    """`sin(pi * input) / (pi * input)`, and 1 at 0."""
    return apply("sinc", input)


def asin(input: Any) -> Any:
    """The inverse sine."""
    return apply("asin", input)


def acos(input: Any) -> Any:
    """The inverse cosine."""
    return apply("acos", input)


def atan(input: Any) -> Any:
    """The inverse tangent."""
    return apply("atan", input)


def atan2(input: Any, other: Any) -> Any:
    """The angle of the point (`other`, `input`)."""
    return apply("atan2", input, other)


def sinh(input: Any) -> Any:
    """The hyperbolic sine."""
    return apply("sinh", input)


def cosh(input: Any) -> Any:
    """The hyperbolic cosine."""
    return apply("cosh", input)


def tanh(input: Any) -> Any:
    """The hyperbolic tangent."""
    return apply("tanh", input)


def asinh(input: Any) -> Any:
    """The inverse of `sinh`."""
    return apply("asinh", input)


def acosh(input: Any) -> Any:
    """The inverse of `cosh`."""
    return apply("acosh", input)


def atanh(input: Any) -> Any:
    """The inverse of `tanh`."""
    return apply("atanh", input)


def erf(input: Any) -> Any:
    """The error function."""
    return apply("erf", input)


def real(input: Any) -> Any:
    """The real part."""
    return apply("real", input)


def imag(input: Any) -> Any:
    """The imaginary part, which is 0 for a real number."""
    return apply("imag", input)


def conj(input: Any) -> Any:
    """The conjugate."""
    return apply("conj", input)


def angle(input: Any) -> Any:
    """The angle from the positive real axis."""
    return apply("angle", input)


def isreal(input: Any) -> Any:
    """Whether the imaginary part is 0."""
    return apply("isreal", input)


def complex(real: Any, imag: Any) -> Any:
    """The number with these parts."""
    return apply("complex", real, imag)


def polar(abs: Any, angle: Any) -> Any:
    """The number with this magnitude and angle."""
    return apply("polar", abs, angle)


def erfc(input: Any) -> Any:
    """`1 - erf(input)`."""
    return apply("erfc", input)


def erfcx(input: Any) -> Any:
    """`exp(input ** 2) * erfc(input)`."""
    return apply("erfcx", input)


def erfinv(input: Any) -> Any:
    """The inverse of `erf`."""
    return apply("erfinv", input)


def erfcinv(input: Any) -> Any:
    """The inverse of `erfc`."""
    return apply("erfcinv", input)


def ndtr(input: Any) -> Any:
    """The standard normal distribution function."""
    return apply("ndtr", input)


def log_ndtr(input: Any) -> Any:
    """`log(ndtr(input))`."""
    return apply("log_ndtr", input)


def ndtri(input: Any) -> Any:
    """The inverse of `ndtr`."""
    return apply("ndtri", input)


def gamma(input: Any) -> Any:
    """The gamma function, which is NaN at a negative integer."""
    return apply("gamma", input)


def beta(input: Any, other: Any) -> Any:
    """`gamma(input) * gamma(other) / gamma(input + other)`, with no overflow on the way."""
    return apply("beta", input, other)


def lgamma(input: Any) -> Any:
    """The logarithm of the gamma function's magnitude."""
    return apply("lgamma", input)


def digamma(input: Any) -> Any:
    """The derivative of `lgamma`."""
    return apply("digamma", input)


def polygamma(n: Any, input: Any) -> Any:
    """The `n`th derivative of `digamma`."""
    return apply("polygamma", n, input)


def multigammaln(input: Any, p: Any) -> Any:
    """The logarithm of the gamma function of dimension `p`, for `input > (p - 1) / 2`."""
    return apply("multigammaln", input, p)


def igamma(input: Any, other: Any) -> Any:
    """The regularised lower incomplete gamma function, of shape `input`."""
    return apply("igamma", input, other)


def igammac(input: Any, other: Any) -> Any:
    """`1 - igamma(input, other)`."""
    return apply("igammac", input, other)


def zeta(input: Any, other: Any) -> Any:
    """Hurwitz's zeta function: the sum of `(other + k) ** -input`."""
    return apply("zeta", input, other)


def bessel_j0(input: Any) -> Any:
    """Bessel's function of the first kind, of order 0."""
    return apply("bessel_j0", input)


def bessel_j1(input: Any) -> Any:
    """The same, of order 1."""
    return apply("bessel_j1", input)


def bessel_y0(input: Any) -> Any:
    """Bessel's function of the second kind, of order 0."""
    return apply("bessel_y0", input)


def bessel_y1(input: Any) -> Any:
    """The same, of order 1."""
    return apply("bessel_y1", input)


def i0(input: Any) -> Any:
    """The modified Bessel function of the first kind, of order 0."""
    return apply("i0", input)


def i1(input: Any) -> Any:
    """The same, of order 1."""
    return apply("i1", input)


def i0e(input: Any) -> Any:
    """`exp(-abs(input)) * i0(input)`."""
    return apply("i0e", input)


def i1e(input: Any) -> Any:
    """`exp(-abs(input)) * i1(input)`."""
    return apply("i1e", input)


def modified_bessel_k0(input: Any) -> Any:
    """The modified Bessel function of the second kind, of order 0."""
    return apply("modified_bessel_k0", input)


def modified_bessel_k1(input: Any) -> Any:
    """The same, of order 1."""
    return apply("modified_bessel_k1", input)


def scaled_modified_bessel_k0(input: Any) -> Any:
    """`exp(input) * modified_bessel_k0(input)`."""
    return apply("scaled_modified_bessel_k0", input)


def scaled_modified_bessel_k1(input: Any) -> Any:
    """`exp(input) * modified_bessel_k1(input)`."""
    return apply("scaled_modified_bessel_k1", input)


def spherical_bessel_j0(input: Any) -> Any:
    """`sin(input) / input`, and 1 at 0."""
    return apply("spherical_bessel_j0", input)


def airy_ai(input: Any) -> Any:
    """Airy's function Ai."""
    return apply("airy_ai", input)


def chebyshev_polynomial_t(input: Any, n: Any) -> Any:
    """Chebyshev's polynomial of the first kind, of degree `n`."""
    return apply("chebyshev_polynomial_t", input, n)


def chebyshev_polynomial_u(input: Any, n: Any) -> Any:
    """That of the second kind."""
    return apply("chebyshev_polynomial_u", input, n)


def chebyshev_polynomial_v(input: Any, n: Any) -> Any:
    """That of the third kind."""
    return apply("chebyshev_polynomial_v", input, n)


def chebyshev_polynomial_w(input: Any, n: Any) -> Any:
    """That of the fourth kind."""
    return apply("chebyshev_polynomial_w", input, n)


def shifted_chebyshev_polynomial_t(input: Any, n: Any) -> Any:
    """That of the first kind, at `2 * input - 1`."""
    return apply("shifted_chebyshev_polynomial_t", input, n)


def shifted_chebyshev_polynomial_u(input: Any, n: Any) -> Any:
    """That of the second kind, at `2 * input - 1`."""
    return apply("shifted_chebyshev_polynomial_u", input, n)


def shifted_chebyshev_polynomial_v(input: Any, n: Any) -> Any:
    """That of the third kind, at `2 * input - 1`."""
    return apply("shifted_chebyshev_polynomial_v", input, n)


def shifted_chebyshev_polynomial_w(input: Any, n: Any) -> Any:
    """That of the fourth kind, at `2 * input - 1`."""
    return apply("shifted_chebyshev_polynomial_w", input, n)


def hermite_polynomial_h(input: Any, n: Any) -> Any:
    """Hermite's polynomial of degree `n`, as physicists define it."""
    return apply("hermite_polynomial_h", input, n)


def hermite_polynomial_he(input: Any, n: Any) -> Any:
    """The same, as probabilists define it."""
    return apply("hermite_polynomial_he", input, n)


def laguerre_polynomial_l(input: Any, n: Any) -> Any:
    """Laguerre's polynomial of degree `n`."""
    return apply("laguerre_polynomial_l", input, n)


def legendre_polynomial_p(input: Any, n: Any) -> Any:
    """Legendre's polynomial of degree `n`."""
    return apply("legendre_polynomial_p", input, n)


def relu(input: Any) -> Any:
    """`input`, or 0 where it is negative."""
    return apply("relu", input)


def relu6(input: Any) -> Any:
    """`input`, clamped to between 0 and 6."""
    return apply("relu6", input)


def leaky_relu(input: Any, negative_slope: Any = 0.01) -> Any:
    """`input`, times the slope where it is negative."""
    return apply("leaky_relu", input, negative_slope)


def prelu(input: Any, weight: Any) -> Any:
    """As `leaky_relu`, with a slope that is an operand. It broadcasts as any other does."""
    return apply("prelu", input, weight)


def rrelu(input: Any, lower: Any = 0.125, upper: Any = 0.3333333333333333) -> Any:
    """`leaky_relu` with the mean slope, as outside training. With given noise it is `prelu`."""
    return apply("rrelu", input, lower, upper)


def threshold(input: Any, threshold: Any, value: Any) -> Any:
    """`input` above the threshold, else `value`."""
    return apply("threshold", input, threshold, value)


def hardtanh(input: Any, min_val: Any = -1, max_val: Any = 1) -> Any:
    """`input`, clamped."""
    return apply("hardtanh", input, min_val, max_val)


def hardsigmoid(input: Any) -> Any:
    """`relu6(input + 3) / 6`."""
    return apply("hardsigmoid", input)


def hardswish(input: Any) -> Any:
    """`input * hardsigmoid(input)`."""
    return apply("hardswish", input)


def hardshrink(input: Any, lambd: Any = 0.5) -> Any:
    """`input`, or 0 within `lambd` of 0."""
    return apply("hardshrink", input, lambd)


def softshrink(input: Any, lambd: Any = 0.5) -> Any:
    """`input`, moved toward 0 by up to `lambd`."""
    return apply("softshrink", input, lambd)


def tanhshrink(input: Any) -> Any:
    """`input - tanh(input)`."""
    return apply("tanhshrink", input)


def softsign(input: Any) -> Any:
    """`input / (1 + abs(input))`."""
    return apply("softsign", input)


def softplus(input: Any, beta: Any = 1, threshold: Any = 20) -> Any:
    """`log1p(exp(beta * input)) / beta`, or `input` where `beta * input` is past the threshold."""
    return apply("softplus", input, beta, threshold)


def logsigmoid(input: Any) -> Any:
    """`log(sigmoid(input))`."""
    return apply("logsigmoid", input)


def elu(input: Any, alpha: Any = 1) -> Any:
    """`input`, or `alpha * expm1(input)` where it is negative."""
    return apply("elu", input, alpha)


def celu(input: Any, alpha: Any = 1) -> Any:
    """As `elu`, with `expm1(input / alpha)`."""
    return apply("celu", input, alpha)


def selu(input: Any) -> Any:
    """`elu`, with the self-normalising scale and `alpha`."""
    return apply("selu", input)


def gelu(input: Any, *, approximate: Any = None) -> Any:
    """`input * ndtr(input)`. With `approximate="tanh"`: its approximation by `tanh`."""
    return apply(variant("gelu", "approximate", approximate, ("tanh",)), input)


def silu(input: Any) -> Any:
    """`input * sigmoid(input)`."""
    return apply("silu", input)


def mish(input: Any) -> Any:
    """`input * tanh(softplus(input))`."""
    return apply("mish", input)


def glu(input: Any, gate: Any) -> Any:
    """`input * sigmoid(gate)`. They are the two halves of what PyTorch's takes."""
    return apply("glu", input, gate)


def silu_and_mul(input: Any, other: Any) -> Any:
    """`silu(input) * other`."""
    return apply("silu_and_mul", input, other)


def silu_and_mul_with_clamp(input: Any, other: Any, limit: Any) -> Any:
    """The same, with `input` at most `limit`, and `other` within it of 0."""
    return apply("silu_and_mul_with_clamp", input, other, limit)


def gelu_and_mul(input: Any, other: Any, *, approximate: Any = None) -> Any:
    """`gelu(input) * other`. With `approximate="tanh"`: the same, with the approximation by `tanh`."""
    return apply(variant("gelu_and_mul", "approximate", approximate, ("tanh",)), input, other)


def l1_loss(input: Any, target: Any) -> Any:
    """`abs(input - target)`."""
    return apply("l1_loss", input, target)


def mse_loss(input: Any, target: Any) -> Any:
    """`(input - target) ** 2`."""
    return apply("mse_loss", input, target)


def smooth_l1_loss(input: Any, target: Any, beta: Any = 1) -> Any:
    """Like `l1_loss`, but a parabola within `beta` of the target."""
    return apply("smooth_l1_loss", input, target, beta)


def huber_loss(input: Any, target: Any, delta: Any = 1) -> Any:
    """`delta` times that, with `delta` for `beta`."""
    return apply("huber_loss", input, target, delta)


def soft_margin_loss(input: Any, target: Any) -> Any:
    """`log1p(exp(-input * target))`."""
    return apply("soft_margin_loss", input, target)


def binary_cross_entropy(input: Any, target: Any, weight: Any = None) -> Any:
    """The cross entropy, with each logarithm at least -100. NaN if `input` is no probability."""
    return apply("binary_cross_entropy", input, target, weight)


def binary_cross_entropy_with_logits(input: Any, target: Any, weight: Any = None, pos_weight: Any = None) -> Any:
    """The cross entropy of `sigmoid(input)`."""
    return apply("binary_cross_entropy_with_logits", input, target, weight, pos_weight)


def kl_div(input: Any, target: Any, log_target: Any = False) -> Any:
    """`target * (log(target) - input)`."""
    return apply("kl_div", input, target, log_target)


def poisson_nll_loss(input: Any, target: Any, log_input: Any = True, full: Any = False, eps: Any = 1e-08) -> Any:
    """Minus the log likelihood of a Poisson count."""
    return apply("poisson_nll_loss", input, target, log_input, full, eps)


def gaussian_nll_loss(input: Any, target: Any, var: Any, full: Any = False, eps: Any = 1e-06) -> Any:
    """Minus the log likelihood of a normal sample, with a variance of at least `eps`."""
    return apply("gaussian_nll_loss", input, target, var, full, eps)


def hinge_embedding_loss(input: Any, target: Any, margin: Any = 1) -> Any:
    """`input` for a target of 1, and `relu(margin - input)` for one of -1."""
    return apply("hinge_embedding_loss", input, target, margin)


def margin_ranking_loss(input1: Any, input2: Any, target: Any, margin: Any = 0) -> Any:
    """`relu(margin - target * (input1 - input2))`."""
    return apply("margin_ranking_loss", input1, input2, target, margin)


def sigmoid_backward(grad_output: Any, output: Any) -> Any:
    """Of `sigmoid`, from its result."""
    return apply("sigmoid_backward", grad_output, output)


def tanh_backward(grad_output: Any, output: Any) -> Any:
    """Of `tanh`, from its result."""
    return apply("tanh_backward", grad_output, output)


def logit_backward(grad_output: Any, input: Any, eps: Any = None) -> Any:
    """Of `logit`."""
    return apply("logit_backward", grad_output, input, eps)


def threshold_backward(grad_output: Any, input: Any, threshold: Any) -> Any:
    """Of `threshold`, and with 0, of `relu`."""
    return apply("threshold_backward", grad_output, input, threshold)


def leaky_relu_backward(grad_output: Any, input: Any, negative_slope: Any = 0.01) -> Any:
    """Of `leaky_relu` and `rrelu`."""
    return apply("leaky_relu_backward", grad_output, input, negative_slope)


def prelu_backward(grad_output: Any, input: Any, weight: Any) -> Any:
    """Two results: the gradient of `prelu`'s input and that of its weight."""
    return apply("prelu_backward.input", grad_output, input, weight), apply("prelu_backward.weight", grad_output, input, weight)


def hardtanh_backward(grad_output: Any, input: Any, min_val: Any = -1, max_val: Any = 1) -> Any:
    """Of `hardtanh` and `relu6`."""
    return apply("hardtanh_backward", grad_output, input, min_val, max_val)


def hardsigmoid_backward(grad_output: Any, input: Any) -> Any:
    """Of `hardsigmoid`."""
    return apply("hardsigmoid_backward", grad_output, input)


def hardswish_backward(grad_output: Any, input: Any) -> Any:
    """Of `hardswish`."""
    return apply("hardswish_backward", grad_output, input)


def hardshrink_backward(grad_output: Any, input: Any, lambd: Any = 0.5) -> Any:
    """Of `hardshrink`."""
    return apply("hardshrink_backward", grad_output, input, lambd)


def softshrink_backward(grad_output: Any, input: Any, lambd: Any = 0.5) -> Any:
    """Of `softshrink`."""
    return apply("softshrink_backward", grad_output, input, lambd)


def softplus_backward(grad_output: Any, input: Any, beta: Any = 1, threshold: Any = 20) -> Any:
    """Of `softplus`."""
    return apply("softplus_backward", grad_output, input, beta, threshold)


def log_sigmoid_backward(grad_output: Any, input: Any) -> Any:
    """Of `logsigmoid`."""
    return apply("log_sigmoid_backward", grad_output, input)


def elu_backward(grad_output: Any, alpha: Any, scale: Any, input_scale: Any, is_result: Any, self_or_result: Any) -> Any:
    """Of `elu`, `celu` and `selu`, from the input or the result."""
    return apply("elu_backward", grad_output, alpha, scale, input_scale, is_result, self_or_result)


def gelu_backward(grad_output: Any, input: Any, *, approximate: Any = None) -> Any:
    """Of `gelu`. With `approximate="tanh"`: of its approximation."""
    return apply(variant("gelu_backward", "approximate", approximate, ("tanh",)), grad_output, input)


def silu_backward(grad_output: Any, input: Any) -> Any:
    """Of `silu`."""
    return apply("silu_backward", grad_output, input)


def mish_backward(grad_output: Any, input: Any) -> Any:
    """Of `mish`."""
    return apply("mish_backward", grad_output, input)


def native_dropout_backward(grad_output: Any, mask: Any, scale: Any) -> Any:
    """Of dropout, from its mask."""
    return apply("native_dropout_backward", grad_output, mask, scale)


def glu_backward(grad_output: Any, input: Any, gate: Any) -> Any:
    """Two results: the gradient of `glu`'s input and that of its gate."""
    return apply("glu_backward.input", grad_output, input, gate), apply("glu_backward.gate", grad_output, input, gate)


def silu_and_mul_backward(grad_output: Any, input: Any, other: Any) -> Any:
    """Two results: the gradient of `input` and that of `other`."""
    return apply("silu_and_mul_backward.input", grad_output, input, other), apply("silu_and_mul_backward.other", grad_output, input, other)


def silu_and_mul_with_clamp_backward(grad_output: Any, input: Any, other: Any, limit: Any) -> Any:
    """Two results: the gradient of `input` and that of `other`."""
    return apply("silu_and_mul_with_clamp_backward.input", grad_output, input, other, limit), apply("silu_and_mul_with_clamp_backward.other", grad_output, input, other, limit)


def gelu_and_mul_backward(grad_output: Any, input: Any, other: Any, *, approximate: Any = None) -> Any:
    """Two results: the gradient of `input` and that of `other`. With `approximate="tanh"`: those of the approximation."""
    return apply(variant("gelu_and_mul_backward.input", "approximate", approximate, ("tanh",)), grad_output, input, other), apply(variant("gelu_and_mul_backward.other", "approximate", approximate, ("tanh",)), grad_output, input, other)


def mse_loss_backward(grad_output: Any, input: Any, target: Any) -> Any:
    """Of `mse_loss`."""
    return apply("mse_loss_backward", grad_output, input, target)


def smooth_l1_loss_backward(grad_output: Any, input: Any, target: Any, beta: Any = 1) -> Any:
    """Of `smooth_l1_loss`."""
    return apply("smooth_l1_loss_backward", grad_output, input, target, beta)


def huber_loss_backward(grad_output: Any, input: Any, target: Any, delta: Any = 1) -> Any:
    """Of `huber_loss`."""
    return apply("huber_loss_backward", grad_output, input, target, delta)


def soft_margin_loss_backward(grad_output: Any, input: Any, target: Any) -> Any:
    """Of `soft_margin_loss`."""
    return apply("soft_margin_loss_backward", grad_output, input, target)


def binary_cross_entropy_backward(grad_output: Any, input: Any, target: Any, weight: Any = None) -> Any:
    """Of `binary_cross_entropy`."""
    return apply("binary_cross_entropy_backward", grad_output, input, target, weight)
