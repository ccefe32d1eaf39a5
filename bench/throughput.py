"""Runs a case in each library, with a new output and the same threads, and checks the results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numba
import numexpr
import numpy as np
import torch
from torch._inductor import cpu_vec_isa

import lanewise as lw
from bench import loops
from bench.cases import Case
from bench.timing import Timer, interleave, timer_of

OURS = ("Lanewise, arrays", "Lanewise, tensors")
FRAMEWORKS = ("PyTorch eager", "Inductor", "JAX")
PEERS = ("NumPy", "numexpr", "Numba", *FRAMEWORKS)


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: dict[str, float]
    #: The fastest copy that reads and writes as many bytes as the case does.
    copy_seconds: float | None
    bytes_moved: int

    @property
    def ours(self) -> float:
        """The slower of our two front ends, which is what a target is held to."""
        return max(self.seconds[name] for name in OURS)

    def fastest(self, names: tuple[str, ...] = PEERS) -> str:
        return min(names, key=self.seconds.__getitem__)

    def ratio(self, names: tuple[str, ...] = PEERS) -> float:
        return self.seconds[self.fastest(names)] / self.ours


def share_threads() -> int:
    """Gives each library that has threads as many as Lanewise uses. JAX takes every core."""
    large = np.broadcast_to(np.float32(0), (1 << 30,))
    threads = lw.tanh.explain(large).threads
    torch.set_num_threads(threads)
    # On Intel processors, PyTorch's first tanh can be inaccurate if two threads start it at once.
    torch.tanh(torch.ones(1))
    numba.set_num_threads(threads)
    numexpr.set_num_threads(threads)
    # Inductor falls back to scalar code without a word if its probe fails.
    if not cpu_vec_isa.pick_vec_isa():
        raise RuntimeError("Inductor found no vector instructions, so it would be no fair peer")
    return threads


def calls_of(case: Case, arrays: tuple[Any, ...]) -> dict[str, tuple[Any, ...]]:
    """For each library, a function and its arguments."""

    def viewing(function: Callable[..., Any]) -> Callable[..., Any]:
        views = case.views
        return function if views is None else lambda *args: function(*views(*args))

    def bound(formula: Callable[..., Any], namespace: object) -> Callable[..., Any]:
        return lambda *args: formula(namespace, *args)

    def evaluate(*args: Any) -> Any:
        return numexpr.evaluate(case.expression, dict(zip("abc", args, strict=False)) | constants)

    constants = {name: np.float32(value) for name, value in case.constants.items()}
    on_arrays = case.numpy_formula or case.formula
    tensors = [torch.from_numpy(array).clone() for array in arrays]
    eager = viewing(bound(case.formula, torch))
    jitted = jax.jit(viewing(bound(case.formula, jax.numpy)))
    torch.compiler.reset()
    return {
        "Lanewise, arrays": (viewing(lw.pointwise(bound(on_arrays, lw))), *arrays),
        "Lanewise, tensors": (viewing(lw.pointwise(bound(case.formula, lw))), *tensors),
        "NumPy": (viewing(bound(on_arrays, np)), *arrays),
        "numexpr": (viewing(evaluate), *arrays),
        "Numba": (case.loop, *arrays),
        "PyTorch eager": (eager, *tensors),
        "Inductor": (torch.compile(eager, dynamic=False, fullgraph=True), *tensors),
        "JAX": (lambda *args: jitted(*args).block_until_ready(), *map(jax.numpy.array, arrays)),
    }


def copy_timers(bytes_moved: int, threads: int) -> dict[str, Timer]:
    source = np.ones(bytes_moved // 8, np.float32)
    target = np.ones_like(source)
    return {
        "copy by memmove": timer_of(loops.copy, target, source, threads),
        "copy by PyTorch": timer_of(torch.from_numpy(target).copy_, torch.from_numpy(source)),
    }


def measure(case: Case, threads: int, rounds: int) -> Result:
    arrays = case.arguments(np.random.default_rng(0))
    calls = calls_of(case, arrays)
    expected = calls["NumPy"][0](*arrays)
    for name, (function, *args) in calls.items():
        np.testing.assert_allclose(
            np.asarray(function(*args)), expected, 1e-5, 2e-6, err_msg=name, strict=True
        )

    bytes_moved = expected.nbytes + sum(array.nbytes for array in arrays)
    copies = copy_timers(bytes_moved, threads) if case.memory_bound else {}
    seconds = interleave({name: timer_of(*call) for name, call in calls.items()} | copies, rounds)
    copy_seconds = min((seconds.pop(name) for name in copies), default=None)
    return Result(case, seconds, copy_seconds, bytes_moved)
