"""A gamma correction of a 4K image by a table of 256 bytes."""

from __future__ import annotations

from typing import Any

import jax
import numba
import numpy as np
import torch

import lanewise as lw
from bench.loops import Array, parallel
from bench.report import table, verdict
from bench.timing import interleave, timer_of

SHAPE = (2160, 3840, 3)


@parallel
def _loop(values: Array, image: Array) -> Array:
    out = np.empty_like(image)
    pixels, result = image.reshape(-1), out.reshape(-1)
    for i in numba.prange(pixels.size):
        result[i] = values[pixels[i]]
    return out


def _on_arrays(values: Any, image: Any) -> Any:
    return values[image]


def _on_tensors(values: Any, image: Any) -> Any:
    return values[image.int()]


def section(rounds: int) -> str:
    gamma = (np.linspace(0, 1, 256) ** 0.45 * 255).round().astype(np.uint8)
    arrays = gamma, np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)
    tensors, jitted = [torch.from_numpy(x) for x in arrays], jax.jit(_on_arrays)
    ours = {
        "Lanewise, arrays": (lw.pointwise(_on_arrays), *arrays),
        "Lanewise, tensors": (lw.pointwise(_on_tensors), *tensors),
    }
    peers = {
        "NumPy": (_on_arrays, *arrays),
        "Numba": (_loop, *arrays),
        "PyTorch eager": (_on_tensors, *tensors),
        "Inductor": (torch.compile(_on_tensors, dynamic=False, fullgraph=True), *tensors),
        "JAX": (lambda *args: jitted(*args).block_until_ready(), *map(jax.numpy.array, arrays)),
    }
    calls: dict[str, Any] = ours | peers
    expected = _on_arrays(*arrays)
    for name, (function, *args) in calls.items():
        np.testing.assert_array_equal(np.asarray(function(*args)), expected, name, strict=True)
    seconds = interleave({name: timer_of(*call) for name, call in calls.items()}, rounds)
    ratio = min(map(seconds.__getitem__, peers)) / max(map(seconds.__getitem__, ours))
    row = [f"{time * 1e3:.1f}" for time in seconds.values()] + verdict(ratio, 1.0)
    return table([*(f"{name}, ms" for name in seconds), "Fastest peer ÷ ours", "Target", ""], [row])
