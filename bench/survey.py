"""Times random cases beside their peers, and prints a line of JSON for each.

It is a process of its own, since the instruction set and the threads are fixed at import.
"""

from __future__ import annotations

import argparse
import json
import math
import re
from typing import Any

import jax
import numexpr
import numpy as np
import torch

import lanewise as lw
from bench.random_cases import RandomCase, function_of, random_case
from bench.throughput import copy_timers, share_threads
from bench.timing import interleave, timer_of

CACHE_LINE = 64
#: Less than this stays in the cores' own caches, or is too short a call for memory to set its pace.
LEAST_MEMORY_BOUND = 4 << 20
#: A division or an elementary function, in additions.
SLOW_OP = 16


def _jax_call(case: RandomCase, dense: list[torch.Tensor], result: torch.Tensor) -> tuple[Any, ...]:
    """JAX has no strides, so it fuses the views, and lays its result out as PyTorch does."""
    formula = function_of(case.expression, case.names, jax.numpy)

    @jax.jit
    def fused(*arrays: Any) -> Any:
        views = (each.view(array) for each, array in zip(case.operands, arrays, strict=True))
        return formula(*views).transpose(result.dim_order())

    arrays = [jax.numpy.array(jax.numpy.from_dlpack(tensor)) for tensor in dense]
    return lambda *args: fused(*args).block_until_ready(), *arrays


def _on_tensors(case: RandomCase, *, compilers: bool) -> dict[str, tuple[Any, ...]]:
    dense = case.dense_tensors()
    views = [each.view(tensor) for each, tensor in zip(case.operands, dense, strict=True)]
    eager = function_of(case.expression, case.names, torch)
    calls = {
        "Lanewise": (lw.pointwise(function_of(case.expression, case.names, lw)), *views),
        "eager": (eager, *views),
    }
    if compilers:
        torch.compiler.reset()
        calls["Inductor"] = (torch.compile(eager, dynamic=False, fullgraph=True), *views)
        calls["JAX"] = _jax_call(case, dense, eager(*views))
    return calls


def _on_arrays(case: RandomCase, *, compilers: bool) -> dict[str, tuple[Any, ...]]:
    dense = case.dense_tensors()
    views = [each.view(x.numpy()) for each, x in zip(case.operands, dense, strict=True)]
    calls = {
        "Lanewise": (lw.pointwise(function_of(case.expression, case.names, lw)), *views),
        "eager": (function_of(case.expression, case.names, np), *views),
    }
    if compilers:
        # Its own literals would be float64, so it gets each in the narrowest float that is there.
        numbers: dict[str, Any] = {}
        kind = np.float32 if any(view.dtype == np.float32 for view in views) else np.float64

        def name(found: re.Match[str]) -> str:
            numbers[f"k{len(numbers)}"] = kind(found[0])
            return f"k{len(numbers) - 1}"

        text = re.sub(r"\d+\.\d+", name, case.expression)
        given = dict(zip(case.names, views, strict=True)) | numbers
        calls["numexpr"] = (lambda: numexpr.evaluate(text, given),)
    return calls


def _check(case: RandomCase, calls: dict[str, tuple[Any, ...]]) -> Any:
    """Returns eager's result. A rounding can tip a `floor` or a `where`, so a few may differ."""

    def result_of(name: str) -> torch.Tensor:
        function, *args = calls[name]
        result = function(*args)
        return torch.from_numpy(result) if case.on_arrays else torch.from_dlpack(result)

    expected = result_of("eager")
    is_narrow = any(each.dtype.endswith("float16") for each in case.operands)
    every = max(1, expected.numel() // 100_000)
    for name in calls.keys() - {"eager"}:
        wanted = expected.permute(expected.dim_order()) if name == "JAX" else expected
        result = result_of(name)
        # Some peers skip the roundings of narrow floats, and numexpr has dtype rules of its own.
        tolerance, share = (0.1, 0.8) if is_narrow and name != "Lanewise" else (1e-3, 0.99)
        tolerance = max(tolerance, 0.02 * is_narrow)
        if result.shape != wanted.shape or (result.dtype != wanted.dtype and name != "numexpr"):
            raise RuntimeError(f"{name} gives {result.dtype} {result.shape} for {case}")
        ours, theirs = (x.flatten()[::every].double() for x in (result, wanted))
        if torch.isclose(ours, theirs, tolerance, tolerance, True).float().mean() < share:
            raise RuntimeError(f"{name} differs from eager for {case}")
    return expected


def bytes_touched(view: Any) -> int:
    """Memory moves in whole lines, so a short gap between elements counts too."""
    size = view.itemsize
    strides = view.strides if isinstance(view, np.ndarray) else [s * size for s in view.stride()]
    run, runs = size, 1
    for stride, extent in sorted(zip(map(abs, strides), view.shape, strict=True)):
        if runs == 1 and stride < run + CACHE_LINE:
            run += stride * (extent - 1)
        else:
            runs *= extent
    return int(runs * max(run, CACHE_LINE))


def measure(case: RandomCase, threads: int, rounds: int, *, compilers: bool) -> dict[str, Any]:
    calls = (_on_arrays if case.on_arrays else _on_tensors)(case, compilers=compilers)
    moved = _check(case, calls).nbytes + sum(map(bytes_touched, calls["eager"][1:]))
    elements = math.prod(case.shape)
    work = elements * (case.ops + (SLOW_OP - 1) * case.slow_ops)
    is_memory_bound = moved >= max(LEAST_MEMORY_BOUND, work)
    copies = copy_timers(moved, threads) if is_memory_bound else {}
    timers = {name: timer_of(*call) for name, call in calls.items()}
    seconds = interleave(timers | copies, rounds, batch_seconds=0.005)
    copy = min((seconds.pop(name) for name in copies), default=None)
    return {
        "number": case.number,
        "ops": case.ops,
        "elements": elements,
        "operands": [str(operand) for operand in case.operands],
        "expression": case.expression,
        "seconds": seconds,
        "copy": copy,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.survey", description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("numbers", type=int, nargs="+", help="of the cases")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--eager-only", action="store_true", help="leave out the slow compilers")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    np.seterr(all="ignore")
    threads = share_threads()
    for number in options.numbers:
        case = random_case(options.seed, number)
        result = measure(case, threads, options.rounds, compilers=not options.eager_only)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
