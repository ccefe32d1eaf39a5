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
    return lambda x, b: bias_gelu(namespace, x, b, cubic)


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


if __name__ == "__main__":
    print(*(first_calls(sys.argv[2]) if sys.argv[1] == "first-calls" else outer_sum()))
