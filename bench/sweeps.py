"""Time steps on arrays that are larger than the cache: in bands, and with a pass for each step."""

from __future__ import annotations

from typing import Any

import numpy as np

import lanewise as lw
from bench.report import table, verdict
from bench.timing import interleave, timer_of

SIDE, STEPS = 4096, 20


def jacobi(a: Any, b: Any, steps: int) -> Any:
    for _ in range(steps):
        around = a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + around)
        a, b = b, a
    return a


def section(rounds: int) -> str:
    fused = lw.fuse(jacobi)

    def step_by_step(a: Any, b: Any, steps: int) -> Any:
        for _ in range(steps):
            a, b = one_step(a, b), a
        return a

    @lw.fuse
    def one_step(a: Any, b: Any) -> Any:
        return jacobi(a, b, 1)

    start = np.random.default_rng(0).random((SIDE, SIDE))
    ways: dict[str, Any] = {"bands": fused, "steps": step_by_step}
    ours, theirs = (f(start.copy(), start.copy(), STEPS) for f in ways.values())
    np.testing.assert_array_equal(ours, theirs)
    timers = {name: timer_of(f, start.copy(), start.copy(), STEPS) for name, f in ways.items()}
    seconds = interleave(timers, min(rounds, 9))
    row = [f"{1e3 * x:.0f}" for x in seconds.values()]
    heading = ["In bands, ms", "One kernel a step, ms", "Gain", "Target", ""]
    return table(heading, [[*row, *verdict(seconds["steps"] / seconds["bands"], 1.8)]])
