"""Lanewise's own ops on NumPy's masked arrays, and what they share with pandas' nullable dtypes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.containers import plain


def compute(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[Any]:
    """An element is masked if one that it is computed from is."""
    # What lies under a mask must not raise, as a division by zero would.
    data = [x.filled(1) if isinstance(x, np.ma.MaskedArray) else x for x in operands]
    results = plain.call(trace, data, config)
    masks = [np.ma.getmask(x) for x in operands]
    if trace.name == "where":
        masks = [masks[0], np.where(data[0], *masks[1:])]
    mask = functools.reduce(np.logical_or, masks)
    return [np.ma.MaskedArray(x, np.broadcast_to(mask, x.shape).copy()) for x in results]


def call(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[Any]:
    """As after a ufunc, the first masked array passes on its fill value and its hardness."""
    first = next(x for x in operands if isinstance(x, np.ma.MaskedArray))
    first = np.ma.asarray(0) if first is np.ma.masked else first
    results = []
    for computed in compute(trace, operands, config):
        result = first.__array_wrap__(computed.data)
        result.mask = computed.mask
        results.append(np.ma.masked if result.ndim == 0 and result.mask else result)
    return results
