"""The fuser: a prepared chain beside the same ops as one formula, and its own time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import lanewise as lw
from bench.timing import Timer, interleave, timer_of
from lanewise import _core
from lanewise._torch import bridge

ELEMENTS = 4 << 20
CALLS = 10_000, 100_000


def ten_ops(x: Any, y: Any) -> Any:
    distance = lw.sqrt(lw.add(lw.mul(x, x), lw.mul(y, y)))
    return lw.sub(lw.mul(lw.maximum(lw.abs(lw.sub(distance, 1)), 0.25), y), x)


def chain_times(rounds: int) -> dict[str, float]:
    x, y = np.random.default_rng(0).standard_normal((2, ELEMENTS), np.float32)
    ways: dict[str, Callable[..., Any]] = {
        "one formula": lw.pointwise(ten_ops),
        "prepared": lw.prepare(ten_ops, x, y),
        "ten calls": ten_ops,
    }
    for way in ways.values():
        np.testing.assert_array_equal(way(x, y), ten_ops(x, y))
    return interleave({name: timer_of(way, x, y) for name, way in ways.items()}, rounds)


def _graph_of(calls: int) -> _core.TensorGraph:
    """Stencils of temporaries, with a broadcast, and a foreign call after every tenth call."""
    bridge.connect()
    graph, builder = _core.TensorGraph(), _core.Builder("mul", ["a", "b"])
    mul = builder.finish([builder.apply("mul", [0, 1])], False)

    def tensor(*shape: int) -> int:
        return graph.add_input(("float32", shape, (shape[-1], 1)[-len(shape) :], "cpu"))

    def rows(value: int, start: int) -> int:
        arguments = [graph.add_input(x) for x in (0, start, start + 64, 1)]
        view = graph.add_view("slice", value, arguments)
        assert view is not None
        return view

    row, half = tensor(128), graph.add_input(0.5)
    for _ in range(calls // 10):
        value = graph.add_call(mul, [tensor(66, 128), row])
        value = graph.add_call(mul, [rows(value, 0), rows(value, 2)])
        for _ in range(8):
            value = graph.add_call(mul, [value, half])
        graph.add_foreign([value], [])
    return graph


def _fusing(calls: int) -> Timer:
    def timer(_: int) -> float:
        graph = _graph_of(calls)
        start = time.perf_counter()
        steps = graph.fuse()
        seconds = time.perf_counter() - start
        assert len(steps) == 2 * (calls // 10)
        return seconds

    return timer


def _preparing(calls: int) -> Timer:
    x = np.ones(16, np.float32)

    def function(x: Any) -> None:
        for _ in range(calls // 2):
            lw.add(lw.mul(x, 0.5), 0.5, out=x)

    return lambda _: timer_of(lw.prepare, function, x)(1)


def section(rounds: int) -> str:
    seconds = chain_times(rounds)
    lines = [f"| Ten ops on {ELEMENTS:,} float32 | ms | ÷ one formula |", "|---|---|---|"]
    for name, each in seconds.items():
        lines.append(f"| {name} | {1e3 * each:.2f} | {each / seconds['one formula']:.2f} |")
    lines += ["", "| Milliseconds | " + " | ".join(f"{n:,} calls" for n in CALLS) + " |"]
    lines.append("|---" * (1 + len(CALLS)) + "|")
    makers: dict[str, Callable[[int], Timer]] = {"fusing": _fusing, "all of `prepare`": _preparing}
    for name, make in makers.items():
        times = interleave({str(n): make(n) for n in CALLS}, min(rounds, 5))
        lines.append(f"| {name} | " + " | ".join(f"{1e3 * x:.0f}" for x in times.values()) + " |")
    return "\n".join(lines) + "\n"
