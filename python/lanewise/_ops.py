"""Written by tools/generate_ops.py from the op table."""

# fmt: off
# ruff: noqa: E501, RUF022

from typing import Any

from lanewise._source import pointwise
from lanewise._tracing import apply, variant

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "addcdiv",
    "addcmul",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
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
    "clamp",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "div",
    "divmod",
    "elu",
    "eq",
    "erf",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frexp",
    "gcd",
    "ge",
    "gelu",
    "gelu_and_mul",
    "gt",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "heaviside",
    "hypot",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "lcm",
    "ldexp",
    "le",
    "leaky_relu",
    "lerp",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logsigmoid",
    "lt",
    "maximum",
    "minimum",
    "mish",
    "modf",
    "mul",
    "nan_to_num",
    "ne",
    "neg",
    "nextafter",
    "positive",
    "pow",
    "rad2deg",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "rint",
    "round",
    "rsqrt",
    "rsub",
    "selu",
    "sigmoid",
    "sign",
    "signbit",
    "silu",
    "silu_and_mul",
    "sin",
    "sinc",
    "sinh",
    "softplus",
    "softshrink",
    "softsign",
    "spacing",
    "sqrt",
    "square",
    "sub",
    "tan",
    "tanh",
    "tanhshrink",
    "threshold",
    "trunc",
    "where",
    "xlog1py",
    "xlogy",
]


@pointwise
def add(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`input + alpha * other`. For bools, their logical or."""
    return apply("add", input, other, alpha)


@pointwise
def sub(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`input - alpha * other`."""
    return apply("sub", input, other, alpha)


@pointwise
def rsub(input: Any, other: Any, *, alpha: Any = None) -> Any:
    """`other - alpha * input`."""
    return apply("rsub", input, other, alpha)


@pointwise
def mul(input: Any, other: Any) -> Any:
    """The product. For bools, their logical and."""
    return apply("mul", input, other)


@pointwise
def neg(input: Any) -> Any:
    """The negative."""
    return apply("neg", input)


@pointwise
def positive(input: Any) -> Any:
    """`input` itself."""
    return apply("positive", input)


@pointwise
def abs(input: Any) -> Any:
    """The magnitude."""
    return apply("abs", input)


@pointwise
def fabs(input: Any) -> Any:
    """The magnitude, as a float."""
    return apply("fabs", input)


@pointwise
def sign(input: Any) -> Any:
    """-1, 0 or 1. For NaN, NaN in an array and 0 in a tensor."""
    return apply("sign", input)


@pointwise
def copysign(input: Any, other: Any) -> Any:
    """The magnitude of `input` with the sign of `other`."""
    return apply("copysign", input, other)


@pointwise
def heaviside(input: Any, values: Any) -> Any:
    """0 below zero, 1 above, and `values` at it."""
    return apply("heaviside", input, values)


@pointwise
def fma(input: Any, other: Any, addend: Any) -> Any:
    """`input * other + addend`, with the product not rounded."""
    return apply("fma", input, other, addend)


@pointwise
def addcmul(input: Any, tensor1: Any, tensor2: Any, *, value: Any = 1) -> Any:
    """`input + value * tensor1 * tensor2`."""
    return apply("addcmul", input, tensor1, tensor2, value)


@pointwise
def addcdiv(input: Any, tensor1: Any, tensor2: Any, *, value: Any = 1) -> Any:
    """`input + value * tensor1 / tensor2`."""
    return apply("addcdiv", input, tensor1, tensor2, value)


@pointwise
def lerp(input: Any, end: Any, weight: Any) -> Any:
    """`input + weight * (end - input)`."""
    return apply("lerp", input, end, weight)


@pointwise
def square(input: Any) -> Any:
    """`input * input`."""
    return apply("square", input)


@pointwise
def pow(input: Any, exponent: Any) -> Any:
    """`input` to the power `exponent`."""
    return apply("pow", input, exponent)


@pointwise
def float_power(input: Any, exponent: Any) -> Any:
    """`pow` in float64."""
    return apply("float_power", input, exponent)


@pointwise
def deg2rad(input: Any) -> Any:
    """Degrees as radians."""
    return apply("deg2rad", input)


@pointwise
def rad2deg(input: Any) -> Any:
    """Radians as degrees."""
    return apply("rad2deg", input)


@pointwise
def div(input: Any, other: Any, *, rounding_mode: Any = None) -> Any:
    """True division. With `rounding_mode="trunc"`: the quotient, rounded toward zero. With `rounding_mode="floor"`: as `floor_divide`."""
    return apply(variant("div", "rounding_mode", rounding_mode, ("trunc", "floor",)), input, other)


@pointwise
def floor_divide(input: Any, other: Any) -> Any:
    """Python's `//`."""
    return apply("floor_divide", input, other)


@pointwise
def remainder(input: Any, other: Any) -> Any:
    """Python's `%`, which has the sign of `other`."""
    return apply("remainder", input, other)


@pointwise
def divmod(input: Any, other: Any) -> Any:
    """Two results: `input // other` and `input % other`."""
    return apply("divmod.quotient", input, other), apply("divmod.remainder", input, other)


@pointwise
def fmod(input: Any, other: Any) -> Any:
    """C's remainder, which has the sign of `input`."""
    return apply("fmod", input, other)


@pointwise
def reciprocal(input: Any) -> Any:
    """`1 / input`. For an array of integers, its whole part."""
    return apply("reciprocal", input)


@pointwise
def gcd(input: Any, other: Any) -> Any:
    """The greatest common divisor."""
    return apply("gcd", input, other)


@pointwise
def lcm(input: Any, other: Any) -> Any:
    """The least common multiple."""
    return apply("lcm", input, other)


@pointwise
def eq(input: Any, other: Any) -> Any:
    """Whether `input == other`."""
    return apply("eq", input, other)


@pointwise
def ne(input: Any, other: Any) -> Any:
    """Whether `input != other`."""
    return apply("ne", input, other)


@pointwise
def lt(input: Any, other: Any) -> Any:
    """Whether `input < other`."""
    return apply("lt", input, other)


@pointwise
def le(input: Any, other: Any) -> Any:
    """Whether `input <= other`."""
    return apply("le", input, other)


@pointwise
def gt(input: Any, other: Any) -> Any:
    """Whether `input > other`."""
    return apply("gt", input, other)


@pointwise
def ge(input: Any, other: Any) -> Any:
    """Whether `input >= other`."""
    return apply("ge", input, other)


@pointwise
def isclose(input: Any, other: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    """Whether they differ by at most `atol + rtol * abs(other)`."""
    return apply("isclose", input, other, rtol, atol, equal_nan)


@pointwise
def isnan(input: Any) -> Any:
    """Whether it is NaN."""
    return apply("isnan", input)


@pointwise
def isfinite(input: Any) -> Any:
    """Whether it is neither infinite nor NaN."""
    return apply("isfinite", input)


@pointwise
def isinf(input: Any) -> Any:
    """Whether it is infinite."""
    return apply("isinf", input)


@pointwise
def isposinf(input: Any) -> Any:
    """Whether it is positive infinity."""
    return apply("isposinf", input)


@pointwise
def isneginf(input: Any) -> Any:
    """Whether it is negative infinity."""
    return apply("isneginf", input)


@pointwise
def signbit(input: Any) -> Any:
    """Whether it is negative, or a zero with that sign."""
    return apply("signbit", input)


@pointwise
def where(condition: Any, input: Any, other: Any) -> Any:
    """`input` where `condition` is nonzero, else `other`."""
    return apply("where", condition, input, other)


@pointwise
def minimum(input: Any, other: Any) -> Any:
    """The lesser, or NaN if either is. Of two zeros, `other`."""
    return apply("minimum", input, other)


@pointwise
def maximum(input: Any, other: Any) -> Any:
    """The greater, or NaN if either is. Of two zeros, `other`."""
    return apply("maximum", input, other)


@pointwise
def fmin(input: Any, other: Any) -> Any:
    """As `minimum`, but it passes over a NaN."""
    return apply("fmin", input, other)


@pointwise
def fmax(input: Any, other: Any) -> Any:
    """As `maximum`, but it passes over a NaN."""
    return apply("fmax", input, other)


@pointwise
def clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    """`input` raised to `min`, then lowered to `max`. NaN if any of them is."""
    return apply("clamp", input, min, max)


@pointwise
def nan_to_num(input: Any, nan: Any = 0, posinf: Any = None, neginf: Any = None) -> Any:
    """`input`, with these for NaN and the infinities. By default those become the dtype's extremes."""
    return apply("nan_to_num", input, nan, posinf, neginf)


@pointwise
def logical_and(input: Any, other: Any) -> Any:
    """Whether both are nonzero."""
    return apply("logical_and", input, other)


@pointwise
def logical_or(input: Any, other: Any) -> Any:
    """Whether either is nonzero."""
    return apply("logical_or", input, other)


@pointwise
def logical_xor(input: Any, other: Any) -> Any:
    """Whether just one is nonzero."""
    return apply("logical_xor", input, other)


@pointwise
def logical_not(input: Any) -> Any:
    """Whether it is zero."""
    return apply("logical_not", input)


@pointwise
def bitwise_and(input: Any, other: Any) -> Any:
    """The bits set in both."""
    return apply("bitwise_and", input, other)


@pointwise
def bitwise_or(input: Any, other: Any) -> Any:
    """The bits set in either."""
    return apply("bitwise_or", input, other)


@pointwise
def bitwise_xor(input: Any, other: Any) -> Any:
    """The bits set in just one."""
    return apply("bitwise_xor", input, other)


@pointwise
def bitwise_not(input: Any) -> Any:
    """Each bit inverted. For a bool, its logical not."""
    return apply("bitwise_not", input)


@pointwise
def bitwise_left_shift(input: Any, other: Any) -> Any:
    """`input << other`. An amount that is negative or past the width gives 0."""
    return apply("bitwise_left_shift", input, other)


@pointwise
def bitwise_right_shift(input: Any, other: Any) -> Any:
    """`input >> other`. An amount that is negative or past the width gives 0 or -1."""
    return apply("bitwise_right_shift", input, other)


@pointwise
def bitwise_count(input: Any) -> Any:
    """How many bits of the magnitude are set, as uint8."""
    return apply("bitwise_count", input)


@pointwise
def floor(input: Any) -> Any:
    """Rounded down."""
    return apply("floor", input)


@pointwise
def ceil(input: Any) -> Any:
    """Rounded up."""
    return apply("ceil", input)


@pointwise
def trunc(input: Any) -> Any:
    """Rounded toward zero."""
    return apply("trunc", input)


@pointwise
def round(input: Any, decimals: Any = None) -> Any:
    """Rounded to the nearest, with ties to even, at so many decimals."""
    return apply("round", input, decimals)


@pointwise
def rint(input: Any) -> Any:
    """As `round`, but always a float."""
    return apply("rint", input)


@pointwise
def frac(input: Any) -> Any:
    """`input - trunc(input)`."""
    return apply("frac", input)


@pointwise
def modf(input: Any) -> Any:
    """Two results: the fraction and the whole part, each with the sign of `input`."""
    return apply("modf.fraction", input), apply("modf.whole", input)


@pointwise
def frexp(input: Any) -> Any:
    """Two results: a mantissa of size 1/2 to 1 and its power of two, as int32."""
    return apply("frexp.mantissa", input), apply("frexp.exponent", input)


@pointwise
def ldexp(input: Any, other: Any) -> Any:
    """`input * 2 ** other`."""
    return apply("ldexp", input, other)


@pointwise
def nextafter(input: Any, other: Any) -> Any:
    """The next value of the dtype, toward `other`."""
    return apply("nextafter", input, other)


@pointwise
def spacing(input: Any) -> Any:
    """The step to the next value away from zero."""
    return apply("spacing", input)


@pointwise
def sqrt(input: Any) -> Any:
    """The square root."""
    return apply("sqrt", input)


@pointwise
def rsqrt(input: Any) -> Any:
    """`1 / sqrt(input)`."""
    return apply("rsqrt", input)


@pointwise
def cbrt(input: Any) -> Any:
    """The cube root."""
    return apply("cbrt", input)


@pointwise
def hypot(input: Any, other: Any) -> Any:
    """The root of the sum of their squares, with no overflow on the way."""
    return apply("hypot", input, other)


@pointwise
def exp(input: Any) -> Any:
    """e to the power `input`."""
    return apply("exp", input)


@pointwise
def exp2(input: Any) -> Any:
    """2 to the power `input`."""
    return apply("exp2", input)


@pointwise
def expm1(input: Any) -> Any:
    """`exp(input) - 1`."""
    return apply("expm1", input)


@pointwise
def log(input: Any) -> Any:
    """The natural logarithm."""
    return apply("log", input)


@pointwise
def log2(input: Any) -> Any:
    """The logarithm to base 2."""
    return apply("log2", input)


@pointwise
def log10(input: Any) -> Any:
    """The logarithm to base 10."""
    return apply("log10", input)


@pointwise
def log1p(input: Any) -> Any:
    """`log(1 + input)`."""
    return apply("log1p", input)


@pointwise
def logaddexp(input: Any, other: Any) -> Any:
    """`log(exp(input) + exp(other))`."""
    return apply("logaddexp", input, other)


@pointwise
def logaddexp2(input: Any, other: Any) -> Any:
    """`log2(exp2(input) + exp2(other))`."""
    return apply("logaddexp2", input, other)


@pointwise
def xlogy(input: Any, other: Any) -> Any:
    """`input * log(other)`, and 0 where `input` is."""
    return apply("xlogy", input, other)


@pointwise
def xlog1py(input: Any, other: Any) -> Any:
    """`input * log1p(other)`, and 0 where `input` is."""
    return apply("xlog1py", input, other)


@pointwise
def sigmoid(input: Any) -> Any:
    """`1 / (1 + exp(-input))`."""
    return apply("sigmoid", input)


@pointwise
def logit(input: Any, eps: Any = None) -> Any:
    """The inverse of `sigmoid`, of `input` clamped to `eps` from 0 and 1."""
    return apply("logit", input, eps)


@pointwise
def sin(input: Any) -> Any:
    """The sine."""
    return apply("sin", input)


@pointwise
def cos(input: Any) -> Any:
    """The cosine."""
    return apply("cos", input)


@pointwise
def tan(input: Any) -> Any:
    """The tangent."""
    return apply("tan", input)


@pointwise
def sinc(input: Any) -> Any:
    """`sin(pi * input) / (pi * input)`, and 1 at 0."""
    return apply("sinc", input)


@pointwise
def asin(input: Any) -> Any:
    """The inverse sine."""
    return apply("asin", input)


@pointwise
def acos(input: Any) -> Any:
    """The inverse cosine."""
    return apply("acos", input)


@pointwise
def atan(input: Any) -> Any:
    """The inverse tangent."""
    return apply("atan", input)


@pointwise
def atan2(input: Any, other: Any) -> Any:
    """The angle of the point (`other`, `input`)."""
    return apply("atan2", input, other)


@pointwise
def sinh(input: Any) -> Any:
    """The hyperbolic sine."""
    return apply("sinh", input)


@pointwise
def cosh(input: Any) -> Any:
    """The hyperbolic cosine."""
    return apply("cosh", input)


@pointwise
def tanh(input: Any) -> Any:
    """The hyperbolic tangent."""
    return apply("tanh", input)


@pointwise
def asinh(input: Any) -> Any:
    """The inverse of `sinh`."""
    return apply("asinh", input)


@pointwise
def acosh(input: Any) -> Any:
    """The inverse of `cosh`."""
    return apply("acosh", input)


@pointwise
def atanh(input: Any) -> Any:
    """The inverse of `tanh`."""
    return apply("atanh", input)


@pointwise
def erf(input: Any) -> Any:
    """The error function."""
    return apply("erf", input)


@pointwise
def relu(input: Any) -> Any:
    """`input`, or 0 where it is negative."""
    return apply("relu", input)


@pointwise
def relu6(input: Any) -> Any:
    """`input`, clamped to between 0 and 6."""
    return apply("relu6", input)


@pointwise
def leaky_relu(input: Any, negative_slope: Any = 0.01) -> Any:
    """`input`, times the slope where it is negative."""
    return apply("leaky_relu", input, negative_slope)


@pointwise
def threshold(input: Any, threshold: Any, value: Any) -> Any:
    """`input` above the threshold, else `value`."""
    return apply("threshold", input, threshold, value)


@pointwise
def hardtanh(input: Any, min_val: Any = -1, max_val: Any = 1) -> Any:
    """`input`, clamped."""
    return apply("hardtanh", input, min_val, max_val)


@pointwise
def hardsigmoid(input: Any) -> Any:
    """`relu6(input + 3) / 6`."""
    return apply("hardsigmoid", input)


@pointwise
def hardswish(input: Any) -> Any:
    """`input * hardsigmoid(input)`."""
    return apply("hardswish", input)


@pointwise
def hardshrink(input: Any, lambd: Any = 0.5) -> Any:
    """`input`, or 0 within `lambd` of 0."""
    return apply("hardshrink", input, lambd)


@pointwise
def softshrink(input: Any, lambd: Any = 0.5) -> Any:
    """`input`, moved toward 0 by up to `lambd`."""
    return apply("softshrink", input, lambd)


@pointwise
def tanhshrink(input: Any) -> Any:
    """`input - tanh(input)`."""
    return apply("tanhshrink", input)


@pointwise
def softsign(input: Any) -> Any:
    """`input / (1 + abs(input))`."""
    return apply("softsign", input)


@pointwise
def softplus(input: Any, beta: Any = 1, threshold: Any = 20) -> Any:
    """`log1p(exp(beta * input)) / beta`, or `input` where `beta * input` is past the threshold."""
    return apply("softplus", input, beta, threshold)


@pointwise
def logsigmoid(input: Any) -> Any:
    """`log(sigmoid(input))`."""
    return apply("logsigmoid", input)


@pointwise
def elu(input: Any, alpha: Any = 1) -> Any:
    """`input`, or `alpha * expm1(input)` where it is negative."""
    return apply("elu", input, alpha)


@pointwise
def celu(input: Any, alpha: Any = 1) -> Any:
    """As `elu`, with `expm1(input / alpha)`."""
    return apply("celu", input, alpha)


@pointwise
def selu(input: Any) -> Any:
    """`elu`, with the self-normalising scale and `alpha`."""
    return apply("selu", input)


@pointwise
def gelu(input: Any, *, approximate: Any = None) -> Any:
    """`input` times the normal distribution function of it. With `approximate="tanh"`: its approximation by `tanh`."""
    return apply(variant("gelu", "approximate", approximate, ("tanh",)), input)


@pointwise
def silu(input: Any) -> Any:
    """`input * sigmoid(input)`."""
    return apply("silu", input)


@pointwise
def mish(input: Any) -> Any:
    """`input * tanh(softplus(input))`."""
    return apply("mish", input)


@pointwise
def silu_and_mul(input: Any, other: Any) -> Any:
    """`silu(input) * other`."""
    return apply("silu_and_mul", input, other)


@pointwise
def gelu_and_mul(input: Any, other: Any, *, approximate: Any = None) -> Any:
    """`gelu(input) * other`. With `approximate="tanh"`: the same, with the approximation by `tanh`."""
    return apply(variant("gelu_and_mul", "approximate", approximate, ("tanh",)), input, other)
