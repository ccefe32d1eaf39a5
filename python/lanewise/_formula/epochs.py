"""Tells TorchDynamo when a formula in one of its graphs has read something that then changed.

Dynamo does not follow the function, so it cannot guard what that reads. It guards the formula's
token, which changes when one of those values does.
"""

from __future__ import annotations

import itertools
import weakref
from typing import Any

from lanewise._trace.guards import Guard

_serial = itertools.count()
#: Each formula's source, by the first word of its tokens.
_sources: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
#: The states that a formula can go back to with no new graph, such as training and evaluation.
_MOST_STATES = 8


class Epochs:
    def __init__(self, source: object) -> None:
        self._name = f"formula-{next(_serial)}"
        #: Each token, with the reads that the graphs which were made under it rely on.
        self._states: dict[str, list[Guard]] = {}
        self._current = self._name
        _sources[self._name] = source

    def token(self) -> str:
        if not self._holds(self._current):
            known = (token for token in self._states if self._holds(token))
            self._current = next(known, f"{self._name} {next(_serial)}")
        return self._current

    def rely_on(self, guard: Guard) -> None:
        """The present token now stands only while the guard holds."""
        if guard:
            self._states.setdefault(self.token(), []).append(guard)
        if len(self._states) > _MOST_STATES:
            del self._states[next(token for token in self._states if token != self._current)]

    def _holds(self, token: str) -> bool:
        return all(guard.change() is None for guard in self._states.get(token, ()))


def source_of(token: str) -> Any:
    return _sources[token.partition(" ")[0]]
