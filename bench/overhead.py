"""What a call costs apart from its arithmetic: on the host, in memory, and the first time."""

from __future__ import annotations

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import torch

import lanewise as lw
from bench.timing import Timer, interleave
from lanewise._formula import probes

A, B, C, D, E = 1.5, 2.5, 3.5, 4.5, 5.5


def _reads_five(x: Any) -> Any:
    return ((x * A + B) * C + D) * E


def _has_five(x: Any) -> Any:
    return ((x * 1.5 + 2.5) * 3.5 + 4.5) * 5.5


def host_times(rounds: int) -> dict[str, dict[str, float]]:
    """Seconds for an add of 16 elements, in parts, for arrays and for tensors."""
    array = np.arange(16, dtype=np.float32)
    return {
        "arrays": _host_times(np.add, array, array + 1, rounds),
        "tensors": _host_times(torch.add, torch.tensor(array), torch.tensor(array + 1), rounds),
    }


def _host_times(native: Any, a: Any, b: Any, rounds: int) -> dict[str, float]:
    names = {"native": native, "add": lw.add, "a": a, "b": b, "off": lw.Config(plan_cache=False)}
    names |= {"reads_five": lw.pointwise(_reads_five), "has_five": lw.pointwise(_has_five)}

    def timer(statement: str, expected: Any = None) -> Timer:
        expected = native(a, b) if expected is None else expected
        np.testing.assert_array_equal(eval(statement, names), expected)
        statement_timer = timeit.Timer(statement, globals=names)
        return lambda calls: statement_timer.timeit(calls) / calls

    timers: dict[str, Timer] = {
        "native op": timer("native(a, b)"),
        "bare kernel": functools.partial(_bare_kernel, a, b),
        "full call": timer("add(a, b)"),
        "full call, plan cache off": timer("add(a, b, config=off)"),
        "a formula with five constants": timer("has_five(a)", _has_five(a)),
        "the same, reading five globals": timer("reads_five(a)", _reads_five(a)),
    }
    return interleave(timers, rounds)


def _bare_kernel(a: Any, b: Any, calls: int) -> float:
    return probes.time_launch(lw.add, calls, a, b)


def in_new_process(*arguments: str, **settings: str) -> list[float]:
    """Its disk cache is empty, unless the settings name one."""
    with tempfile.TemporaryDirectory() as empty:
        printed = subprocess.check_output(
            [sys.executable, "-m", "bench.fresh", *arguments],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"LANEWISE_CACHE_DIR": empty} | settings,
        )
    return [float(word) for word in printed.split()]


def first_call_times(rounds: int) -> dict[str, dict[str, float]]:
    """Seconds for the first call of bias-GELU, in new processes that take turns."""
    runs: dict[str, list[list[float]]] = {"Lanewise": [], "JAX": []}
    for _ in range(rounds):
        for library, times in runs.items():
            times.append(in_new_process("first-calls", library))
    return {
        "a new formula": {
            library: statistics.median(time for run in times for time in run[1:])
            for library, times in runs.items()
        },
        "the first formula of a process": {
            library: statistics.median(run[0] for run in times) for library, times in runs.items()
        },
    }


def outer_sum_extra_bytes() -> int:
    """How far `(4096, 1) + (1, 4096)` raises the peak of memory, beyond its output."""
    return int(in_new_process("outer-sum")[0])
