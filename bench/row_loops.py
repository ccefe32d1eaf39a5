"""Reductions as a Numba user would write them. Sums may be reordered, so that they vectorise."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from bench.loops import Array, single

parallel: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    parallel=True, error_model="numpy", fastmath={"reassoc", "contract"}
)


@parallel
def softmax(x: Array) -> Array:
    out = np.empty_like(x)
    for i in numba.prange(x.shape[0]):
        peak, total = x[i, 0], single(0)
        for j in range(x.shape[1]):
            peak = max(peak, x[i, j])
        for j in range(x.shape[1]):
            out[i, j] = np.exp(x[i, j] - peak)
            total += out[i, j]
        for j in range(x.shape[1]):
            out[i, j] *= single(1) / total
    return out


@parallel
def layer_norm(x: Array, z: Array) -> Array:
    out, n = np.empty_like(x), x.shape[1]
    for i in numba.prange(x.shape[0]):
        total, squares = single(0), single(0)
        for j in range(n):
            out[i, j] = x[i, j] + z[i, j]
            total += out[i, j]
        mean = total / single(n)
        for j in range(n):
            squares += (out[i, j] - mean) * (out[i, j] - mean)
        scale = single(1) / np.sqrt(squares / single(n) + single(1e-5))
        for j in range(n):
            out[i, j] = (out[i, j] - mean) * scale
    return out


@parallel
def rms_norm(x: Array) -> Array:
    out, n = np.empty_like(x), x.shape[1]
    for i in numba.prange(x.shape[0]):
        squares = single(0)
        for j in range(n):
            squares += x[i, j] * x[i, j]
        scale = single(1) / np.sqrt(squares / single(n) + single(1e-6))
        for j in range(n):
            out[i, j] = x[i, j] * scale
    return out


@parallel
def chi_square(a: Array, e: Array) -> Any:
    total = single(0)
    for i in numba.prange(a.size):
        total += (a[i] - e[i]) * (a[i] - e[i]) / e[i]
    return total


@parallel
def gaussian(p: Array, q: Array) -> Array:
    out = np.empty(len(p), single)
    for i in numba.prange(len(p)):
        total = single(0)
        for j in range(len(q)):
            x, y, z = p[i, 0] - q[j, 0], p[i, 1] - q[j, 1], p[i, 2] - q[j, 2]
            total += np.exp(-(x * x + y * y + z * z))
        out[i] = total
    return out


@functools.cache
def over_an_axis(name: str) -> Callable[[Array, int], Array]:
    """Numba's own reduction, of each row of a matrix in parallel."""
    function, dtype = getattr(np, name), np.int64 if name == "argmax" else single
    of_row = numba.njit(fastmath={"reassoc"})(lambda row: function(row))

    @parallel
    def of_rows(x: Array) -> Array:
        out = np.empty(len(x), dtype)
        for i in numba.prange(len(x)):
            out[i] = of_row(x[i])
        return out

    return lambda x, axis: of_rows(x if axis == 1 else x.T)
