"""Conditions on shapes. A trace serves arrays of any shape, so each call checks these again.

A value's shape is the broadcast of the arrays that it was computed from: the bits of its `_reach`.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise._trace.reads import Expect
from lanewise._trace.values import Array

Shape = tuple[int, ...]
Rule = Callable[[Shape, Shape], bool]


def need_one_shape(tracing: Any, first: Array, second: Array, words: str) -> None:
    need_equal(tracing, first._reach, second._reach, words)


def need_equal(tracing: Any, first: int, second: int, words: str) -> None:
    """For two sets of arrays. `words` are the error's if their broadcast shapes differ."""
    if (first ^ second) & sum(tracing.arrays) and not _ask(tracing, operator.eq, first, second):
        tracing.refuse(words, ValueError)


def check_write(tracing: Any, target: Array, value: object, *, drops_leading_ones: bool) -> None:
    """A write in place cannot enlarge its target, but a kernel would broadcast the target."""
    if not isinstance(value, Array) or not _is_plain(target) or not _is_plain(value):
        return
    added = value._reach & ~target._reach & sum(tracing.arrays)
    if not added or value._type.standing != "array":
        return
    if (target._reach | value._reach) & tracing.whole_call:
        return
    rule = _fits_without_leading_ones if drops_leading_ones else _fits
    if not _ask(tracing, rule, target._reach, added):
        tracing.refuse(
            "it writes in place a value that cannot be broadcast to the shape of its target. Make "
            "a new value, as in `y = y + b`",
            RuntimeError if target._form.is_tensor else ValueError,
        )


def _is_plain(array: Array) -> bool:
    """pandas and xarray align by labels, and `+=` on Dask's and JAX's arrays makes a new array."""
    return array._form.is_tensor or issubclass(array._form.kind, np.ndarray | np.generic)


def _ask(tracing: Any, rule: Rule, first: int, second: int) -> bool:
    """Whether the rule holds for two sets of arrays. The trace then serves only that answer."""
    groups = [[x for bit, x in tracing.arrays.items() if bit & reach] for reach in (first, second)]
    read = tracing.reads.call(
        functools.partial(_holds, rule, len(groups[0])), groups[0] + groups[1]
    )
    answer: bool = tracing.reads.value_of(read)
    read.expects(Expect.SAME)
    return answer


def _holds(rule: Rule, count: int, *arrays: Any) -> bool:
    shapes = [x.shape for x in arrays]
    if 0 < count < len(shapes) == shapes.count(shapes[0]):
        return True
    # A symbolic size of PyTorch's cannot be hashed.
    return _holds_for_shapes(rule, count, *[tuple(map(int, x)) for x in shapes])


@functools.lru_cache(1024)
def _holds_for_shapes(rule: Rule, count: int, *shapes: Shape) -> bool:
    return rule(np.broadcast_shapes(*shapes[:count]), np.broadcast_shapes(*shapes[count:]))


def _fits(target: Shape, value: Shape) -> bool:
    return len(value) <= len(target) and _fits_without_leading_ones(target, value)


def _fits_without_leading_ones(target: Shape, value: Shape) -> bool:
    """As for `y[...] = b`, where a `y` of shape (3,) takes a `b` of shape (1, 3)."""
    pairs = itertools.zip_longest(reversed(target), reversed(value), fillvalue=1)
    return all(size in (1, room) for room, size in pairs)
