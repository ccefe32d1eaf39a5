"""Times drawn programs under `lw.fuse`, beside NumPy, JAX and Inductor.

`python -m bench.program_survey SEED NUMBER...` prints each one's source, kernels and times.
"""

from __future__ import annotations

import argparse
import math
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import torch

import lanewise as lw
from bench.drawn_programs import FIELDS, Program, drawn_program
from bench.report import judged, table
from bench.throughput import share_threads
from bench.timing import interleave, timer_of

#: Nothing is tuned on this seed.
SEED, PROGRAMS = 21, 40
OURS, NUMPY = "Lanewise", "NumPy"
PEERS = (NUMPY, "JAX", "Inductor")
Run = Callable[[], Sequence[Any]]


def _on_jax(program: Program) -> Run:
    """The fields that it writes are donated, so that JAX may write in place too."""
    written = {FIELDS.index(x): place for place, x in enumerate(program.results) if x in FIELDS}
    function = program.function(jax.numpy, is_pure=True)
    compiled = jax.jit(function, donate_argnums=tuple(written))
    with jax.enable_x64():
        args = [jax.numpy.array(x) for x in program.arguments()]

    def run() -> Any:
        with jax.enable_x64():
            results = jax.block_until_ready(compiled(*args))
        for field, place in written.items():
            args[field] = results[place]
        return results

    return run


def _runner(program: Program, way: str) -> Run:
    if way == "JAX":
        return _on_jax(program)
    args: list[Any] = program.arguments()
    function = program.function(torch if way == "Inductor" else np)
    if way == "Inductor":
        torch.compiler.reset()
        function, args = torch.compile(function, dynamic=False), list(map(torch.from_numpy, args))
    elif way == OURS:
        function = lw.fuse(function)
    return lambda: function(*args)


def measure(program: Program, peers: Sequence[str] = PEERS) -> dict[str, float]:
    """Each is first held to NumPy in float64, since NumPy's own long float32 means drift."""
    wide = [x.astype(float) if x.dtype.kind == "f" else x for x in program.arguments()]
    exact = program.function(np)(*wide)
    runs = {way: _runner(program, way) for way in (OURS, *peers)}
    for way, run in runs.items():
        tolerance = 1e-4 if way == OURS else 5e-2
        for result, expected in zip(run(), exact, strict=True):
            np.testing.assert_allclose(np.asarray(result), expected, 0, tolerance, err_msg=way)
    del wide, exact
    return interleave({way: timer_of(run) for way, run in runs.items()}, 5, batch_seconds=0.01)


def _describe(program: Program) -> str:
    return f"{program.length} statements on {program.dtype} {program.shape}"


def section(seed: int = SEED, count: int = PROGRAMS) -> str:
    programs, times = [drawn_program(seed, number) for number in range(count)], []
    for number, program in enumerate(programs):
        print(f"timing program {number}: {_describe(program)}", file=sys.stderr)
        times.append(measure(program))
    over_numpy = [x[NUMPY] / x[OURS] for x in times]
    over_best = [min(x[peer] for peer in PEERS) / x[OURS] for x in times]
    is_large = [math.prod(x.shape) >= 1 << 16 for x in programs]

    def row(title: str, ratios: list[float], summary: Any, target: float) -> list[str]:
        large = [x for x, kept in zip(ratios, is_large, strict=True) if kept] or [math.nan]
        return [title, f"{target:.2f}", judged(summary(ratios), target), f"{summary(large):.2f}"]

    rows = [
        row("fastest peer ÷ ours, geometric mean", over_best, statistics.geometric_mean, 3),
        row("NumPy ÷ ours, geometric mean", over_numpy, statistics.geometric_mean, 6),
        row("NumPy ÷ ours, the worst", over_numpy, min, 0.9),
    ]
    worst = [
        [
            str(n),
            _describe(programs[n]),
            min(PEERS, key=times[n].__getitem__),
            f"{over_best[n]:.2f}",
        ]
        for n in sorted(range(count), key=over_best.__getitem__)[: max(1, count // 10)]
    ]
    heading = ["", "Target", f"All {count}", f"The {sum(is_large)} of 65,536 elements or more"]
    return table(heading, rows) + "\n" + table(["Worst", "", "Fastest peer", "Its ÷ ours"], worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("numbers", type=int, nargs="+")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--brief", action="store_true", help="print only the times")
    options = parser.parse_args()
    share_threads()
    for number in options.numbers:
        program = drawn_program(options.seed, number)
        if not options.brief:
            print(program.source(), lw.fuse(program.function(np)).explain(*program.arguments()))
        seconds = measure(program, options.peers)
        ratios = ", ".join(f"{x} {seconds[x] / seconds[OURS]:.2f}" for x in options.peers)
        print(
            f"{number}: {_describe(program)}, {seconds[OURS] * 1e6:,.0f} µs; {ratios}", flush=True
        )


if __name__ == "__main__":
    main()
