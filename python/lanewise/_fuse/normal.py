"""`scipy.stats.norm` as a fused function sees it."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from lanewise._core import Use, hand_over
from lanewise._fuse import functions
from lanewise._fuse.handing import is_large
from lanewise._trace import normal


class Normal:
    """To code that only takes its attributes."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._distribution, name)
        return functools.partial(_call, value) if normal.name_of(value) else value


def _call(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    made = functions.attempt(_deferred, (method, args, kwargs), {})
    if made is NotImplemented:
        return hand_over(f"norm.{method.__name__}", Use.READ, method, args, kwargs)
    return made


def _deferred(method: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    operands = normal.operands_of(method.__name__, normal.frozen_parameters(method), args, kwargs)
    are_real = all(
        (functions.is_array(x) or functions.is_number(x)) and np.result_type(x).char in "ilfd"
        for x in operands
    )
    if not are_real or not any(map(is_large, operands)):
        return NotImplemented
    made = normal.apply(method.__name__, *operands)
    return made if functions.is_row_major(made) else made.copy()
