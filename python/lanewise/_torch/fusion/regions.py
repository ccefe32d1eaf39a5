"""Writes the nodes that share a kernel as the instructions of a region."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from torch import fx

from lanewise import _core
from lanewise._torch.fusion.sizes import Size, size_of
from lanewise._torch.fusion.survey import Survey
from lanewise._torch.fusion.views import Viewed

_NUMBERS = int, float, complex


class _Constant:
    """As numbers, 1 would equal 1.0, and 0.0 would equal -0.0."""

    def __init__(self, number: complex) -> None:
        self.number = number

    def __hash__(self) -> int:
        return hash(repr(self.number))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and repr(self.number) == repr(other.number)


@functools.lru_cache(1024)
def _region(inputs: int, rows: tuple[Any, ...], outputs: tuple[int, ...]) -> _core.Region:
    """The layers of a model share their regions, so a new size is fused once for all of them."""
    plain = [(x.number if isinstance(x, _Constant) else x, arguments) for x, arguments in rows]
    return _core.Region(inputs, plain, outputs)


class Listing:
    """The region's inputs are the loaded tensors, and then `symbols`."""

    def __init__(
        self,
        survey: Survey,
        computed: list[fx.Node],
        loaded: list[fx.Node],
        original: Callable[[fx.Node], fx.Node],
    ) -> None:
        self._survey, self._original = survey, original
        given = (x for node in computed for each in self._arguments(node) for x in _leaves(each))
        self.symbols: list[Size] = list(
            dict.fromkeys(x for x in given if not isinstance(x, (fx.Node, *_NUMBERS)))
        )
        self._values = {x: place for place, x in enumerate([*loaded, *self.symbols])}
        self._inputs = self._count = len(self._values)
        self._rows: list[tuple[Any, tuple[int, ...]]] = []
        calls: dict[fx.Node, int] = {}
        for node in computed:
            arguments = [*map(self._value, self._arguments(node))]
            if node in survey.views:
                (self._values[node],) = arguments
                continue
            found = survey.ops[node]
            if found.call not in calls:
                calls[found.call] = self._add(found.trace, arguments, found.trace.results)
            self._values[node] = calls[found.call] + found.result

    def _arguments(self, node: fx.Node) -> list[Any]:
        """Tensors' nodes, views of those, numbers and symbols."""
        if node in self._survey.views:
            base, view = self._survey.views[node]
            return [Viewed(base, (view,))]
        found = self._survey.ops[node]
        return [
            size_of(x.meta["val"]) if isinstance(x, fx.Node) and x not in found.tensors else x
            for x in found.operands
        ]

    def _value(self, given: Any) -> int:
        if isinstance(given, _NUMBERS):
            return self._add(_Constant(given), [])
        if not isinstance(given, Viewed):
            return self._values[self._original(given)]
        value = self._value(given.base)
        for kind, sizes in given.views:
            value = self._add(kind, [value, *map(self._value, sizes)])
        return value

    def _add(self, action: Any, arguments: list[int], results: int = 1) -> int:
        self._rows.append((action, tuple(arguments)))
        self._count += results
        return self._count - results

    def region_for(self, results: list[fx.Node]) -> _core.Region:
        return _region(self._inputs, tuple(self._rows), tuple(self._values[x] for x in results))


def _leaves(argument: Any) -> list[Any]:
    if isinstance(argument, Viewed):
        return [size for view in argument.views for size in view.arguments]
    return [argument]
