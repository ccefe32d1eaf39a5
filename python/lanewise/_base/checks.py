"""Checks of users' arguments. `what` names the argument in an error."""

from __future__ import annotations

import numbers
from typing import Any, TypeVar

T = TypeVar("T")


def instance(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        expected = kind.__name__ if kind.__module__ == "builtins" else f"lanewise.{kind.__name__}"
        raise TypeError(f"{what} is of type {type(value).__name__}; expected a {expected}")
    return value


def seconds(value: object, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{what} is of type {type(value).__name__}; expected a number of seconds")
    if not float(value) >= 0:
        raise ValueError(f"{what} is {value}; expected 0 seconds or more")
    return float(value)


def count(value: object, what: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{what} is of type {type(value).__name__}; expected an integer")
    if not 0 <= int(value) < 2**63:
        raise ValueError(f"{what} is {value}, which is out of range")
    return int(value)


def outs_of(out: object) -> tuple[Any, ...]:
    """The argument `out`, which is one output or a tuple of them."""
    return out if isinstance(out, tuple) else (out,)


def one_out_each(out: object, results: int, formula: str) -> tuple[Any, ...]:
    """For each of a formula's results: its output, or None if it gets a new one."""
    outs = (None,) * results if out is None else outs_of(out)
    if len(outs) != results:
        raise TypeError(
            f"{formula}: 'out' has {len(outs)} outputs, but the formula returns {results}"
        )
    return outs
