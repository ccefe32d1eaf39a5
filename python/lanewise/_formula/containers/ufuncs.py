"""Masked arrays and pandas' own dtypes have rules for each ufunc, such as `1 ** NA == 1`.

So on those, an op of Lanewise's that NumPy has as a ufunc is that ufunc.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._base import libraries
from lanewise._trace import frameworks, library, series


@functools.cache
def _by_op() -> dict[str | None, np.ufunc]:
    return {library.own_name(x.__name__): x for x in vars(np).values() if isinstance(x, np.ufunc)}


def _has_own_rules(value: Any) -> bool:
    if series.is_frame(value):
        return not all(isinstance(x, np.dtype) for x in value.dtypes)
    if libraries.is_instance(value, "pandas", "Series"):
        return not isinstance(value.dtype, np.dtype)
    return frameworks.is_masked(type(value)) or series.has_own_arithmetic(value)


def call(op: str, values: Sequence[object]) -> Any:
    """NotImplemented for other data, another op, or an option that the ufunc lacks."""
    ufunc = _by_op().get(op) if any(map(_has_own_rules, values)) else None
    if ufunc is None or any(x is not None for x in values[ufunc.nin :]):
        return NotImplemented
    with np.errstate(all="ignore"):
        return ufunc(*values[: ufunc.nin])
