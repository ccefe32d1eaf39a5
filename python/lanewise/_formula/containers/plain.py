"""A trace on what the containers hold."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.checks import outs_of
from lanewise._base.config import Config
from lanewise._trace.bare import bare

_formula_of = functools.lru_cache(256)(bare)


def is_swapped(value: object) -> bool:
    """Whether it is a NumPy array whose bytes are in the other order than the machine's."""
    return type(value) in (np.ndarray, np.memmap) and not value.dtype.isnative  # type: ignore[attr-defined]


def _in_native_order(value: Any) -> Any:
    if not is_swapped(value):
        return value
    # Along a dimension that is broadcast, one element is enough.
    core = value[(*(slice(None if stride else 1) for stride in value.strides), ...)]
    made = core.astype(value.dtype.newbyteorder("="))
    made.flags.writeable = value.flags.writeable
    return made if made.shape == value.shape else np.broadcast_to(made, value.shape)


def call(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, out: Any = None
) -> tuple[Any, ...]:
    given = outs_of(out)
    stored = tuple(map(_in_native_order, given))
    formula = _formula_of(trace)
    returned = formula(
        *map(_in_native_order, operands), config=config, out=None if out is None else stored
    )
    results = list(returned) if trace.returns_tuple else [returned]
    for place, target in enumerate(given):
        if is_swapped(target):
            np.copyto(target, results[place])
            results[place] = target
    return tuple(results)
