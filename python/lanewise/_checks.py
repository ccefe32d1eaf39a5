"""Checks of the arguments of streams, graphs and contexts."""

from __future__ import annotations

import numbers
from typing import TypeVar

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
