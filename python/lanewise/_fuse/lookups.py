"""NumPy's lookups in a table, where no index can be out of bounds, so that they can be deferred.

Each returns NotImplemented for a case that is left to NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise._core import Session
from lanewise._formula.decorator import pointwise
from lanewise._fuse.functions import is_array, is_number, is_row_major
from lanewise._fuse.handing import Function
from lanewise._trace.lookups import has_every_index


@pointwise
def lookup(table: Any, indices: Any, mode: str) -> Any:
    return np.take(table, indices, mode=mode)  # type: ignore[call-overload]


@pointwise
def search(table: Any, values: Any, side: str) -> Any:
    return np.searchsorted(table, values, side)  # type: ignore[call-overload]


@pointwise
def find_bin(x: Any, bins: Any, right: bool) -> Any:
    return np.digitize(x, bins, right)


@pointwise
def interpolate(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    return np.interp(x, xp, fp, left, right)


def _can_defer(x: Any, *tables: Any) -> bool:
    """NumPy's result is row-major, and a kernel's has the order of `x`."""
    are_tables = all(is_array(table) and table.ndim == 1 and table.size for table in tables)
    return are_tables and is_array(x) and x.ndim > 0 and Session.defers(x.size) and is_row_major(x)


def _as_table(given: Any) -> Any:
    return np.array(given) if type(given) in (list, tuple) else given


def take(a: Any, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Any:
    if not _can_defer(indices, a) or axis not in (None, 0) or indices.dtype.kind not in "iu":
        return NotImplemented
    is_safe = mode in ("clip", "wrap") or has_every_index(a, indices.dtype.name)
    return lookup(a, indices, mode) if is_safe and indices.dtype != np.uint64 else NotImplemented


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    a = _as_table(a)
    return search(a, v, side) if _can_defer(v, a) else NotImplemented


def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    bins = _as_table(bins)
    return find_bin(x, bins, bool(right)) if _can_defer(x, bins) else NotImplemented


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    xp, fp = _as_table(xp), _as_table(fp)
    are_ends = all(end is None or (is_number(end) and np.isrealobj(end)) for end in (left, right))
    return (
        interpolate(x, xp, fp, left, right)
        if are_ends and _can_defer(x, xp, fp)
        else NotImplemented
    )


METHODS: dict[str, Function] = {"searchsorted": searchsorted, "take": take}
FUNCTIONS: dict[Function, Function] = {
    np.digitize: digitize,
    np.interp: interp,
    np.searchsorted: searchsorted,
    np.take: take,
}
