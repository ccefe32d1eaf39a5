"""Costly functions of broadcast inputs, which NumPy computes once for each element of those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

import lanewise as lw
from bench.report import table, verdict
from bench.timing import interleave, timer_of

SIDE = 2000
#: For each title, the function and the shapes of its arguments.
CASES: dict[str, tuple[Callable[..., Any], list[tuple[int, ...]]]] = {
    "`ndtr(u) * ndtr(v)`": (lambda u, v: special.ndtr(u) * special.ndtr(v), [(SIDE, 1), (SIDE,)]),
    "`x * cos(angle)`": (lambda x, angle: x * np.cos(angle), [(SIDE, SIDE), (SIDE,)]),
}


def section(rounds: int) -> str:
    rng, rows = np.random.default_rng(0), []
    for title, (function, shapes) in CASES.items():
        arrays, formula = [rng.standard_normal(shape) for shape in shapes], lw.pointwise(function)
        np.testing.assert_allclose(formula(*arrays), function(*arrays), rtol=1e-13)
        seconds = interleave(
            {"ours": timer_of(formula, *arrays), "NumPy": timer_of(function, *arrays)}, rounds
        )
        rows.append(
            [
                f"{title}, {shapes[0]} and {shapes[1]}",
                *(f"{time * 1e3:.2f}" for time in seconds.values()),
                *verdict(seconds["NumPy"] / seconds["ours"], 1.0),
            ]
        )
    return table(
        ["Case, in float64", "Lanewise, ms", "NumPy, ms", "Its ÷ ours", "Target", ""], rows
    )
