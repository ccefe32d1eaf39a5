"""The throughput cases, each written once for every library that has NumPy's operators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench import loops
from bench.formulas import add, bias_gelu
from bench.loops import Array

MILLION = 1 << 20


@dataclass(frozen=True)
class Case:
    title: str
    #: Takes a namespace with `tanh` and `where`, then the arguments.
    formula: Callable[..., Any]
    arguments: Callable[[np.random.Generator], tuple[Array, ...]]
    #: For numexpr, over `a`, `b`, `c` and `constants`, whose own literals would be float64.
    expression: str
    loop: Callable[..., Array]
    #: The least that the fastest peer's time over ours should be.
    target: float
    memory_bound: bool = True
    constants: dict[str, float] = field(default_factory=dict)
    #: Views that each library takes of the arguments, inside the timed call.
    views: Callable[..., tuple[Any, ...]] | None = None
    #: A further target, against PyTorch eager, Inductor and JAX.
    framework_target: float | None = None
    #: Where a formula's dtype rules differ from PyTorch's, what makes it give float32 too.
    numpy_formula: Callable[..., Any] | None = None


def normal(*shapes: tuple[int, ...]) -> Callable[[np.random.Generator], tuple[Array, ...]]:
    return lambda rng: tuple(rng.standard_normal(shape, dtype=np.float32) for shape in shapes)


def masked(rng: np.random.Generator) -> tuple[Array, ...]:
    return rng.random(MILLION) < 0.5, *normal((MILLION,), (MILLION,))(rng)


def image(rng: np.random.Generator) -> tuple[Array, ...]:
    return (
        rng.integers(0, 256, (1200, 1600, 3), dtype=np.uint8),
        np.array([0.485, 0.456, 0.406], np.float32),
        np.array([0.229, 0.224, 0.225], np.float32),
    )


CASES = [
    Case("add, 1M", add, normal((MILLION,), (MILLION,)), "a + b", loops.add, 1.0),
    Case(
        "add, 32M",
        add,
        normal((32 * MILLION,), (32 * MILLION,)),
        "a + b",
        loops.add,
        1.5,
        framework_target=3.0,
    ),
    Case(
        "tanh, 1M",
        lambda xp, x: xp.tanh(x),
        normal((MILLION,)),
        "tanh(a)",
        loops.tanh,
        1.5,
        memory_bound=False,
    ),
    Case(
        "where, 1M",
        lambda xp, mask, a, b: xp.where(mask, a, b),
        masked,
        "where(a, b, c)",
        loops.where,
        1.2,
    ),
    Case(
        "bias-GELU, (1024, 3072)",
        bias_gelu,
        normal((1024, 3072), (3072,)),
        "half * (a + b) * (1 + tanh(scale * ((a + b) + cubic * (a + b) * (a + b) * (a + b))))",
        loops.bias_gelu,
        1.3,
        memory_bound=False,
        constants={"half": 0.5, "scale": 0.7978845608, "cubic": 0.044715},
    ),
    Case(
        "normalise, uint8 (1200, 1600, 3)",
        lambda _, x, mean, std: (x / 255 - mean) / std,
        image,
        "(a / full - b) / c",
        loops.normalise,
        1.3,
        constants={"full": 255},
        numpy_formula=lambda _, x, mean, std: (x / np.float32(255) - mean) / std,
    ),
    *(
        Case(
            f"a + b.T, {shape}",
            add,
            normal(shape, shape[::-1]),
            "a + b",
            loops.add_transposed,
            1.3,
            views=lambda a, b: (a, b.T),
        )
        for shape in ((2048, 2048), (2048, 2304))
    ),
    Case("(4096, 1) + (1, 4096)", add, normal((4096, 1), (1, 4096)), "a + b", loops.add_outer, 1.0),
]
