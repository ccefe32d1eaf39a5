"""Sizes that may be symbols, and the nodes that compute them when the graph runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import fx
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from lanewise._torch.shapes import hint

#: An integer or a SymPy expression. Unlike a SymInt, it can be compared without adding a guard.
Size = Any
Shape = tuple[Size, ...]


def size_of(number: int | torch.SymInt) -> Size:
    if isinstance(number, int):
        return number
    expression = number.node.expr
    return int(expression) if expression.is_number else expression


def shape_of(node: fx.Node) -> Shape:
    return tuple(map(size_of, node.meta["val"].shape))


class Sizes:
    """Finds each size from the graph's inputs, so no tensor is computed just to be measured."""

    def __init__(
        self, inputs: Iterable[fx.Node], graph: fx.Graph, emitted: Callable[[fx.Node], fx.Node]
    ) -> None:
        self._graph = graph
        self._emitted = emitted
        #: An input that is the size, or has it at a dimension.
        self._sources: dict[Size, tuple[fx.Node, int | None]] = {}
        self._hints: dict[Size, int] = {}
        self._nodes: dict[Size, Any] = {}
        for node in inputs:
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt):
                self._add(value, node, None)
            elif (
                isinstance(value, torch.Tensor)
                and value.layout == torch.strided
                and not value.is_nested
            ):
                for dim, size in enumerate(value.shape):
                    self._add(size, node, dim)

    def _add(self, number: Any, node: fx.Node, dim: int | None) -> None:
        if not isinstance(size := size_of(number), int):
            self._sources.setdefault(size, (node, dim))
            self._hints[size] = hint(number)

    def knows(self, *sizes: Size) -> bool:
        return all(
            isinstance(size, int)
            or size in self._sources
            or size.free_symbols <= self._sources.keys()
            for size in sizes
        )

    def hint(self, size: Size) -> int:
        return size if isinstance(size, int) else int(size.xreplace(self._hints))

    def node(self, size: Size) -> Any:
        """A node of the new graph, or an integer."""
        if isinstance(size, int):
            return size
        if size not in self._nodes:
            self._nodes[size] = self._compute(size)
        return self._nodes[size]

    def _compute(self, size: Size) -> Any:
        if size in self._sources:
            source, dim = self._sources[size]
            node = self._emitted(source)
            return node if dim is None else self._graph.call_method("size", (node, dim))
        tracer = fx.proxy.GraphAppendingTracer(self._graph)
        symbols = {x: fx.Proxy(self.node(x), tracer) for x in size.free_symbols}
        return sympy_interp(PythonReferenceAnalysis, symbols, size).node
