"""The cases as a Numba user would write them: parallel loops, with float32 constants."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

Array = np.ndarray[Any, Any]
single = np.float32
_memmove: Any = ctypes.memmove


def parallel(function: Callable[..., Any]) -> Callable[..., Any]:
    # NumPy's error model leaves out the test for a zero divisor, which would stop vectorising.
    return cast("Callable[..., Any]", numba.njit(parallel=True, error_model="numpy")(function))


@parallel
def add(a: Array, b: Array) -> Array:
    out = np.empty_like(a)
    for i in numba.prange(a.size):
        out[i] = a[i] + b[i]
    return out


@parallel
def tanh(x: Array) -> Array:
    out = np.empty_like(x)
    for i in numba.prange(x.size):
        out[i] = np.tanh(x[i])
    return out


@parallel
def where(mask: Array, a: Array, b: Array) -> Array:
    out = np.empty_like(a)
    for i in numba.prange(a.size):
        first, second = a[i], b[i]  # Loading both lets the choice be a blend, not a branch.
        out[i] = first if mask[i] else second
    return out


@parallel
def bias_gelu(x: Array, b: Array) -> Array:
    out = np.empty_like(x)
    for i in numba.prange(x.shape[0]):
        for j in range(x.shape[1]):
            y = x[i, j] + b[j]
            inner = single(0.7978845608) * (y + single(0.044715) * y * y * y)
            out[i, j] = single(0.5) * y * (single(1) + np.tanh(inner))
    return out


@parallel
def normalise(x: Array, mean: Array, std: Array) -> Array:
    out = np.empty(x.shape, np.float32)
    pixels, result = x.reshape(-1), out.reshape(-1)
    means, stds = (mean[0], mean[1], mean[2]), (std[0], std[1], std[2])
    for i in numba.prange(pixels.size // 3):
        for c in range(3):
            result[3 * i + c] = (single(pixels[3 * i + c]) / single(255) - means[c]) / stds[c]
    return out


@parallel
def add_transposed(a: Array, b: Array) -> Array:
    tile = 32
    out = np.empty_like(a)
    for band in numba.prange((a.shape[0] + tile - 1) // tile):
        for left in range(0, a.shape[1], tile):
            for i in range(band * tile, min(band * tile + tile, a.shape[0])):
                for j in range(left, min(left + tile, a.shape[1])):
                    out[i, j] = a[i, j] + b[j, i]
    return out


@parallel
def add_outer(a: Array, b: Array) -> Array:
    out = np.empty((a.shape[0], b.shape[1]), a.dtype)
    for i in numba.prange(a.shape[0]):
        for j in range(b.shape[1]):
            out[i, j] = a[i, 0] + b[0, j]
    return out


@parallel
def copy(target: Array, source: Array, threads: int) -> None:
    """The C library's copy, on every thread."""
    size = source.nbytes // threads
    to, start = np.intp(target.ctypes.data), np.intp(source.ctypes.data)
    for i in numba.prange(threads):
        _memmove(to + np.intp(i) * size, start + np.intp(i) * size, size)
