"""Written by tools/generate_ops.py from the op table."""

from typing import Any

from lanewise._source import pointwise
from lanewise._tracing import apply

__all__ = [
    "abs",
    "add",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "clamp",
    "div",
    "eq",
    "erf",
    "exp",
    "fma",
    "ge",
    "gt",
    "le",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "lt",
    "maximum",
    "minimum",
    "mul",
    "ne",
    "neg",
    "sigmoid",
    "sqrt",
    "sub",
    "tanh",
    "where",
]


@pointwise
def add(input: Any, other: Any) -> Any:
    """The sum. For bools, their logical or."""
    return apply("add", input, other)


@pointwise
def sub(input: Any, other: Any) -> Any:
    """The difference."""
    return apply("sub", input, other)


@pointwise
def mul(input: Any, other: Any) -> Any:
    """The product. For bools, their logical and."""
    return apply("mul", input, other)


@pointwise
def div(input: Any, other: Any) -> Any:
    """True division."""
    return apply("div", input, other)


@pointwise
def neg(input: Any) -> Any:
    """The negative."""
    return apply("neg", input)


@pointwise
def abs(input: Any) -> Any:
    """The magnitude."""
    return apply("abs", input)


@pointwise
def fma(input: Any, other: Any, addend: Any) -> Any:
    """`input * other + addend`, with the product not rounded."""
    return apply("fma", input, other, addend)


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
def clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    """`input` raised to `min`, then lowered to `max`. NaN if any of them is."""
    return apply("clamp", input, min, max)


@pointwise
def sqrt(input: Any) -> Any:
    """The square root."""
    return apply("sqrt", input)


@pointwise
def exp(input: Any) -> Any:
    """e to the power `input`."""
    return apply("exp", input)


@pointwise
def log(input: Any) -> Any:
    """The natural logarithm."""
    return apply("log", input)


@pointwise
def tanh(input: Any) -> Any:
    """The hyperbolic tangent."""
    return apply("tanh", input)


@pointwise
def erf(input: Any) -> Any:
    """The error function."""
    return apply("erf", input)


@pointwise
def sigmoid(input: Any) -> Any:
    """`1 / (1 + exp(-input))`."""
    return apply("sigmoid", input)
