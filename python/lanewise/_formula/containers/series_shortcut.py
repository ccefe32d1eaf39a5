"""The usual call on Series, which the extension makes before it tries anything else.

pandas' constructor alone takes 15 times as long as a kernel on 1,000 elements, so this reads and
makes Series through pandas' private names. It is used only if a trial shows that they work.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lanewise import _core
from lanewise._trace.bare import bare
from lanewise._trace.traced import Traced

_access = _core.SeriesAccess(pd)
_open, _like = _access.open, _access.like
#: One of each kind that is compared in a way of its own.
_INDEXES: tuple[Callable[[], Any], ...] = (
    lambda: pd.RangeIndex(2),
    lambda: pd.Index([5, 7], name="key"),
    lambda: pd.date_range("2020", periods=2),
    lambda: pd.timedelta_range("1s", periods=2),
    lambda: pd.MultiIndex.from_arrays([[1, 2], [3, 4]]),
)


def common_name(series: Sequence[pd.Series]) -> Hashable:
    return series[0].name if len({x.name for x in series}) == 1 else None


def _call(traced: Traced, *operands: Any) -> Any:
    """NotImplemented unless the operands are numbers, and Series and arrays that are all alike."""
    if (opened := _open(operands)) is None:
        return NotImplemented
    values, first, name = opened
    if traced.bare is None:
        traced.bare = bare(traced.trace)  # type: ignore[arg-type]
    try:
        results = traced.bare(*values)
    except TypeError:  # Such as for one of pandas' own dtypes, which an op has other ways to take.
        return NotImplemented
    if traced.names is None and type(results) is not tuple:
        return _like(first, name, results)
    return _each_like(first, name, results, traced, operands)


def _each_like(first: Any, name: Hashable, results: Any, traced: Traced, operands: Any) -> Any:
    if traced.names is None:
        return tuple([_like(first, name, x) for x in results])
    is_tuple = type(results) is tuple
    made = [
        x if namers is None else _like(first, common_name([operands[i] for i in namers]), x)
        for x, namers in zip(results if is_tuple else [results], traced.names, strict=True)
    ]
    return tuple(made) if is_tuple else made[0]


def works() -> bool:
    traced = Traced(None, 2, (), (), bare=np.greater)  # type: ignore[arg-type]
    with contextlib.suppress(Exception), warnings.catch_warnings(action="error"):
        for make in _INDEXES:
            a = pd.Series([1.0, 2.0], make(), name="x")
            for index in a.index.view(), make():
                b = pd.Series([3, 0], index, name="x")
                made, expected = _call(traced, a, b), a > b
                pd.testing.assert_series_equal(made, expected)
        pairs = (made, expected), (made.flags, expected.flags), (made._mgr, expected._mgr)
        return all(vars(ours).keys() == vars(theirs).keys() for ours, theirs in pairs)
    return False


def install() -> None:
    if works():
        _core.set_shortcut(pd.Series, _call)
