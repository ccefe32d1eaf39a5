"""Cases that nobody chose: a seed and a number give a formula, dtypes, a shape and layouts."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

LEAST_ELEMENTS, MOST_ELEMENTS = 16, 32 << 20
MOST_OPS = 30
EXTENTS = (2, 2, 3, 3, 4, 5, 7, 7, 8, 16, 24, 31, 64, 100, 224, 513, 513, 1024)
NAMES = "abcde"

_FUNCTIONS = ("sqrt", "exp", "log", "tanh", "sin", "cos")
#: Spelt alike in Python and numexpr. An op is repeated to make it likelier.
_OPS = {
    1: ["(-{})", "abs({})", "floor({})", *(name + "({})" for name in _FUNCTIONS)],
    2: [
        *["({} + {})", "({} * {})"] * 3,
        *["({} - {})"] * 2,
        *["({} / {})", "maximum({}, {})", "minimum({}, {})"],
    ],
    4: ["where({} < {}, {}, {})"],
}
_FLOATS = {"float32": 12, "float64": 3, "bfloat16": 2, "float16": 2}
_OTHERS = {"int32": 2, "uint8": 2, "int64": 1}
#: numexpr has neither.
_NARROW_FLOATS = ("bfloat16", "float16")


def function_of(expression: str, names: str, library: Any) -> Callable[..., Any]:
    """The expression as a Python function of `names`, over a library's functions."""
    called = (*_FUNCTIONS, "abs", "floor", "maximum", "minimum", "where")
    scope = {name: getattr(library, name) for name in called}
    function: Callable[..., Any] = eval(f"lambda {', '.join(names)}: {expression}", scope)
    return function


@dataclass(frozen=True)
class Operand:
    """A view of a dense array: sliced, and then permuted."""

    dtype: str
    dense_shape: tuple[int, ...]
    slices: tuple[slice, ...]
    order: tuple[int, ...]

    def view(self, dense: Any) -> Any:
        sliced = dense[self.slices]
        return getattr(sliced, "permute", sliced.transpose)(self.order)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(range(self.dense_shape[dim])[self.slices[dim]]) for dim in self.order)

    def __str__(self) -> str:
        def spell(cut: slice) -> str:
            return f"{cut.start or ''}:" + (f":{cut.step}" if cut.step != 1 else "")

        text = f"{self.dtype}{list(self.dense_shape)}"
        if any(spell(cut) != ":" for cut in self.slices):
            text += f"[{', '.join(map(spell, self.slices))}]"
        return text if list(self.order) == sorted(self.order) else f"{text}.permute{self.order}"


@dataclass(frozen=True)
class RandomCase:
    seed: int
    number: int
    #: Over the first of `NAMES`, one for each operand.
    expression: str
    ops: int
    operands: tuple[Operand, ...]
    #: Some stride is negative, which only NumPy's arrays can have.
    on_arrays: bool

    @property
    def names(self) -> str:
        return NAMES[: len(self.operands)]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(torch.broadcast_shapes(*(operand.shape for operand in self.operands)))

    @property
    def slow_ops(self) -> int:
        """Divisions and elementary functions."""
        return sum(map(self.expression.count, ("/", *_FUNCTIONS)))

    def dense_tensors(self) -> list[torch.Tensor]:
        source = torch.Generator().manual_seed(self.number)
        return [_values(each.dtype, each.dense_shape, source) for each in self.operands]


def _values(dtype: str, shape: tuple[int, ...], source: torch.Generator) -> torch.Tensor:
    """They repeat after a prime count, since large random arrays are slow to make."""
    count, period = math.prod(shape), 100_003
    values = torch.rand(min(count, period), generator=source)
    values = 0.25 + 2 * values if dtype in _FLOATS else 1 + 5 * values
    repeated = values.to(getattr(torch, dtype)).repeat(-(-count // period))
    return repeated[:count].view(shape)


class _Term(NamedTuple):
    text: str
    #: Its values on a sample of the inputs, or the number itself.
    sample: Any


def _has_floats(term: _Term) -> bool:
    return isinstance(term.sample, torch.Tensor) and term.sample.is_floating_point()


def _apply(op: str, terms: list[_Term]) -> _Term | None:
    """None where libraries disagree on the dtype, or the values are not of an ordinary size."""
    chosen = terms[-2:]
    if not any(map(_has_floats, chosen)) and not op.endswith(("+ {})", "* {})", "{}, {})")):
        return None
    if op.startswith("m") and not all(isinstance(term.sample, torch.Tensor) for term in chosen):
        return None
    names = NAMES[: len(terms)]
    sample = function_of(op.format(*names), names, torch)(*(term.sample for term in terms))
    is_ordinary = bool(sample.abs().max() < 50) and (op != "log({})" or bool(sample.min() > -3))
    return _Term(op.format(*(term.text for term in terms)), sample) if is_ordinary else None


def _grow(rng: random.Random, ops: int, leaves: Iterator[_Term]) -> _Term:
    """A tree of so many ops, in which a `where` counts with its comparison as two."""
    if ops == 0:
        return next(leaves)
    arity = rng.choices([1, 2, 4], [5, 14, 1 if ops > 1 else 0])[0]
    below = ops - (2 if arity == 4 else 1)
    cuts = sorted(rng.choice([below, below, rng.randint(0, below)]) for _ in range(arity - 1))
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, below], strict=True)]
    terms = [_grow(rng, size, leaves) for size in sizes[:-1]]
    is_number = terms and _has_floats(terms[-1]) and sizes[-1] == 0 and rng.random() < 0.3
    number = round(rng.uniform(0.3, 2), 2)
    terms.append(_Term(str(number), number) if is_number else _grow(rng, sizes[-1], leaves))
    for op in rng.sample(_OPS[arity], len(_OPS[arity])):
        if (term := _apply(op, terms)) is not None:
            return term
    raise ArithmeticError("no op suits these terms")


def _formula(rng: random.Random, ops: int, dtypes: list[str]) -> tuple[str, int]:
    """An expression, and how many of the operands it reads."""
    source = torch.Generator().manual_seed(0)
    inputs = [_Term(NAMES[i], _values(dtype, (4096,), source)) for i, dtype in enumerate(dtypes)]
    while True:
        leaves = iter(inputs + rng.choices(inputs, k=4 * ops))
        try:
            text = _grow(rng, ops, leaves).text
        except ArithmeticError:
            continue
        return text, len(set(compile(text, "", "eval").co_names) & set(NAMES))


def _log_uniform(rng: random.Random, least: int, most: int) -> int:
    return min(most, int(least * ((most + 1) / least) ** rng.random()))


def _shape(rng: random.Random) -> list[int]:
    """One extent makes up the size, and the others are from `EXTENTS`."""
    elements, rank = _log_uniform(rng, LEAST_ELEMENTS, MOST_ELEMENTS), rng.randint(1, 5)
    rank = min(rank, elements.bit_length() - 1)
    shape: list[int] = []
    for left in range(rank - 1, 0, -1):
        room = elements // math.prod(shape) >> left
        shape.append(rng.choice([extent for extent in EXTENTS if extent <= room]))
    shape.append(max(elements // math.prod(shape), -(-LEAST_ELEMENTS // math.prod(shape))))
    rng.shuffle(shape)
    return shape


def _operand(rng: random.Random, dtype: str, shape: list[int], *, reverses: bool) -> Operand:
    rank = len(shape)
    order = rng.sample(range(rank), rank) if rng.random() < 0.25 else list(range(rank))
    margins, steps = [0] * rank, [1] * rank
    if rng.random() < 0.15:
        margins[rng.randrange(rank)] = rng.choice([1, 2, 5])
    if rng.random() < 0.15:
        steps[rng.randrange(rank)] = rng.choice([2, 2, 3])
    if reverses:
        steps[rng.randrange(rank)] *= -1
    extents = [shape[order.index(dim)] for dim in range(rank)]
    cuts = list(zip(extents, margins, steps, strict=True))
    dense = tuple(margin + extent * abs(step) for extent, margin, step in cuts)
    slices = tuple(
        slice(m if step > 0 else -1 - m if m else None, None, step) for _, m, step in cuts
    )
    return Operand(dtype, dense, slices, tuple(order))


def _operand_shapes(rng: random.Random, shape: list[int], count: int) -> list[list[int]]:
    """They broadcast to the shape."""
    shapes = [
        [extent if rng.random() < 0.5 else 1 for extent in shape]
        if rng.random() < 0.3
        else shape[:]
        for _ in range(count)
    ]
    for dim, extent in enumerate(shape):
        if all(each[dim] == 1 for each in shapes):
            rng.choice(shapes)[dim] = extent
    return shapes


def random_case(seed: int, number: int) -> RandomCase:
    rng = random.Random(f"{seed}/{number}")
    on_arrays = rng.random() < 0.2
    floats = {k: v for k, v in _FLOATS.items() if not on_arrays or k not in _NARROW_FLOATS}
    usual = rng.choices(list(floats), list(floats.values()))[0]
    kinds = floats | _OTHERS
    dtypes = [
        rng.choices(list(kinds), list(kinds.values()))[0] if rng.random() < 0.25 else usual
        for _ in range(rng.randint(1, len(NAMES)))
    ]
    ops = _log_uniform(rng, 1, MOST_OPS)
    if not set(dtypes[:2]) & set(floats):
        dtypes[0] = usual
    expression, count = _formula(rng, ops, dtypes)
    shapes = _operand_shapes(rng, _shape(rng), count)
    turned = rng.choice([i for i, shape in enumerate(shapes) if math.prod(shape) > 1])
    operands = tuple(
        _operand(rng, dtype, shape, reverses=on_arrays and (i == turned or rng.random() < 0.3))
        for i, (dtype, shape) in enumerate(zip(dtypes, shapes, strict=False))
    )
    return RandomCase(seed, number, expression, ops, operands, on_arrays)
