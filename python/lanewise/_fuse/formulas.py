"""The formulas that stand for NumPy's ufuncs and casts."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._trace import library

#: The ops behind the results of a ufunc that has several.
_PARTS = {
    "divmod": ("divmod.quotient", "divmod.remainder"),
    "frexp": ("frexp.mantissa", "frexp.exponent"),
    "modf": ("modf.fraction", "modf.whole"),
}
#: Lanewise's ops of these names also take dtypes that NumPy refuses or treats differently.
LENIENT = (np.conjugate, np.gcd, np.lcm, np.ldexp, np.logaddexp, np.sign)
#: On real numbers, these give NumPy's very bits.
_EXACT = frozenset(
    """absolute add bitwise_and bitwise_count bitwise_or bitwise_xor ceil clip conjugate copysign
    divide divmod equal fabs fix floor floor_divide fmax fmin fmod frexp gcd greater greater_equal
    heaviside invert isfinite isinf isnan isneginf isposinf lcm ldexp left_shift less less_equal
    logical_and logical_not logical_or logical_xor maximum minimum modf multiply nan_to_num negative
    nextafter not_equal positive reciprocal remainder right_shift rint sign signbit spacing sqrt
    square subtract trunc where""".split()  # noqa: SIM905
)
#: The names of the other formulas that have been made.
inexact: set[str] = set()


@functools.cache
def of_op(name: str, inputs: int) -> _core.Trace:
    """By NumPy's or SciPy's name for it, which `explain` then shows."""
    builder = _core.Builder(name, [f"x{i + 1}" for i in range(inputs)])
    inexact.update({name} - _EXACT)
    parts = _PARTS.get(name) or (library.own_name(name) or name,)
    return builder.finish([builder.apply(op, range(inputs)) for op in parts], len(parts) > 1)


@functools.cache
def of_cast(dtype: np.dtype[Any]) -> _core.Trace:
    builder = _core.Builder("copy", ["x"])
    return builder.finish([builder.cast(0, dtype.name)], False)


def table() -> dict[Any, _core.Trace]:
    """For each ufunc whose op takes just what it does, and for each dtype."""
    ufuncs = {x for x in vars(np).values() if isinstance(x, np.ufunc)} - {*LENIENT}
    known = {x: of_op(x.__name__, x.nin) for x in ufuncs if library.own_name(x.__name__)}
    return known | {np.dtype(code): of_cast(np.dtype(code)) for code in "?bhilBHILefdFD"}
