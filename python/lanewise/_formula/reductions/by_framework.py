"""A reduction by the array's own library, for what has no kernel."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from lanewise._base import libraries
from lanewise._formula.reductions.request import Request

_ORDERS = {"norm_0": 0, "norm_1": 1, "norm_2": 2, "norm_max": math.inf, "norm_min": -math.inf}
_ARE_ELEMENTWISE = ("softmax", "log_softmax")


def reduce(request: Request, x: Any, out: Any) -> Any:
    if libraries.is_tensor(x):
        result = _by_pytorch(request, x)
        return result if out is None else _store_tensor(request.name, result, out)
    result = _by_numpy(request, x)
    if out is None:
        return result
    if np.shape(result) != out.shape:
        raise ValueError(
            f"{request.name}: 'out' has shape {out.shape}, but the result has shape "
            f"{np.shape(result)}"
        )
    np.copyto(out, result)
    return out


def _store_tensor(name: str, result: Any, out: Any) -> Any:
    if result.requires_grad:
        raise RuntimeError(f"{name}: 'out' cannot be used where an argument requires a gradient")
    if out.numel() == 0:
        out.resize_(result.shape)
    if out.shape != result.shape:
        raise ValueError(
            f"{name}: 'out' has shape {tuple(out.shape)}, but the result has shape "
            f"{tuple(result.shape)}"
        )
    if not sys.modules["torch"].can_cast(result.dtype, out.dtype):
        raise TypeError(f"{name}: PyTorch does not cast a {result.dtype} result to {out.dtype}")
    return out.copy_(result)


def _by_numpy(request: Request, x: Any) -> Any:
    """NumPy's functions hand masked arrays, Dask's and others to their own libraries."""
    name, axis, keepdims, dtype, settings = request
    options: dict[str, Any] = {"axis": tuple(axis) if isinstance(axis, list) else axis}
    options |= {"keepdims": True} if keepdims else {}
    if hasattr(np, name):
        options |= {} if dtype is None else {"dtype": dtype}
        return getattr(np, name)(x, **options, **({"ddof": settings[0]} if settings else {}))
    if dtype is not None or x.dtype.kind in "biu":
        x = x.astype(np.float64 if dtype is None else dtype)
    if name.startswith("norm"):
        return _norm_by_numpy(np.abs(x), _ORDERS.get(name, *settings), options)
    if name == "logsumexp" and x.size == 0:
        return np.sum(x, **options) - np.inf
    if x.size == 0:
        return x.copy()
    rows: dict[str, Any] = options | {"keepdims": True}
    peak = np.max(x.real, **rows)
    if name == "logsumexp":
        shift = np.where(np.isinf(peak), 0, peak)
        return np.log(np.sum(np.exp(x - shift), **options)) + np.max(shift, **options)
    weights = np.exp(x - peak)
    total = np.sum(weights, **rows)
    return weights / total if name == "softmax" else x - peak - np.log(total)


def _norm_by_numpy(sizes: Any, order: Any, options: dict[str, Any]) -> Any:
    if order == 0:
        return np.sum(sizes != 0, dtype=sizes.dtype, **options)
    if order == math.inf and sizes.size == 0:
        return np.sum(sizes, **options)
    if math.isinf(order):
        return (np.max if order > 0 else np.min)(sizes, **options)
    return np.sum(sizes**order, **options) ** (1 / order)


def _by_pytorch(request: Request, x: Any) -> Any:
    torch = sys.modules["torch"]
    name, axis, keepdim, dtype, settings = request
    dims = request.axes(x.dim(), is_tensor=True)
    x = x if dtype is None else x.to(dtype)
    if name in ("argmax", "argmin"):
        return getattr(torch, name)(x, axis, keepdim)
    if name in ("prod", "nanprod", "nanargmax", "nanargmin", *_ARE_ELEMENTWISE):
        return _on_last_dim(name, x, dims, keepdim, dtype)
    if name.startswith("norm"):
        return torch.linalg.vector_norm(x, _ORDERS.get(name, *settings), dims or None, keepdim)
    if name in ("var", "std"):
        return getattr(torch, name)(x, dims, correction=settings[0], keepdim=keepdim)
    if name == "count_nonzero":
        return (x != 0).sum(dims, keepdim)
    if not hasattr(torch, name):
        return _skipping_nan(name, x, dims, keepdim, *settings)
    return getattr(torch, name)(x, dims, keepdim, **({} if dtype is None else {"dtype": dtype}))


def _on_last_dim(name: str, x: Any, dims: tuple[int, ...], keepdim: bool, dtype: Any) -> Any:
    """For what PyTorch does along only one dimension."""
    last = tuple(range(x.dim() - len(dims), x.dim()))
    moved = x.movedim(dims, last)
    rows = moved.flatten(last[0]) if dims else moved
    if name in _ARE_ELEMENTWISE:
        return getattr(rows, name)(-1).view(moved.shape).movedim(last, dims).contiguous()
    if "arg" in name:
        if rows.isnan().all(-1).any() and rows.numel():
            raise ValueError("All-NaN slice encountered")
        far = -math.inf if "max" in name else math.inf
        result = getattr(_without_nan(rows, far), name.removeprefix("nan"))(-1)
    else:
        result = (_without_nan(rows, 1) if name == "nanprod" else rows).prod(-1, dtype=dtype)
    shape = [1 if dim in dims else size for dim, size in enumerate(x.shape)]
    return result.view(shape) if keepdim else result


def _without_nan(x: Any, replacement: float) -> Any:
    return x.masked_fill(x.isnan(), replacement) if x.is_floating_point() or x.is_complex() else x


def _skipping_nan(
    name: str, x: Any, dims: tuple[int, ...], keepdim: bool, correction: float = 0
) -> Any:
    """For the nan forms that PyTorch lacks."""
    count = (~x.isnan()).sum(dims, keepdim)
    if name in ("nanmax", "nanmin"):
        filled = _without_nan(x, -math.inf if name == "nanmax" else math.inf)
        result = filled.amax(dims, keepdim) if name == "nanmax" else filled.amin(dims, keepdim)
    else:
        deviations = (_without_nan(x, 0) - x.nanmean(dims, True)).masked_fill(x.isnan(), 0)
        result = deviations.abs().square().sum(dims, keepdim) / (count - correction)
        result = result.to(x.real.dtype) if name == "nanvar" else result.to(x.real.dtype).sqrt()
    return (
        result.masked_fill(count <= correction, math.nan) if result.is_floating_point() else result
    )
