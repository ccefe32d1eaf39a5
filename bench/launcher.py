"""Prepared programs: an optimiser's step beside PyTorch's, and what a submit and a replay cost."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import lanewise as lw
from bench.fresh import memory_bytes
from bench.timing import Timer, interleave, timer_of

TENSORS = 200
#: For each set of tensors, the least and the most elements of one.
SIZES = {"small": (64, 4096), "large": (64 << 10, 512 << 10)}
KERNELS = (1, 10, 100, 1_000, 10_000)
#: PyTorch's defaults for AdamW.
RATE, BETAS, EPSILON, DECAY = 1e-3, (0.9, 0.999), 1e-8, 0.01


@lw.pointwise
def adamw(p: Any, g: Any, m: Any, v: Any, first: Any, second: Any) -> Any:
    m = BETAS[0] * m + (1 - BETAS[0]) * g
    v = BETAS[1] * v + (1 - BETAS[1]) * g * g
    update = RATE / first * m / (lw.sqrt(v) / lw.sqrt(second) + EPSILON)
    return p * (1 - RATE * DECAY) - update, m, v


class LoopedAdamW:
    """The fastest step that needs no program: one call of a formula for each tensor."""

    def __init__(self, params: list[torch.Tensor]) -> None:
        self.state = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in params]
        self.steps = 0

    @torch.no_grad()
    def step(self) -> None:
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in BETAS)
        for p, m, v in self.state:
            adamw(p, p.grad, m, v, first, second, out=(p, m, v))


def after_a_product(step: Callable[[], object]) -> Timer:
    """Times only the steps. PyTorch's threads still spin when each starts, as in training."""
    matrix = torch.ones(256, 256)

    def timer(calls: int) -> float:
        total = 0.0
        for _ in range(calls):
            torch.mm(matrix, matrix)
            start = time.perf_counter()
            step()
            total += time.perf_counter() - start
        return total / calls

    return timer


def parameters(least: int, most: int) -> list[torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    sizes = torch.randint(least, most + 1, (TENSORS,), generator=generator).tolist()
    params = [torch.randn(size, generator=generator, requires_grad=True) for size in sizes]
    for p in params:
        p.grad = torch.randn(p.shape, generator=generator)
    return params


def adamw_times(least: int, most: int, rounds: int) -> dict[str, float]:
    makers: dict[str, Callable[[list[torch.Tensor]], Any]] = {
        "Lanewise": lw.optim.AdamW,
        "loop": LoopedAdamW,
        "foreach": functools.partial(torch.optim.AdamW, foreach=True),
        "fused": functools.partial(torch.optim.AdamW, fused=True),
    }
    params = {name: parameters(least, most) for name in makers}
    steps = {name: make(params[name]).step for name, make in makers.items()}
    for name, step in steps.items():
        for _ in range(3):
            step()
        torch.testing.assert_close(params[name], params["Lanewise"], rtol=1e-6, atol=1e-6)
    return interleave({name: after_a_product(step) for name, step in steps.items()}, rounds)


def queued(stream: lw.Stream, submit: Callable[[], object]) -> Timer:
    """Times calls back to back, up to the end of their work."""

    def timer(calls: int) -> float:
        start = time.perf_counter()
        with stream:
            for _ in range(calls):
                submit()
        stream.synchronize()
        return (time.perf_counter() - start) / calls

    return timer


def submit_times(rounds: int) -> dict[str, float]:
    """Seconds for a program with no kernels, which still runs its scheduler and its workers."""
    stream, empty = lw.Stream(), lw.prepare(lambda: None)
    with lw.capture(stream) as graph:
        empty()

    def replay_and_wait() -> None:
        graph.replay()
        stream.synchronize()

    def submit_and_wait() -> None:
        with stream:
            empty()
        stream.synchronize()

    timers = {
        "launch, with no stream": timer_of(empty),
        "submit, and wait for it": timer_of(submit_and_wait),
        "submits back to back": queued(stream, empty),
        "replay, and wait for it": timer_of(replay_and_wait),
        "replays back to back": queued(stream, graph.replay),
    }
    return interleave(timers, rounds)


def independent(arrays: list[Any]) -> None:
    for x in arrays:
        lw.neg(x, out=x)


def kernel_times(rounds: int) -> dict[str, dict[int, float]]:
    """Seconds for a launch of 16-element kernels: each on an array of its own, or all on one.

    Beside them are the independent calls made one by one.
    """
    timers: dict[str, Timer] = {}
    for count in KERNELS:
        rows, one = np.ones((count, 16), np.float32), np.ones(16, np.float32)
        for kind, arrays in {"independent": list(rows), "chained": [one] * count}.items():
            program = lw.prepare(independent, arrays)
            program(arrays)
            assert all((x == (-1) ** (1 if kind == "independent" else count)).all() for x in arrays)
            timers[f"{kind} {count}"] = timer_of(program, arrays)
        timers[f"one by one {count}"] = timer_of(independent, list(rows))
    seconds = interleave(timers, rounds)
    return {
        kind: {count: seconds[f"{kind} {count}"] for count in KERNELS}
        for kind in ("independent", "chained", "one by one")
    }


def growth_and_idle(submits: int = 1_000_000) -> tuple[int, float]:
    """The bytes gained over so many submits, and the processor time of an idle second after."""
    x, stream = np.zeros(16), lw.Stream()
    step = lw.prepare(lambda x, amount: lw.add(x, amount, out=x), x, 1.0)
    timer, warm_up = queued(stream, lambda: step(x, 1.0)), 20_000
    timer(warm_up)  # Fills the queues once.
    before = memory_bytes("VmRSS")
    timer(submits)
    growth = memory_bytes("VmRSS") - before
    assert (x == warm_up + submits).all()
    time.sleep(0.1)
    start = time.process_time()
    time.sleep(1)
    return growth, time.process_time() - start
