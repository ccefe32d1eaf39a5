"""`x[mask]`, as a selection whose ops are deferred on all of `x`, and `x[mask] = selection`.

Each returns NotImplemented for a case that is left to NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import LazyArray, Session
from lanewise._fuse import functions

#: If a mask takes a smaller share, gathering its few elements beats computing with them all.
_LEAST_SHARE = 1 / 16


def _is_mask_of(x: Any, mask: Any) -> bool:
    is_mask = functions.is_array(mask) and mask.dtype == bool and mask.shape == x.shape
    return is_mask and Session.defers(x.size) and type(x) is LazyArray


def _with_values(function: Any, mask: Any) -> Any:
    """`function` must keep no reference to the real array, nor write to it."""
    return function(_core.computed(mask, "a mask's count is needed"))


def select(x: Any, mask: Any) -> Any:
    if not _is_mask_of(x, mask):
        return NotImplemented
    count = _with_values(np.count_nonzero, mask)
    if count < _LEAST_SHARE * x.size:
        return NotImplemented
    # Both may change before the elements are gathered. The copy of `x` is fused away.
    return _core.select(functions.copy(x), _with_values(np.ndarray.copy, mask), count)


def store_selection(x: Any, mask: Any, value: Any) -> Any:
    if (selection := _core.selection_of(value)) is None or not _is_mask_of(x, mask):
        return NotImplemented
    whole, selected = selection
    if not _with_values(lambda given: np.array_equal(given, selected), mask):
        return NotImplemented
    return functions.copyto(x, whole, "safe", mask)
