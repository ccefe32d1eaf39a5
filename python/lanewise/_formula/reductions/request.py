"""A call of a reduction, in terms that no framework's spelling affects."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_tuple

from lanewise import _core

#: With no axes, PyTorch's other reductions take every axis.
_LITERAL_ABOUT_NO_AXES = ("any", "all")


class Request(NamedTuple):
    #: Of a row of the extension's table.
    name: str
    axis: Any
    keepdims: bool = False
    dtype: Any = None
    #: The correction of a variance, or the order of a norm.
    settings: tuple[Any, ...] = ()

    def axes(self, rank: int, *, is_tensor: bool) -> tuple[int, ...]:
        """From 0. A wrong or repeated axis raises what the framework raises."""
        if self.axis is None:
            return tuple(range(rank))
        is_sequence = isinstance(self.axis, tuple | list)
        given = tuple(self.axis) if is_sequence else (self.axis,)
        if ("arg" in self.name and is_sequence) or not all(map(_is_index, given)):
            takes = "an integer" if "arg" in self.name else "an integer, a tuple of integers"
            raise TypeError(f"{self.name}: the axis is {self.axis!r}; expected {takes} or None")
        if is_tensor:
            is_all = not given and self.name not in _LITERAL_ABOUT_NO_AXES
            return tuple(range(rank)) if is_all else _dims_of(self.name, given, rank)
        if rank == 0 and not is_sequence and self.axis in (0, -1):
            return ()
        return normalize_axis_tuple(given, rank)


def _is_index(axis: object) -> bool:
    return hasattr(axis, "__index__") and not isinstance(axis, bool)


def _dims_of(name: str, given: tuple[Any, ...], rank: int) -> tuple[int, ...]:
    bound = max(rank, 1)
    dims: list[int] = []
    for dim in map(operator.index, given):
        if not -bound <= dim < bound:
            raise IndexError(
                f"{name}: Dimension out of range (expected to be in range of "
                f"[{-bound}, {bound - 1}], but got {dim})"
            )
        if dim % bound in dims:
            raise RuntimeError(
                f"{name}: dim {dim % bound} appears multiple times in the list of dims"
            )
        dims.append(dim % bound)
    return tuple(dims) if rank else ()


def mask_of(axes: tuple[int, ...], rank: int) -> int:
    """As the extension takes axes: bit 0 is the last."""
    return sum(1 << (rank - 1 - axis) for axis in axes)


def norm_of_order(order: Any) -> tuple[str, tuple[Any, ...]]:
    """The name and the settings of a vector norm."""
    names = {0: "norm_0", 1: "norm_1", 2: "norm_2", math.inf: "norm_max", -math.inf: "norm_min"}
    return (names[order], ()) if order in names else ("norm", (order,))


trace_of = functools.lru_cache(1024)(_core.reduction_trace)
