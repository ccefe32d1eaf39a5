"""Random formulas and layouts. Hypothesis picks a seed, from which a case is built."""

from dataclasses import dataclass

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

import lanewise as lw
from lanewise import _core

from support import values
from sweeps import SWEEP, seeded

randoms = st.integers(0, 2**32).map(seeded)
#: For a test whose every example compiles a kernel, or costs as much.
fewer = settings(max_examples=settings().max_examples // (1 if SWEEP else 3))
EXTENTS = [1, 2, 3, 3, 4, 5, 7, 8, 16, 17, 31, 32, 33, 64, 65, 70, 129, 513, 1100]
#: How many operands each op takes. Those that need a setting are tested apart.
ARITIES = {
    row.partition(".")[0]: sum("=" not in parameter for parameter in parameters)
    for _, row, parameters, *_ in _core.op_table()
    if "/" not in row and not any(parameter.endswith("=") for parameter in parameters)
}
#: Those with one result.
OPS = {op: ARITIES[op] for _, op, *_ in _core.op_table() if op in ARITIES}
CONSTANTS = [0, 1, 2, 100, True, 0.5, -1.5, 1 / 3]


def random_shape(rng, most=60_000):
    shape = []
    for _ in range(rng.choice([0, 1, 2, 2, 2, 3, 3, 4, 5])):
        shape.append(rng.choice([n for n in EXTENTS if n <= most]))
        most //= shape[-1]
    rng.shuffle(shape)
    return tuple(shape)


def broadcast_from(rng, shape):
    """A shape that broadcasts to `shape`."""
    if rng.random() < 0.5:
        return shape
    kept = shape[rng.randint(0, len(shape)) :] if rng.random() < 0.4 else shape
    return tuple(1 if rng.random() < 0.4 else size for size in kept)


def random_view(rng, dtype, shape, *, reversible=True, repeatable=False):
    """An array of random values that may be permuted, sliced, reversed or stretched."""
    order = list(range(len(shape)))
    if rng.random() < 0.4:
        rng.shuffle(order)
    plain = rng.random() < 0.4
    steps = [1 if plain else rng.choice([1, 1, 1, 1, 2, 3]) for _ in shape]
    margins = [0 if plain else rng.choice([0, 0, 1]) for _ in shape]
    stretched = [repeatable and not plain and rng.random() < 0.1 for _ in shape]
    sizes = [1 if s else n for n, s in zip(shape, stretched, strict=True)]
    stored = [sizes[dim] * steps[dim] + margins[dim] for dim in order]
    view = values(dtype, stored, rng.getrandbits(32)).transpose(np.argsort(order))
    view = view[(*(slice(m, None, s) for m, s in zip(margins, steps, strict=True)), ...)]
    if reversible and not plain:
        view = view[(*(slice(None, None, rng.choice([1, 1, 1, -1])) for _ in shape), ...)]
    strides = [0 if s else stride for stride, s in zip(view.strides, stretched, strict=True)]
    return np.lib.stride_tricks.as_strided(view, shape, strides) if any(stretched) else view


@dataclass
class RandomFormula:
    """Steps of (op, operands). An operand is ("value", index), ("constant", x) or a dtype."""

    inputs: int
    steps: list
    results: list

    def __call__(self, apply, *args):
        known = list(args)
        for op, operands in self.steps:
            known.append(apply(op, *(known[x] if kind == "value" else x for kind, x in operands)))
        return tuple(known[index] for index in self.results)

    def fused(self):
        return lw.pointwise(lambda *args: self(lambda op, *xs: getattr(lw, op)(*xs), *args))


def random_formula(rng, ops, dtypes, *, most_steps=8, most_results=2):
    """Each step uses the one before, so none is dead."""
    inputs = rng.randint(1, 4)
    steps = []
    for count in range(inputs, inputs + rng.randint(1, most_steps)):
        op = rng.choice(ops)
        operands = [("value", count - 1)]
        if op == "cast":
            operands.append(("dtype", rng.choice(dtypes)))
        else:
            for _ in range(OPS[op] - 1):
                constant = rng.random() < 0.25
                operands.append(
                    ("constant", rng.choice(CONSTANTS))
                    if constant
                    else ("value", rng.randrange(count))
                )
            if op not in ("where", "clamp"):
                rng.shuffle(operands)
        steps.append((op, operands))
    last = inputs + len(steps) - 1
    others = [rng.randint(0, last) for _ in range(rng.randrange(most_results))]
    return RandomFormula(inputs, steps, [last, *others])
