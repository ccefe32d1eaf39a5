"""Takes apart what a function returns, and makes the same again of a kernel's results."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

from lanewise._trace.watched import unwatched

Rebuild = Callable[[Sequence[Any]], Any]


class Results:
    def __init__(self, returned: Any) -> None:
        #: What the kernel is to give.
        self.values: list[object] = []
        self._is_plain = True
        rebuild = self._flatten(returned, depth=0)
        self.is_single = self._is_plain and not isinstance(returned, tuple)
        #: None if the kernel's own result, or its tuple of them, is what the function returned.
        self.rebuild = None if self._is_plain else rebuild

    def _flatten(self, returned: Any, depth: int) -> Rebuild:
        real = unwatched(returned)
        kind = real.__class__
        if isinstance(real, list | tuple):
            self._is_plain &= kind is tuple and depth == 0
            make, items = getattr(kind, "_make", kind), [self._flatten(x, 1) for x in returned]
            return lambda values: make([item(values) for item in items])
        if isinstance(real, dict):
            entries = self._entries(returned.items())
            return lambda values: {key: entry(values) for key, entry in entries.items()}
        if dataclasses.is_dataclass(kind):
            entries = self._entries(
                (x.name, getattr(returned, x.name)) for x in dataclasses.fields(kind)
            )
            return lambda values: _instance(kind, {key: x(values) for key, x in entries.items()})
        if depth and (real is None or isinstance(real, str)):
            self._is_plain = False
            return lambda _: real
        self.values.append(returned)
        return operator.itemgetter(len(self.values) - 1)

    def _entries(self, pairs: Any) -> dict[Any, Rebuild]:
        self._is_plain = False
        return {key: self._flatten(x, 1) for key, x in pairs}


def _instance(kind: Any, fields: dict[str, Any]) -> object:
    """Its `__post_init__` has run already, on the stand-ins."""
    made: object = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made
