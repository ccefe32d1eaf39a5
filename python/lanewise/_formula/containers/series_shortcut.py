"""The usual call on Series, which the extension makes before it tries anything else.

pandas' constructor alone takes 15 times as long as a kernel on 1,000 elements, so this reads and
makes Series through pandas' private names. It is used only if a trial shows that they work.
"""

from __future__ import annotations

import contextlib
import warnings
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lanewise import _core
from lanewise._trace.bare import bare
from lanewise._trace.traced import Traced

_Series, _Flags, _MultiIndex, _RangeIndex = pd.Series, pd.Flags, pd.MultiIndex, pd.RangeIndex
_new = object.__new__


def common_name(series: Sequence[pd.Series]) -> Hashable:
    return series[0].name if len({x.name for x in series}) == 1 else None


def _like(manager: Any, name: Hashable, values: Any) -> pd.Series:
    """A Series of these values, with the index of the one whose block manager is given."""
    block = manager.blocks[0]
    made = _new(_Series)
    state = made.__dict__
    state["_mgr"] = type(manager)(type(block)(values, block._mgr_locs, 1), manager.axes[0])
    state["_attrs"] = {}
    state["_flags"] = flags = _new(_Flags)
    flags._allows_duplicate_labels, flags._obj = True, weakref.ref(made)
    state["_name"] = name
    return made


def _call(traced: Traced, *operands: Any) -> Any:
    """NotImplemented unless the operands are numbers, and Series and arrays that are all alike."""
    values = []
    first = index = name = None
    has_arrays = False
    for operand in operands:
        kind = type(operand)
        if kind is _Series:
            state = operand.__dict__
            manager = state["_mgr"]
            if state["_attrs"] or not state["_flags"]._allows_duplicate_labels:
                return NotImplemented
            own = manager.axes[0]
            if index is None:
                first, index, name = manager, own, state["_name"]
            else:
                # The views of an index share its `_id`, and each can be renamed.
                is_same = own._name is index._name and (
                    type(index) is _RangeIndex and own._range == index._range
                    if type(own) is _RangeIndex
                    else own._id is index._id and type(own) is not _MultiIndex
                )
                if not is_same and not own.identical(index):
                    return NotImplemented
                if state["_name"] is not name and state["_name"] not in {name}:
                    name = None
            operand = manager.blocks[0].values
        elif kind is np.ndarray:
            has_arrays = True
        elif kind is not float and kind is not int:
            return NotImplemented
        values.append(operand)
    if has_arrays and len({x.shape for x in values if type(x) is np.ndarray}) > 1:
        return NotImplemented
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
        for index in pd.RangeIndex(2), pd.Index([5, 7], name="key"):
            a, b = pd.Series([1.0, 2.0], index, name="x"), pd.Series([3, 0], index.view(), name="x")
            made, expected = _call(traced, a, b), a > b
            pd.testing.assert_series_equal(made, expected)
        pairs = (made, expected), (made.flags, expected.flags)
        return all(vars(ours).keys() == vars(theirs).keys() for ours, theirs in pairs)
    return False


def install() -> None:
    if works():
        _core.set_shortcut(pd.Series, _call)
