"""Array programs that nobody chose: a seed and a number give one, as source for any library.

Every value stays within [-1, 1] and is continuous in the inputs, so a program can be run again and
again on its own results, and two libraries' roundings never take different branches.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

LEAST_ELEMENTS, MOST_ELEMENTS = 16, 32 << 20
LEAST_STATEMENTS, MOST_STATEMENTS = 2, 30
#: Elements times statements, since NumPy keeps each named result until the end.
MOST_WORK = 256 << 20
#: Of one shape, and written to.
FIELDS = ("a", "b", "c")
#: Then a vector along the last axis, a table, and indices into it with the fields' shape.
PARAMETERS = (*FIELDS, "row", "table", "k")
TABLE = 256

_UNARY = ("xp.abs({})", "(1 - xp.abs({}))", "({} * 0.75)", "xp.clip({}, -0.5, 0.5)")
_COSTLY = ("xp.tanh({})", "xp.sin({})", "xp.exp({} - 1)", "xp.sqrt({} * 0.25 + 0.5)")
_BINARY = (
    "(({} + {}) * 0.5)",
    "(0.7 * {} - 0.3 * {})",
    "({} * {})",
    "({} / (2 + {}))",
    "xp.maximum({}, {})",
    "xp.where({0} > 0, {0}, {0} * {1})",
)


class Statement(NamedTuple):
    """`target[where] = expression`, or with no `where` a new name. A loop repeats its `body`."""

    target: str = ""
    where: str = ""
    expression: str = ""
    passes: int = 0
    body: tuple[Statement, ...] = ()

    def lines(self, *, is_pure: bool) -> list[str]:
        if self.body:
            inner = (line for x in self.body for line in x.lines(is_pure=is_pure))
            return [f"for _ in range({self.passes}):", *(f"    {line}" for line in inner)]
        if self.where and is_pure:
            return [f"{self.target} = {self.target}.at[{self.where}].set({self.expression})"]
        return [f"{self.target}{f'[{self.where}]' * bool(self.where)} = {self.expression}"]


@dataclass(frozen=True)
class Program:
    shape: tuple[int, ...]
    dtype: str
    statements: tuple[Statement, ...]
    results: tuple[str, ...]

    @property
    def length(self) -> int:
        return sum(1 + len(x.body) for x in self.statements)

    def source(self, *, is_pure: bool = False) -> str:
        """Pure source, for JAX, makes new arrays in place of writes."""
        body = [line for x in self.statements for line in x.lines(is_pure=is_pure)]
        lines = [*body, f"return {', '.join(self.results)},"]
        return f"def program({', '.join(PARAMETERS)}):\n" + "".join(f"    {x}\n" for x in lines)

    def function(self, library: object, *, is_pure: bool = False) -> Callable[..., Any]:
        names: dict[str, Any] = {"xp": library, "__name__": "drawn_program"}
        exec(compile(self.source(is_pure=is_pure), "<drawn program>", "exec"), names)
        return names["program"]  # type: ignore[no-any-return]

    def arguments(self) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        shapes = [*(self.shape for _ in FIELDS), self.shape[-1:], (TABLE,)]
        floats = [rng.random(shape, np.dtype(self.dtype)) * 2 - 1 for shape in shapes]
        return [*floats, rng.integers(TABLE, size=self.shape, dtype=np.int32)]


class _Drawing:
    def __init__(self, rng: random.Random, rank: int) -> None:
        self.rng, self.rank = rng, rank
        self.names: list[str] = list(FIELDS)
        #: Names that nothing has read yet. They are read first, so that no statement is dead.
        self.unread: list[str] = []
        self.kept: list[str] = []

    def name(self) -> str:
        return self.unread.pop() if self.unread else self.rng.choice(self.names)

    def expression(self, leaf: Callable[[], str], ops: int) -> str:
        if ops == 0:
            return leaf()
        if (kind := self.rng.random()) < 0.3:
            unary = _COSTLY if kind < 0.1 else _UNARY
            return self.rng.choice(unary).format(self.expression(leaf, ops - 1))
        left = self.rng.randrange(ops)
        forms = _BINARY if left == 0 else _BINARY[:-1]  # The last repeats its first operand.
        parts = self.expression(leaf, left), self.expression(leaf, ops - 1 - left)
        return self.rng.choice(forms).format(*parts)

    def whole(self) -> str:
        """An expression with the fields' shape."""
        first = [self.name()]

        def leaf() -> str:
            if first:
                return first.pop()
            kind = self.rng.random()
            return "row" if kind < 0.1 else "table[k]" if kind < 0.15 else self.name()

        return self.expression(leaf, self.rng.randint(1, 4))

    def write(self) -> Statement:
        """A stencil along some axes, a step of two, or the whole of a field.

        It reads what it replaces, so that no earlier write, or pass of a loop, is dead.
        """
        rng, kind = self.rng, self.rng.random()
        target = rng.choice(FIELDS)
        self.kept += [target] * (target not in self.kept)
        if kind < 0.2:
            return Statement(target, "...", f"({target} + {self.whole()}) * 0.25 + 0.25")
        axes = rng.sample(range(self.rank), 1 if kind < 0.35 else rng.randint(1, self.rank))
        own, shifts = (":-1:2", ["1::2"]) if kind < 0.35 else ("1:-1", [":-2", "2:"])

        def index(moved: int = -1) -> str:
            cuts = (rng.choice(shifts) if axis == moved else own for axis in range(self.rank))
            return ", ".join(cut if axis in axes else ":" for axis, cut in enumerate(cuts))

        sources = [self.name()]

        def leaf() -> str:
            sources.append(sources[-1] if len(sources) == 1 or rng.random() < 0.7 else self.name())
            return f"{sources[-1]}[{index(rng.choice(axes))}]"

        rest = self.expression(leaf, rng.randint(1, 4))
        return Statement(target, index(), f"({target}[{index()}] + {rest}) * 0.25 + 0.25")

    def reduction(self, target: str) -> Statement:
        rng, fold = self.rng, self.rng.choice(["mean", "mean", "amax"])
        if rng.random() < 0.3:
            self.kept.append(target)
            axis = "" if fold == "mean" and rng.random() < 0.5 else f", {rng.randrange(self.rank)}"
            return Statement(target, "", f"xp.{fold}({self.whole()}{axis})")
        axis = f"axis={rng.choice([-1, rng.randrange(self.rank)])}, keepdims=True"
        return self.named(target, f"({self.name()} - xp.{fold}({self.whole()}, {axis})) * 0.5")

    def named(self, target: str, expression: str) -> Statement:
        self.names.append(target)
        self.unread.append(target)
        return Statement(target, "", expression)

    def statement(self, place: int, room: int) -> Statement:
        kind = self.rng.random()
        if kind < 0.1 and room >= 2:
            body = tuple(self.write() for _ in range(self.rng.randint(1, min(3, room - 1))))
            return Statement(passes=self.rng.randint(2, 8), body=body)
        if kind < 0.35:
            return self.write()
        if kind < 0.55:
            return self.reduction(f"v{place}")
        return self.named(f"v{place}", self.whole())


def _between(rng: random.Random, least: float, most: float) -> int:
    """Even in the logarithm."""
    return round(math.exp(rng.uniform(math.log(least), math.log(most))))


def _shape(rng: random.Random, elements: int) -> tuple[int, ...]:
    extents: list[int] = []
    for _ in range(rng.randint(0, 2)):
        if elements >= 16:
            extents.append(_between(rng, 4, min(elements // 4, 4096)))
            elements //= extents[-1]
    extents.append(elements)
    rng.shuffle(extents)
    return tuple(extents)


def drawn_program(seed: int, number: int) -> Program:
    rng = random.Random(f"program {seed} {number}")
    length = _between(rng, LEAST_STATEMENTS, MOST_STATEMENTS)
    shape = _shape(rng, _between(rng, LEAST_ELEMENTS, min(MOST_ELEMENTS, MOST_WORK // length)))
    drawing, statements, place = _Drawing(rng, len(shape)), [], 0
    while place < length:
        statements.append(drawing.statement(place, length - place))
        place += 1 + len(statements[-1].body)
    dtype = rng.choice(["float32", "float64"])
    return Program(shape, dtype, tuple(statements), (*drawing.kept, *drawing.unread))
