"""NumPy's reductions, for the stand-ins of `fuse` and `prepare`."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._formula.reductions.request import Request, mask_of, norm_of_order, trace_of
from lanewise._fuse import formulas
from lanewise._fuse.functions import deferral
from lanewise._fuse.handing import Function

#: The others may round in another order than NumPy does.
_EXACT = ("amax", "amin", "argmax", "argmin", "any", "all", "count_nonzero")


def _need(condition: object) -> None:
    if not condition:
        raise ValueError("this case is left to NumPy")


def _is_read_against_memory(a: Any, axes: tuple[int, ...]) -> bool:
    """A sum goes in row-major order, whereas NumPy's follows memory, and is then much faster."""
    steps = [abs(a.strides[axis]) for axis in sorted(axes) if a.shape[axis] > 1]
    return bool(steps) and min(steps) < steps[-1]


def _defer(request: Request, a: Any) -> Any:
    name, axis, keepdims, dtype, settings = request
    _need(type(a) is deferral.get().kind)
    _need(deferral.get().defers(a.size))
    _need(type(keepdims) is bool and not isinstance(axis, list))
    axes = request.axes(a.ndim, is_tensor=False)
    if dtype is not None:
        _need(np.dtype(dtype).isnative and np.can_cast(a.dtype, dtype))
        dtype = np.dtype(dtype).name
        _need("float" in dtype or name in ("sum", "prod"))
    if name in ("var", "std"):  # NumPy warns if it divides by 0.
        _need(type(settings[0]) in (int, float))
        _need(settings[0] < math.prod(a.shape[axis] for axis in axes))
    if name not in _EXACT:
        _need(type(a) is not _core.LazyArray or not _is_read_against_memory(a, axes))
        formulas.inexact.add(name)
    trace = trace_of(name, mask_of(axes, a.ndim), keepdims, dtype)
    result = deferral.get().defer(trace, (a, *settings), None)
    _need(result is not None)
    return result if result.ndim else result[()]


def _total(
    name: str, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    _need(out is None)
    return _defer(Request(name, axis, keepdims, dtype), a)


def _choice(name: str, a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return _total(name, a, axis, None, out, keepdims)


def _spread(
    name: str, a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: Any = False
) -> Any:
    return _defer(Request(name, axis, keepdims, dtype, (ddof,)), a)


def _count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = _defer(Request("count_nonzero", axis, keepdims), a)
    # Of a whole array, older releases give a Python integer.
    kind: Any = type(np.count_nonzero(0))
    return kind(count) if axis is None and np.isscalar(count) else count


def _vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    name, settings = norm_of_order(ord)
    _need(not settings)
    return _defer(Request(name, axis, keepdims), x)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    """Over two axes, any other order is a norm of matrices."""
    _need(type(axis) is int or (axis is None and (ord is None or x.ndim == 1)))
    return _vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)


def of_ufunc(ufunc: np.ufunc, array: Any, axis: Any = 0, **options: Any) -> Any:
    """`ufunc.reduce`."""
    _need(ufunc in _OF_UFUNCS)
    return METHODS[_OF_UFUNCS[ufunc]](array, axis, **options)


_OF_UFUNCS: dict[Any, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_and: "all",
    np.logical_or: "any",
}
METHODS: dict[str, Function] = {
    **{name: functools.partial(_total, name) for name in ("sum", "prod", "mean")},
    **{name: functools.partial(_choice, name) for name in ("argmax", "argmin", "any", "all")},
    **{name: functools.partial(_choice, f"a{name}") for name in ("max", "min")},
    **{name: functools.partial(_spread, name) for name in ("var", "std")},
}
#: The other nan forms warn of a row that has no number.
FUNCTIONS: dict[Function, Function] = {
    **{getattr(np, name): method for name, method in METHODS.items()},
    np.amax: METHODS["max"],
    np.amin: METHODS["min"],
    np.count_nonzero: _count_nonzero,
    np.linalg.norm: _norm,
    np.linalg.vector_norm: _vector_norm,
    np.nanprod: functools.partial(_total, "nanprod"),
    np.nansum: functools.partial(_total, "nansum"),
}
