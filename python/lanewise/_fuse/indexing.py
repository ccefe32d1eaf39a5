"""Indexing by arrays of integers, as loads from a table. It serves prepared arrays and tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._trace.bare import recorded


@functools.cache
def _load(sources: tuple[int | None, ...], bounds: str) -> _core.Pointwise:
    """For each of the table's dimensions: the result's that runs along it, or None for an array."""
    builder = _core.Builder("indexing", ["table", *(f"i{k}" for k in range(sources.count(None)))])
    given = iter(range(1, len(sources) + 1))
    indices = [next(given) if dim is None else builder.index(dim) for dim in sources]
    return recorded(builder.finish([builder.lookup(0, indices, bounds)], False))


def by_arrays(
    table: Any,
    arrays: Sequence[Any],
    place: int,
    expand: Callable[..., Any],
    bounds: str = "from_end",
) -> Any:
    """`arrays` has, for each of the table's first dimensions, an array or else None for all of it.

    The dimensions of the arrays come at `place` in the result. `expand` broadcasts to a shape.
    """
    arrays = [*arrays, *[None] * (table.ndim - len(arrays))]
    given = [x for x in arrays if x is not None]
    common = np.broadcast_shapes(*(tuple(x.shape) for x in given))
    whole = [size for size, x in zip(table.shape, arrays, strict=True) if x is None]
    shape = (*whole[:place], *common, *whole[place:])
    dims = iter([*range(-len(shape), place - len(shape)), *range(place - len(whole), 0)])
    sources = tuple(next(dims) if x is None else None for x in arrays)
    last = (..., *[None] * (len(whole) - place))
    return _load(sources, bounds)(table, *(expand(x[last], shape) for x in given))


def place_among(are_arrays: Sequence[bool]) -> int:
    """Arrays that stand together keep their place in the result, and others come first."""
    places = [i for i, is_array in enumerate(are_arrays) if is_array]
    return places[0] if places[-1] - places[0] < len(places) else 0
