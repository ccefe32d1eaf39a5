"""A forward pass of distilgpt2: eager, under `enable`, and under each compile backend."""

from __future__ import annotations

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from bench.grid import enabled, under_enable
from bench.timing import interleave, timer_of

NAME = "distilbert/distilgpt2"
BATCH = 1, 256
BACKENDS = ("lanewise", "inductor")
Forward = Callable[[], torch.Tensor]


@functools.cache
def _model() -> tuple[Any, torch.Tensor]:
    tokens = torch.randint(50_000, BATCH, generator=torch.Generator().manual_seed(0))
    return transformers.AutoModel.from_pretrained(NAME).eval(), tokens


def forward(backend: str | None) -> Forward:
    model, tokens = _model()
    run = model if backend is None else torch.compile(model, backend=backend, dynamic=False)
    return torch.no_grad()(lambda: run(tokens, use_cache=False).last_hidden_state)


def _check(run: Forward) -> None:
    torch.testing.assert_close(run(), forward(None)(), rtol=1e-3, atol=1e-3)


@functools.cache
def _is_pointwise(event: str) -> bool:
    """By PyTorch's own tag. A copy is not counted: most of them are a matrix product's bias."""
    namespace, _, name = event.partition("::")
    packet = getattr(torch.ops.aten, name, None) if namespace == "aten" else None
    forms = [] if packet is None else [getattr(packet, x) for x in packet.overloads()]
    return namespace == "lanewise" or any(torch.Tag.pointwise in form.tags for form in forms)


def _pointwise_seconds(run: Forward, calls: int) -> float:
    def spent(event: Any) -> float:
        if _is_pointwise(event.name):
            return float(event.cpu_time_total) / 1e6
        return sum(map(spent, event.cpu_children))

    with torch.profiler.profile() as profile:
        for _ in range(calls):
            run()
    return sum(spent(event) for event in profile.events() if event.cpu_parent is None) / calls


def pass_times(rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """The seconds of the whole pass, and those that the profiler finds in pointwise ops."""
    torch.compiler.reset()
    runs = {"eager": forward(None)} | {backend: forward(backend) for backend in BACKENDS}
    for run in runs.values():
        _check(run)
    with enabled():
        result = [runs["eager"]() for _ in range(5)][-1]
    _check(lambda: result)
    timers = {name: timer_of(run) for name, run in runs.items()}
    shares = {x: functools.partial(_pointwise_seconds, runs[x]) for x in ("eager", "lanewise")}
    timers["enable"] = under_enable(timers["eager"])
    return interleave(timers, rounds), interleave(shares, min(rounds, 7), 0)


def first_call_times(rounds: int) -> dict[str, float]:
    """Each in a new process, with empty caches."""
    samples: dict[str, list[float]] = {backend: [] for backend in BACKENDS}
    for backend in BACKENDS * rounds:
        with tempfile.TemporaryDirectory() as folder:
            caches = ("TORCHINDUCTOR_CACHE_DIR", "LANEWISE_CACHE_DIR", "TMPDIR")
            printed = subprocess.check_output(
                [sys.executable, "-m", "bench.model", backend],
                cwd=Path(__file__).parents[1],
                env=os.environ | dict.fromkeys(caches, folder),
            )
        samples[backend].append(float(printed))
    return {backend: statistics.median(times) for backend, times in samples.items()}


def _first_call(backend: str) -> float:
    forward(None)()  # Reads the weights from disk.
    start = time.perf_counter()
    run = forward(backend)
    run()
    seconds = time.perf_counter() - start
    _check(run)
    return seconds


if __name__ == "__main__":
    print(_first_call(sys.argv[1]))
