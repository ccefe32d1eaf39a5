"""Sizes that may be symbols, and the steps that compute them when the graph runs."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import torch
from torch import fx
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from lanewise._torch.fusion.assembly import Assembly, Value
from lanewise._torch.shapes import hint

#: An integer or a SymPy expression. Unlike a SymInt, it can be compared without adding a guard.
Size = Any
Shape = tuple[Size, ...]
#: The extension's name for each function of SymPy's that it computes.
_OPERATORS = {
    "Add": "add",
    "Mul": "mul",
    "Max": "sym_max",
    "Min": "sym_min",
    **dict.fromkeys(["FloorDiv", "CleanDiv"], "floordiv"),
    **dict.fromkeys(["Mod", "PythonMod"], "mod"),
}


def size_of(number: int | torch.SymInt) -> Size:
    if isinstance(number, int):
        return number
    expression = number.node.expr
    return int(expression) if expression.is_number else expression


def shape_of(node: fx.Node) -> Shape:
    return tuple(map(size_of, node.meta["val"].shape))


class Sizes:
    """Finds each size from the graph's inputs, so no tensor is computed just to be measured."""

    def __init__(self, inputs: Mapping[fx.Node, Value], assembly: Assembly) -> None:
        self._assembly = assembly
        #: An input that is the size, or has it at a dimension.
        self._sources: dict[Size, tuple[Value, int | None]] = {}
        self._hints: dict[Size, int] = {}
        #: The sizes that depend on data, and so have only a made-up hint.
        self.guesses: set[Size] = set()
        self._values: dict[Size, Any] = {}
        for node, given in inputs.items():
            value = node.meta.get("val")
            if isinstance(value, torch.SymInt):
                self._add(value, given, None)
            elif (
                isinstance(value, torch.Tensor)
                and value.layout == torch.strided
                and not value.is_nested
            ):
                for dim, size in enumerate(value.shape):
                    self._add(size, given, dim)

    def _add(self, number: Any, source: Value, dim: int | None) -> None:
        if not isinstance(size := size_of(number), int):
            self._sources.setdefault(size, (source, dim))
            self._hints[size] = hint(number)
            if number.node.hint is None:
                self.guesses |= size.free_symbols

    def knows(self, *sizes: Size) -> bool:
        return all(isinstance(size, int) or self._knows(size) for size in sizes)

    def _knows(self, size: Size) -> bool:
        # The made-up hint of a sum would not be the sum of its terms' hints.
        if size.free_symbols & self.guesses and not size.is_Symbol:
            return False
        return bool(size in self._sources or size.free_symbols <= self._sources.keys())

    def hint(self, size: Size) -> int:
        return size if isinstance(size, int) else int(size.xreplace(self._hints))

    def value(self, size: Size) -> Any:
        """A value of the running graph, or an integer."""
        if isinstance(size, int) or size.is_Integer:
            return int(size)
        if size not in self._values:
            self._values[size] = self._compute(size)
        return self._values[size]

    def _step(self, name: str, first: Any, second: Any) -> Value:
        return self._assembly.add("size", (name,), (first, second))[0]

    def _compute(self, size: Size) -> Any:
        if size in self._sources:
            source, dim = self._sources[size]
            return source if dim is None else self._step("size", source, dim)
        name = _OPERATORS.get(type(size).__name__)
        if name is not None and all(x.is_integer for x in size.args):
            terms = map(self.value, size.args)
            return functools.reduce(functools.partial(self._step, name), terms)
        if size.is_Pow and size.exp.is_Integer and size.exp > 1 and size.base.is_integer:
            return self._step("mul", self.value(size.base), self.value(size.base ** (size.exp - 1)))
        symbols = [*size.free_symbols]

        def evaluate(*values: int) -> int:
            known = dict(zip(symbols, values, strict=True))
            return int(sympy_interp(PythonReferenceAnalysis, known, size))

        return self._assembly.add_python(evaluate, [*map(self.value, symbols)], {})
