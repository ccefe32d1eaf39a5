"""Unchanged NumPy programs under `lw.fuse`, beside NumPy and Numba on the same source."""

from __future__ import annotations

import copy
import statistics
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import lanewise as lw
from bench import loops, report
from bench.timing import Timer, interleave


def wave(u: Any, old: Any, steps: int) -> Any:
    for _ in range(steps):
        middle = u[1:-1, 1:-1]
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        old[1:-1, 1:-1] = 2 * middle - old[1:-1, 1:-1] + 0.2 * (around - 4 * middle)
        u, old = old, u
    return u


def advect(q: Any, steps: int) -> Any:
    for _ in range(steps):
        left, right = q[1:-1] - q[:-2], q[2:] - q[1:-1]
        slope = np.where(left * right > 0, np.where(np.abs(left) < np.abs(right), left, right), 0.0)
        flux = 0.4 * (q[1:-1] + 0.3 * slope)
        q[2:-1] -= flux[1:] - flux[:-1]
    return q


def log_likelihood(x: Any, y: Any) -> Any:
    p = 1 / (1 + np.exp(-(0.7 * x - 0.2)))
    return (y * np.log(p) + (1 - y) * np.log1p(-p)).sum()


def column_sweep(a: Any) -> Any:
    for j in range(1, a.shape[1]):
        a[:, j] = 0.5 * (a[:, j] + a[:, j - 1])
    return a


def running_mean(a: Any) -> Any:
    for i in range(1, len(a)):
        a[i] = 0.9 * a[i - 1] + 0.1 * a[i]
    return a


def _programs() -> dict[str, tuple[Any, ...]]:
    random = np.random.default_rng(0).random
    return {
        "wave equation, 600 by 600, 20 steps": (wave, random((600, 600)), random((600, 600)), 20),
        "limited advection, 200,000 cells, 20 steps": (advect, random(200_000), 20),
        "logistic likelihood, 2M": (log_likelihood, random(2_000_000), random(2_000_000)),
        "a loop over 2,000 columns of 100": (column_sweep, random((100, 2000))),
        "a loop over 20,000 single elements": (running_mean, random(20_000)),
    }


def _by_numba(function: Callable[..., Any]) -> Callable[..., Any]:
    """Threads only slow down a loop over thin slices or single elements."""
    is_serial = function in (column_sweep, running_mean)
    return numba.njit(function) if is_serial else loops.parallel(function)


def _on_fresh_copies(function: Callable[..., Any], arguments: list[Any]) -> Timer:
    def timer(calls: int) -> float:
        seconds = 0.0
        for _ in range(calls):
            given = copy.deepcopy(arguments)
            start = time.perf_counter()
            function(*given)
            seconds += time.perf_counter() - start
        return seconds / calls

    return timer


def _noting_times(a: Any, small: Any) -> tuple[float, ...]:
    """Medians, in seconds: an operator that is noted, a ufunc that is, and `np.add` that runs."""
    clock, samples = time.perf_counter, []
    for _ in range(200):
        start = clock()
        for _ in range(40):
            x = a + a
        middle = clock()
        for _ in range(40):
            x = np.add(a, a)
        end = clock()
        x[0]
        samples.append((middle - start, end - middle, small(40)))
    return tuple(statistics.median(column) / 40 for column in zip(*samples, strict=True))


def _small_adds(count: int) -> float:
    a, start = np.ones(16), time.perf_counter()
    for _ in range(count):
        np.add(a, a)
    return time.perf_counter() - start


def section(rounds: int) -> str:
    rows = []
    for title, (function, *arguments) in _programs().items():
        rivals = {"fuse": lw.fuse(function), "NumPy": function, "Numba": _by_numba(function)}
        expected = function(*copy.deepcopy(arguments))
        for name, rival in rivals.items():
            result = rival(*copy.deepcopy(arguments))
            np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-9, err_msg=name)
        timers = {name: _on_fresh_copies(rival, arguments) for name, rival in rivals.items()}
        seconds = interleave(timers, min(rounds, 7))
        ratios = (f"{seconds[name] / seconds['fuse']:.2f}" for name in ("NumPy", "Numba"))
        rows.append([title, f"{seconds['fuse'] * 1e3:.1f} ms", *ratios])
    operator, ufunc, small = lw.fuse(_noting_times)(np.ones(4096), _small_adds)
    return (
        report.table(["Program", "`lw.fuse`", "NumPy's time over that", "Numba's"], rows)
        + f"\nNoting `a + a` takes {operator / small:.2f} times as long as `np.add` on 16 elements,"
        + f" and noting `np.add(a, a)` {ufunc / small:.2f} times.\n"
    )
