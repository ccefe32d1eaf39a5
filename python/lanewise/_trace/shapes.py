"""Conditions on shapes. A trace serves arrays of any shape, so each call checks these again.

A value's shape is the broadcast of the arrays that it was computed from: the bits of its `_reach`.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from lanewise._trace.reads import Expect
from lanewise._trace.values import Array


def need_one_shape(tracing: Any, first: Array, second: Array, words: str) -> None:
    need_equal(tracing, first._reach, second._reach, words)


def need_equal(tracing: Any, first: int, second: int, words: str) -> None:
    """For two sets of arrays. `words` are the error's if their broadcast shapes differ."""
    if first == second:
        return
    groups = [[x for bit, x in tracing.arrays.items() if bit & reach] for reach in (first, second)]
    same = tracing.reads.call(
        functools.partial(_have_one_shape, len(groups[0])), groups[0] + groups[1]
    )
    if not tracing.reads.value_of(same):
        tracing.refuse(words, ValueError)
    same.expects(Expect.SAME)


def _have_one_shape(count: int, *arrays: Any) -> bool:
    shapes = [tuple(x.shape) for x in arrays]
    if shapes.count(shapes[0]) == len(shapes):
        return True
    first, second = ([[*map(int, x)] for x in each] for each in (shapes[:count], shapes[count:]))
    return np.broadcast_shapes(*first) == np.broadcast_shapes(*second)
