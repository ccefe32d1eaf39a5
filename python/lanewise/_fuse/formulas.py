"""The formulas that stand for NumPy's ufuncs and casts."""

from __future__ import annotations

import functools
import typing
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
#: The names of the other formulas that have been made, and of the reductions with short paths.
inexact = {"mean", "prod", "std", "sum", "var"}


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


@functools.cache
def of_cast_to_integer(source: np.dtype[Any], target: np.dtype[Any]) -> _core.Trace | None:
    """None unless a kernel can give what NumPy does here, also for a float that no integer holds.

    C leaves that to the processor, which converts to int32 or int64. x86 gives the least integer,
    and Arm the nearest, or 0 for NaN, as a kernel does. NumPy is asked which it is.
    """
    wide: Any = np.dtype(np.int32 if np.can_cast(target, np.int32) else np.int64)
    least, most = np.iinfo(wide).min, np.iinfo(wide).max
    steps = [sign * (2.0**k + 2.5 * side) for k in range(66) for sign in (1, -1) for side in (0, 1)]
    with np.errstate(all="ignore"):
        floats = np.array([np.nan, np.inf, -np.inf, 0.5, -0.5, *steps]).astype(source)
        # Long runs, strided ones and single elements have loops of their own.
        seen = [floats.astype(target), np.repeat(floats, 2)[::2].astype(target)]
        seen.append(np.concatenate([x.astype(target) for x in floats[:, None]]))
    values = floats.tolist()
    nearest = [int(min(max(x, least), most)) if x == x else 0 for x in values]
    if all((x == np.array(nearest).astype(target)).all() for x in seen):
        return of_cast(target)
    on_x86 = [int(x) if abs(x) < -least else least for x in values]
    if not all((x == np.array(on_x86).astype(target)).all() for x in seen):
        return None
    builder = _core.Builder("copy", ["x"])
    x = builder.cast(0, np.promote_types(source, np.float32).name)
    bound, failed = (typing.cast(int, builder.constant(c)) for c in (-float(least), least))
    fits = builder.apply("lt", [builder.apply("abs", [x]), bound])
    chosen = builder.apply("where", [fits, builder.cast(x, wide.name), failed])
    return builder.finish([builder.cast(chosen, target.name)], False)


def is_exact(name: str) -> bool:
    return name in _EXACT or name in ("copy", "take")


def _of_take() -> _core.Trace:
    """For indices that are known to be within the table."""
    builder = _core.Builder("take", ["table", "indices"])
    return builder.finish([builder.lookup(0, [1], "last")], False)


def table() -> dict[Any, _core.Trace]:
    """For each ufunc whose op takes just what it does, each dtype, and the short paths."""
    ufuncs = {x for x in vars(np).values() if isinstance(x, np.ufunc)} - {*LENIENT}
    known: dict[Any, _core.Trace] = {
        x: of_op(x.__name__, x.nin) for x in ufuncs if library.own_name(x.__name__)
    }
    known |= {"clip": of_op("clip", 3), "take": _of_take(), "where": of_op("where", 3)}
    return known | {np.dtype(code): of_cast(np.dtype(code)) for code in "?bhilBHILefdFD"}
