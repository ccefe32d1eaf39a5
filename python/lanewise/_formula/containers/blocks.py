"""Dask arrays: a call is one blockwise layer, and computes nothing."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.containers import plain

_read_trace = functools.lru_cache(256)(_core.read_trace)


@dataclass(frozen=True)
class _Task:
    """It holds the trace as text, so a worker needs none of the user's modules."""

    formula: tuple[str, str, tuple[str, ...], bool]
    #: The numbers, with None in the place of each block.
    numbers: tuple[Any, ...]
    dtypes: tuple[np.dtype[Any], ...]
    config: Config | None

    def __call__(self, *blocks: Any) -> Any:
        arrays = [np.asanyarray(block) for block in blocks]
        shape = np.broadcast_shapes(*(x.shape for x in arrays))
        model = next((x for x in arrays if x.shape == shape), np.empty(()))
        # Not from the pool: what a worker spills has to leave its memory.
        outs = tuple(np.empty_like(model, dtype, subok=False, shape=shape) for dtype in self.dtypes)
        given = iter(arrays)
        operands = [next(given) if number is None else number for number in self.numbers]
        plain.call(_read_trace(*self.formula), operands, self.config, outs)
        return outs if len(outs) > 1 else outs[0]


def call(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[da.Array]:
    if trace.reads_index:
        raise TypeError(
            f"{trace.name}: a block of a Dask array does not know its place, so the formula cannot "
            "read lw.index; pass a dask.array.arange instead"
        )
    is_array = [isinstance(x, da.Array | np.ndarray) for x in operands]
    # With no elements, this refuses all that the real call would but shapes, and compiles nothing.
    samples = [_empty_like(x) if kind else x for x, kind in zip(operands, is_array, strict=True)]
    dtypes = tuple(x.dtype for x in plain.call(trace, samples, config))
    arrays = [da.asarray(x) for x, kind in zip(operands, is_array, strict=True) if kind]
    _check_shapes(trace.name, arrays)

    numbers = tuple(None if kind else x for x, kind in zip(operands, is_array, strict=True))
    formula = trace.spell(), trace.name, tuple(trace.parameters), trace.returns_tuple
    rank = max(x.ndim for x in arrays)
    axes = tuple(range(rank))
    metas = [np.empty((0,) * rank, dtype) for dtype in dtypes]
    whole = da.blockwise(
        _Task(formula, numbers, dtypes, config),
        axes,
        *(part for x in arrays for part in (x, axes[rank - x.ndim :])),
        meta=metas[0],
        token="lanewise",
    )
    if len(dtypes) == 1:
        return [whole]
    return [
        da.blockwise(operator.getitem, axes, whole, axes, place, None, meta=meta)
        for place, meta in enumerate(metas)
    ]


def _empty_like(array: Any) -> Any:
    """Of the class of its blocks."""
    if isinstance(array, da.Array):
        return meta_from_array(array, ndim=1)
    return np.empty_like(array, shape=0)


def _check_shapes(name: str, arrays: Sequence[da.Array]) -> None:
    try:
        da.core.broadcast_shapes(*(x.shape for x in arrays))
    except ValueError:
        shapes = ", ".join(str(x.shape) for x in arrays)
        raise ValueError(f"{name}: the shapes {shapes} do not broadcast") from None
