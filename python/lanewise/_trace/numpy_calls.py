"""NumPy's ufuncs and functions, when a formula calls them on its stand-ins."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._trace import byte_order, frameworks, library, lists, lookups, ops, series
from lanewise._trace.library import Function
from lanewise._trace.reads import leaves, mapped
from lanewise._trace.recording import dtype_name
from lanewise._trace.refusals import NotElementwiseError
from lanewise._trace.values import Array, Number

_WEAK: dict[type, Any] = {int: int, float: float, complex: complex}


def call_ufunc(tracing: Any, ufunc: Any, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
    function = library.for_ufunc(ufunc.__name__) if method == "__call__" else None
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    native = ufunc if method == "__call__" else getattr(ufunc, method)
    if function is None:
        return tracing.dispatch(name, native, None, args, kwargs)
    if any(isinstance(x, Array) for x in args):
        args = [lists.as_array(tracing, x) for x in args]
    out, where = kwargs.get("out"), kwargs.get("where", True)
    if out is not None and kwargs.get("casting") == "unsafe":
        function = _casting_to(function, out)

    def traced(*given: Any, dtype: object = None, **_: object) -> Any:
        given = _as_its_loop_takes(tracing, ufunc, given, dtype)
        if where is not True:  # What is left out must not divide by zero.
            given = tuple(
                ops.where(where, x, 1) if isinstance(x, Array) and "int" in x._type.dtype else x
                for x in given
            )
        return function(*given)

    if out is None:
        return tracing.dispatch(name, native, traced, args, kwargs)
    options = {key: value for key, value in kwargs.items() if key != "out"}
    return tracing.store(tracing.dispatch(name, native, traced, args, options), out, where)


def _as_its_loop_takes(
    tracing: Any, ufunc: Any, args: Sequence[Any], dtype: Any
) -> tuple[Any, ...]:
    """SciPy's ufuncs have loops for few dtypes, and `dtype=` picks a loop."""
    if dtype is None and (tracing.form.is_tensor or getattr(np, ufunc.__name__, None) is ufunc):
        return tuple(args)
    given = [tracing.operand(x, f"an operand of {ufunc.__name__}") for x in args]
    types = [
        x.dtype if hasattr(x, "dtype") else _WEAK.get(x.__class__, np.dtype(bool))
        for x in map(_sample, given)
    ]
    wanted = (*[None] * ufunc.nin, *[None if dtype is None else np.dtype(dtype)] * ufunc.nout)
    loop = ufunc.resolve_dtypes((*types, *[None] * ufunc.nout), signature=wanted)
    if not all(frameworks.is_supported(x.name) for x in loop):
        raise NotElementwiseError(f"{ufunc.__name__} in {loop[-1]}")
    return tuple(tracing.convert(x, to) for x, to in zip(given, loop, strict=False))


def call_numpy(tracing: Any, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    if function in (np.result_type, np.iscomplexobj, np.isrealobj, np.can_cast):
        return function(*mapped(_sample, args), **kwargs)
    if function in (np.ndim, np.shape, np.size) and len(args) == 1 and isinstance(args[0], Array):
        return getattr(args[0], function.__name__)
    found, name = library.for_numpy(function), function.__name__
    if getattr(np, name, None) is not function:
        name = f"{function.__module__}.{name}"
    if lookup := lookups.find(tracing, name, is_pytorchs=False):
        return tracing.dispatch(name, function, lookup, args, kwargs)
    series.check_function(name, leaves((args, kwargs)))
    if found is not None:
        byte_order.check(name, leaves((args, kwargs)))

    def traced(*given: Any, **options: Any) -> Any:
        assert found is not None
        result = found(*given, **options)
        wanted = None if tracing.form.is_tensor else _dtype_of(function, given, options)
        if isinstance(result, Array) and wanted not in (None, result._type.dtype):
            result = tracing.convert(
                found(tracing.convert(given[0], wanted), *given[1:], **options), wanted
            )
        return series.as_plain_array(result)

    if name in ("copyto", "putmask") or (name == "nan_to_num" and not kwargs.get("copy", True)):
        return traced(*args, **kwargs)
    return tracing.dispatch(name, function, found and traced, args, kwargs)


def _casting_to(function: Function, outs: Sequence[Any]) -> Function:
    return lambda *args: library.cast(function(*args), outs[0].dtype, copies=True)


def _sample(value: Any) -> Any:
    """An array or a number of the same type."""
    if isinstance(value, Array):
        return np.ones((1,) * (value._type.standing == "array"), value._type.dtype)
    return value._kind(1) if isinstance(value, Number) else value


def _dtype_of(function: Function, args: Any, kwargs: dict[str, Any]) -> str | None:
    """What one of NumPy's functions gives for such arguments. Many first make integers float64."""
    if function in (np.piecewise, np.copyto, np.putmask):
        return None
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return dtype_name(function(*mapped(_sample, args), **mapped(_sample, kwargs)).dtype)
        except (TypeError, ValueError, OverflowError, AttributeError):
            return None
