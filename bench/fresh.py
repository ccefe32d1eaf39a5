"""Measurements that need a new process. It prints their numbers."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import lanewise as lw
from bench.formulas import bias_gelu

FORMULAS = 6


def gelu_with(namespace: object, cubic: float) -> Callable[..., Any]:
    """The constant is in its text. One that it closed over would be an operand of one kernel."""
    names = {"bias_gelu": bias_gelu, "namespace": namespace}
    return eval(f"lambda x, b: bias_gelu(namespace, x, b, {cubic!r})", names)  # type: ignore[no-any-return]


def first_calls(library: str) -> list[float]:
    """Each formula has another constant, so no cache holds it. Inputs are made beforehand."""
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, dtype=np.float32) for shape in ((8, 3072), (3072,))]
    namespace: Any = lw
    decorate: Any = lw.pointwise
    arguments = arrays
    if library == "JAX":
        import jax

        namespace, decorate = jax.numpy, jax.jit
        arguments = jax.block_until_ready(jax.device_put(arrays))

    times = []
    for index in range(FORMULAS):
        cubic = 0.044715 + index / 1000
        start = time.perf_counter()
        result = np.asarray(decorate(gelu_with(namespace, cubic))(*arguments))
        times.append(time.perf_counter() - start)
        np.testing.assert_allclose(result, gelu_with(np, cubic)(*arrays), 1e-5, 2e-6)
    return times


def memory_bytes(field: str) -> int:
    found = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024


def outer_sum() -> list[float]:
    a, b = np.ones((4096, 1), np.float32), np.ones((1, 4096), np.float32)
    lw.add(a[:8], b)  # Compiles the kernel.
    before = memory_bytes("VmHWM")
    result = lw.add(a, b)
    return [memory_bytes("VmHWM") - before - result.nbytes]


def long_formula(kind: str, ops: str) -> list[float]:
    """The seconds of its first call, and how far that raises the peak of memory.

    In a chain, each op takes the last one's result. In a web, it also takes any earlier one.
    """
    count = int(ops)
    others = np.random.default_rng(0).integers(1 + np.arange(count) * (kind == "web")).tolist()

    def formula(x: Any, y: Any) -> Any:
        values = [y, x]
        for i, other in enumerate(others):
            values.append(values[-1] * values[other] if i % 2 else values[other] - values[-1])
        return values[-1]

    x = np.linspace(0, 0.5, 64, dtype=np.float32)
    lw.neg(x)  # Starts the compiler.
    before, start = memory_bytes("VmHWM"), time.perf_counter()
    result = lw.pointwise(formula)(x, x / 2)
    costs = [time.perf_counter() - start, memory_bytes("VmHWM") - before]
    np.testing.assert_array_equal(result, formula(x, x / 2))
    return costs


def bytes_read() -> list[float]:
    """By the first call that needs a kernel."""

    def so_far() -> int:
        return int(re.findall(r"rchar: (\d+)", Path("/proc/self/io").read_text())[0])

    x = np.arange(8)
    formula = lw.pointwise(lambda a: a + 1)
    formula.explain(x)  # Reads what it needs to know of the machine.
    before = so_far()
    result = formula(x)
    count = so_far() - before
    np.testing.assert_array_equal(result, x + 1)
    return [count]


if __name__ == "__main__":
    measures: dict[str, Callable[..., list[float]]] = {
        "first-calls": first_calls,
        "outer-sum": outer_sum,
        "long-formula": long_formula,
        "bytes-read": bytes_read,
    }
    print(*measures[sys.argv[1]](*sys.argv[2:]))
