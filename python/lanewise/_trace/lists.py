"""A list of numbers is an array where NumPy would make one of it, and elsewhere stays a list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lanewise._trace import frameworks
from lanewise._trace.reads import leaves
from lanewise._trace.refusals import HandOver
from lanewise._trace.values import Value
from lanewise._trace.watched import unwatched


def is_list(value: object) -> bool:
    return type(unwatched(value)) in (list, tuple, range)


def as_array(tracing: Any, value: Any) -> Any:
    """NumPy converts the list before each launch, so one trace serves every length."""
    if not is_list(value) or tracing.form.is_tensor:
        return value
    if any(isinstance(x, Value) and x._read is None for x in leaves(value)):
        return value
    return tracing.watcher.derive(np.asarray, [value], {})


def check_result(tracing: Any, arguments: Sequence[object], returned: object) -> None:
    """`x * 2` repeats a list and `x + y` joins two, and a kernel has no part in either."""
    is_on_lists = not tracing.arrays and any(type(x) is list for x in arguments)
    for part in _parts_of(returned):
        real = unwatched(part)
        if is_list(real) and (
            (is_on_lists and type(real) is list) or (real is not part and _holds_numbers(real))
        ):
            raise HandOver("it returns a list of numbers")


def _parts_of(returned: Any) -> Iterator[Any]:
    yield returned
    if type(returned) in (tuple, dict):
        for item in returned.values() if type(returned) is dict else returned:
            yield from _parts_of(item)


def _holds_numbers(items: Any) -> bool:
    return frameworks.number_class(next(leaves(items), None)) is not None
