"""NumPy's lookups in a table. Where a kernel may not fail, no index may be out of bounds.

Each returns NotImplemented for a case that is left to NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise._formula.decorator import pointwise
from lanewise._fuse import indexing
from lanewise._fuse.functions import copy, deferral, is_array, is_number, is_row_major, ravel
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
    are_tables = all(is_array(table) and table.ndim == 1 and table.size for table in tables)
    return are_tables and is_array(x) and x.ndim > 0 and deferral.get().defers(x.size)


def _as_table(given: Any) -> Any:
    return np.array(given) if type(given) in (list, tuple) else given


def _row_major(x: Any) -> Any:
    """NumPy's result is row-major, and a kernel's has the order of its indices."""
    return x if is_row_major(x) else copy(x, "C")


def _are_indices(x: Any) -> bool:
    return is_array(x) and x.dtype.kind in "iu" and x.dtype != np.uint64


def take(a: Any, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Any:
    may_fail = deferral.get().may_fail
    if not _are_indices(indices) or not (may_fail or _can_defer(indices, a)):
        return NotImplemented
    a, axis = (ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    if a.ndim > 1:
        if mode != "raise":
            size, wide = a.shape[axis], indices.astype(np.int64)
            indices = {"wrap": wide % size, "clip": np.clip(wide, 0, size - 1)}.get(mode)
        arrays = [*[None] * axis, indices]
        return _row_major(indexing.by_arrays(a, arrays, axis, np.broadcast_to))
    is_safe = may_fail or mode in ("clip", "wrap") or has_every_index(a, indices.dtype.name)
    return _row_major(lookup(a, indices, mode)) if is_safe else NotImplemented


def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if not deferral.get().may_fail or not _are_indices(indices) or indices.ndim != arr.ndim:
        return NotImplemented
    axis = normalize_axis_index(axis, arr.ndim)
    lines = np.ix_(*map(np.arange, arr.shape))
    return arr[(*lines[:axis], indices, *lines[axis + 1 :])]


def get_item(a: Any, index: Any) -> Any:
    """`a[index]`, for a table of one dimension. Its result has the order of the indices."""
    is_plain = is_array(index) and is_row_major(index)
    return take(a, index) if is_plain and a.ndim == 1 else NotImplemented


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    a = _as_table(a)
    return _row_major(search(a, v, side)) if _can_defer(v, a) else NotImplemented


def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    bins = _as_table(bins)
    return _row_major(find_bin(x, bins, bool(right))) if _can_defer(x, bins) else NotImplemented


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    xp, fp = _as_table(xp), _as_table(fp)
    are_ends = all(end is None or (is_number(end) and np.isrealobj(end)) for end in (left, right))
    if not are_ends or not _can_defer(x, xp, fp):
        return NotImplemented
    return _row_major(interpolate(x, xp, fp, left, right))


METHODS: dict[str, Function] = {"searchsorted": searchsorted, "take": take}
FUNCTIONS: dict[Function, Function] = {
    np.digitize: digitize,
    np.interp: interp,
    np.searchsorted: searchsorted,
    np.take: take,
    np.take_along_axis: take_along_axis,
}
