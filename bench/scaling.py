"""How the costs grow with a formula's size, and with the data's."""

from __future__ import annotations

import os
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise as lw
from bench.overhead import in_new_process
from bench.report import table
from bench.timing import interleave, timer_of

#: Up to the limit.
OPS = (200, 2_000, 20_000, 200_000)
#: Bytes in each of three arrays. The first is past any cache.
SIZES = (1 << 26, 1 << 28, 1 << 30, 1 << 32)
COLUMNS = 4096

#: Each makes two inputs from two flat arrays.
LAYOUTS: dict[str, Callable[[Any, Any], tuple[Any, Any]]] = {
    "a + b": lambda a, b: (a, b),
    "a + row": lambda a, b: (a.reshape(-1, COLUMNS), b[:COLUMNS]),
    "a + b.T": lambda a, b: (a.reshape(-1, COLUMNS), b.reshape(COLUMNS, -1).T),
}


def formula_table(rounds: int) -> str:
    rows = []
    for kind in ("chain", "web"):
        for ops in OPS:
            runs = [in_new_process("long-formula", kind, str(ops)) for _ in range(rounds)]
            seconds, memory = map(statistics.median, zip(*runs, strict=True))
            each = [f"{seconds / ops * 1e6:.0f}", f"{memory / ops / 1024:.1f}"]
            rows.append([f"{kind} of {ops:,}", f"{seconds:.3f}", f"{memory / 2**20:.0f}", *each])
    return table(["Ops", "First call, s", "Memory, MiB", "µs for each op", "KiB for each op"], rows)


def _nanoseconds(size: int, rounds: int) -> list[float]:
    """For each element, under each layout."""
    flat = [np.resize(np.arange(period, dtype=np.float32), size // 4) for period in (9973, 9967)]
    out = np.empty(size // 4, np.float32)
    timers = {}
    for title, layout in LAYOUTS.items():
        a, b = layout(*flat)

        def call(a: Any = a, b: Any = b) -> Any:
            return lw.add(a, b, out=out.reshape(a.shape))

        sample = np.s_[::-1009]
        np.testing.assert_array_equal(
            call()[sample], a[sample] + np.broadcast_to(b, a.shape)[sample]
        )
        timers[title] = timer_of(call)
    return [seconds / out.size * 1e9 for seconds in interleave(timers, rounds).values()]


def data_table(rounds: int) -> str:
    """It leaves out the sizes that would fill the machine's memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    rows = [
        [f"{size >> 20:,} MiB", *(f"{time:.2f}" for time in _nanoseconds(size, rounds))]
        for size in SIZES
        if 5 * size <= memory
    ]
    return table(["Each array", *(f"`{title}`, ns for each element" for title in LAYOUTS)], rows)


def section(rounds: int) -> str:
    return formula_table(min(rounds, 3)) + "\n" + data_table(min(rounds, 5))
