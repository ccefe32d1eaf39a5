"""Indexing in a formula: `x[...]`, `x[mask]`, `table[i]`, and assignments to the first two."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from lanewise._trace import lookups, ops, series, shapes
from lanewise._trace.values import Array


def get_item(tracing: Any, array: Array, key: Any) -> Any:
    if _is_whole(key):
        return array
    if not _is_mask(key) or array._type.standing != "array":
        lookup = lookups.find(tracing, "getitem", is_pytorchs=tracing.form.is_tensor)
        return tracing.dispatch(lookups.INDEXING, operator.getitem, lookup, (array, key), {})
    series.check("[mask]", [array], [array], is_traced=False)
    # What is left out becomes 1, so that it raises nothing and gives no gradient a NaN.
    selected = tracing.convert(
        ops.where(_fitted(tracing, key, array), array, True), array._type.dtype
    )
    selected._mask = _copy_of_mask(tracing, key)
    return selected


def _copy_of_mask(tracing: Any, mask: Array) -> Array:
    """With the same step, which a later write to the mask does not change."""
    return tracing.value(tracing.step_of(mask), "bool", [mask])  # type: ignore[no-any-return]


def set_item(tracing: Any, array: Array, key: Any, value: Any) -> None:
    series.check("[...] =", [array], [array], is_traced=False)
    if not _is_whole(key) and not _is_mask(key):
        tracing.refuse(
            "an assignment to part of an array, as in y[0] = 1, is not elementwise. Assign "
            "through a mask of its shape, as in y[y < 0] = 0, or use lw.where with lw.index. "
            "Or use @lw.fuse, which takes any array code"
        )
    given = tracing.operand(value, "the value that is stored")
    if isinstance(given, Array) and given._type.standing == "array" and not _is_whole(key):
        if given._mask is None or given._mask._step != tracing.step_of(key):
            tracing.refuse(
                "it stores an array through a mask, and that array was not selected by the "
                "same mask. Write y[mask] = x[mask], or use where(mask, x, y)"
            )
        given = tracing.copy(given)
        given._mask = None
    # A number must fit the dtype, and an array is cast to it whatever is lost.
    is_number = not isinstance(given, Array)
    stored = ops.fill(tracing.cut(array), given) if is_number and _fits(given, array) else given
    stored = tracing.convert(stored, array._type.dtype)
    if not _is_whole(key):
        stored = ops.where(_fitted(tracing, key, array), stored, array)
    tracing.assign(array, stored)


def _fitted(tracing: Any, mask: Array, array: Array) -> Array:
    shapes.need_one_shape(
        tracing,
        mask,
        array,
        "a mask must have the shape of the array that it selects from. Use where()",
    )
    return mask


def _is_whole(key: object) -> bool:
    return key is Ellipsis or (
        type(key) is slice and (key.start, key.stop, key.step) == (None,) * 3
    )


def _is_mask(key: object) -> bool:
    return isinstance(key, Array) and key._type == ("bool", "array")


def _fits(number: Any, array: Array) -> bool:
    """Whether `fill` takes it. A float that is stored among integers is truncated instead."""
    return array._type.is_inexact or issubclass(number.__class__, int | np.integer)
