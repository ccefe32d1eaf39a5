"""Times random cases beside their peers, and prints a line of JSON for each.

It is a process of its own, since the instruction set and the threads are fixed at import.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
from collections.abc import Callable
from typing import Any

import jax
import numexpr
import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

import lanewise as lw
from bench.random_cases import RandomCase, function_of, random_case
from bench.throughput import copy_timers, share_threads
from bench.timing import interleave, timer_of

CACHE_LINE = 64
#: Less than this stays in the cores' own caches, or is too short a call for memory to set its pace.
LEAST_MEMORY_BOUND = 4 << 20
#: A division or an elementary function, in additions.
SLOW_OP = 32


def _jax_call(case: RandomCase, dense: list[torch.Tensor], result: torch.Tensor) -> tuple[Any, ...]:
    """JAX has no strides, so it fuses the views, and lays its result out as PyTorch does."""
    formula = function_of(case.expression, case.names, jax.numpy)

    def fused(*arrays: Any) -> Any:
        views = (each.view(array) for each, array in zip(case.operands, arrays, strict=True))
        return formula(*views).transpose(result.dim_order())

    jitted = jax.jit(fused)
    arrays = [jax.numpy.array(jax.numpy.from_dlpack(tensor)) for tensor in dense]
    return lambda *args: jitted(*args).block_until_ready(), *arrays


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


def _share_close(result: torch.Tensor, wanted: torch.Tensor, tolerance: float) -> float:
    every = max(1, wanted.numel() // 100_000)
    ours, theirs = (x.flatten()[::every].double() for x in (result, wanted))
    return float(torch.isclose(ours, theirs, tolerance, tolerance, True).float().mean())


def _check(case: RandomCase, calls: dict[str, tuple[Any, ...]]) -> torch.Tensor:
    """Returns eager's result. A rounding can tip a `floor` or a `where`, so a few may differ."""

    def result_of(function: Callable[..., Any], *args: Any) -> torch.Tensor:
        result = function(*args)
        return torch.from_numpy(result) if case.on_arrays else from_dlpack(result)

    eager, *views = calls["eager"]
    expected = precise = result_of(eager, *views)
    narrow = [each.dtype.endswith("float16") for each in case.operands]
    if any(narrow):  # Eager rounds each op to 16 bits, Lanewise just the last, and the peers some.
        precise = eager(*(x.float() if wide else x for x, wide in zip(views, narrow, strict=True)))
    for name in calls.keys() - {"eager"}:
        result = result_of(*calls[name])
        order = expected.dim_order() if name == "JAX" else tuple(range(expected.ndim))
        # numexpr has dtype rules of its own.
        is_alike = result.dtype == expected.dtype or name == "numexpr"
        if result.shape != expected.permute(order).shape or not is_alike:
            raise RuntimeError(f"{name} gives {result.dtype} {result.shape} for {case}")
        tolerance, share = (0.1, 0.7) if any(narrow) and name != "Lanewise" else (0.01, 0.99)
        if _share_close(result, precise.permute(order), tolerance) < share:
            raise RuntimeError(f"{name} differs from eager for {case}")
    return expected


def bytes_touched(view: Any) -> int:
    """Memory moves in whole lines, so a short gap between elements counts too."""
    size = view.itemsize
    strides = view.strides if isinstance(view, np.ndarray) else [s * size for s in view.stride()]
    run, runs, alignment = size, 1, CACHE_LINE
    for stride, extent in sorted(zip(map(abs, strides), view.shape, strict=True)):
        if runs == 1 and stride < run + CACHE_LINE:
            run += stride * (extent - 1)
        elif extent > 1:
            runs, alignment = runs * extent, math.gcd(alignment, stride)
    starts = range(0, CACHE_LINE, alignment)
    lines = statistics.mean(math.ceil((start + run) / CACHE_LINE) for start in starts)
    return int(runs * lines * CACHE_LINE)


def measure(case: RandomCase, threads: int, rounds: int, *, compilers: bool) -> dict[str, Any]:
    calls = (_on_arrays if case.on_arrays else _on_tensors)(case, compilers=compilers)
    result, views = _check(case, calls), calls["eager"][1:]
    moved = result.nbytes + sum(map(bytes_touched, views))
    elements = math.prod(case.shape)
    widest = max(4, *(view.itemsize for view in (result, *views)))
    work = elements * (case.ops + (SLOW_OP - 1) * case.slow_ops) * widest // 4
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
