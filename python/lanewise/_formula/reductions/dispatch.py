"""Sends a reduction to a kernel, or else to the array's own library."""

from __future__ import annotations

import functools
import math
import sys
import weakref
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base import libraries
from lanewise._base.config import Config
from lanewise._formula import containers
from lanewise._formula.reductions import by_framework
from lanewise._formula.reductions.request import Request, mask_of, trace_of
from lanewise._formula.source import connect_for
from lanewise._trace import frameworks, prepared
from lanewise._trace.bare import BareSource
from lanewise._trace.recording import Tracer
from lanewise._trace.traced import Traced

_KERNELS_TAKE = (np.ndarray, np.memmap, _core.LazyArray)
#: For Dask's tree: what combines the results of the blocks.
_OVER_BLOCKS = {
    **{name: name for name in ("sum", "prod", "any", "all", "logsumexp")},
    "nansum": "sum",
    "nanprod": "prod",
    "count_nonzero": "sum",
    "norm_1": "sum",
}
_WITHOUT_GRADIENT = ("any", "all", "count_nonzero", "argmax", "argmin", "nanargmax", "nanargmin")


class _NoKernelError(TypeError):
    pass


def _is_cupys(x: object) -> bool:
    return libraries.is_instance(x, "cupy", "ndarray")


class _Source(BareSource):
    """Its calls follow the current stream, and raise for what only the framework can do."""

    formula: Any = None

    def trace(self, values: list[object]) -> Traced:
        traced = super().trace(values)
        traced.heeds_errstate = True
        return traced

    def run_by_numpy(self, values: list[object], out: object) -> Any:
        if not isinstance(values[0], np.ndarray):
            return NotImplemented
        raise _NoKernelError(f"{self.name}: np.errstate asks for errors that no kernel raises")

    def divert(self, *call: Any) -> object:
        values, traced, operands, out, config = call
        if isinstance(values[0], prepared.Array):
            return NotImplemented
        if _is_cupys(values[0]):
            return containers.call(traced, operands, out, config)
        connect_for(*values, out)
        if any(libraries.is_tensor(x) and _core.needs_dispatcher(x) for x in (*values, out)):
            raise _NoKernelError(f"{self.name}: no kernel gives this tensor's gradient or class")
        return NotImplemented


@functools.lru_cache(1024)
def _kernel_for(
    name: str, axis: Any, keepdims: bool, dtype: Any, rank: int, is_tensor: bool
) -> _core.Pointwise:
    axes = Request(name, axis).axes(rank, is_tensor=is_tensor)
    if dtype is not None:
        dtype = str(dtype).removeprefix("torch.") if is_tensor else np.dtype(dtype).name
        if not ("float" in dtype or "complex" in dtype or name.endswith(("sum", "prod"))):
            raise _NoKernelError(f"{name}: no kernel computes it in {dtype}")
    source = _Source(
        trace_of(name, mask_of(axes, rank), keepdims, dtype), is_bare=False, is_aten=False
    )
    kernel = _core.Pointwise(source)
    source.formula = weakref.ref(kernel)
    return kernel


def reduce(request: Request, x: Any, out: Any, config: Config | None) -> Any:
    if type(x) in _KERNELS_TAKE or _is_cupys(x):
        is_tensor = False
    elif isinstance(x, Tracer):
        raise TypeError(
            f"lw.{request.name} needs many elements, and a pointwise formula sees only one. "
            "Use @lw.fuse, which fuses reductions too, or reduce the formula's result"
        )
    elif isinstance(x, prepared.Array):
        is_tensor = not isinstance(x.dtype, np.dtype)
    elif libraries.is_tensor(x):
        is_tensor = True
        torch = sys.modules["torch"]
        if torch.compiler.is_compiling():  # The graph gets PyTorch's op.
            return by_framework.reduce(request, x, out)
        kind = "cpu" if x.is_cpu else "cuda" if x.is_cuda else None
        if kind is None or x.is_nested or torch.is_autocast_enabled(kind):
            return _without_kernel(request, x, out)
        if is_followed(x):
            return _under_autograd(request, x, out, config)
    elif isinstance(x, np.generic) or not hasattr(x, "ndim"):
        return reduce(request, np.asarray(x), out, config)
    else:
        return _without_kernel(request, x, out, config)
    if type(request.axis) is not int and request.axis is not None:
        # A list cannot be a key, and True would be the same key as 1.
        axes = request.axes(x.ndim, is_tensor=is_tensor)
        request = request._replace(axis=axes[0] if len(axes) == 1 else axes)
    return _by_kernel(request, x, out, config, is_tensor)


def _by_kernel(request: Request, x: Any, out: Any, config: Config | None, is_tensor: bool) -> Any:
    name, axis, keepdims, dtype, settings = request
    is_queued = _core.calls_are_deferred()
    if not is_queued and (0 in x.shape or (settings and _lacks_freedom(request, x, is_tensor))):
        request.axes(x.ndim, is_tensor=is_tensor)
        return by_framework.reduce(request, x, out)  # It has warnings and errors of its own.
    if name.startswith("nanarg") and (is_queued or out is not None):
        return _without_kernel(request, x, out)
    try:
        kernel = _kernel_for(name, axis, keepdims, dtype, x.ndim, is_tensor)
        if out is None and config is None:  # Under `fuse`, a call with a config is not deferred.
            result = kernel(x, *settings)
        else:
            result = kernel(x, *settings, out=out, config=config)
    except TypeError:
        if is_queued or not isinstance(config, Config | None):
            raise
        return by_framework.reduce(request, x, out)
    if name.startswith("nanarg") and (result < 0).any():
        raise ValueError("All-NaN slice encountered")
    is_unwritten = is_queued and not isinstance(result, prepared.Array)
    is_number = not (is_tensor or is_unwritten or result.ndim or out is not None or _is_cupys(x))
    return result[()] if is_number else result


def is_followed(tensor: Any) -> bool:
    """Whether autograd, a tracer or a transform is to see a call. No queued call can be seen."""
    if isinstance(tensor, prepared.Array) or _core.calls_are_deferred():
        return False
    connect_for(tensor)
    return _core.needs_dispatcher(tensor)


def _under_autograd(request: Request, x: Any, out: Any, config: Config | None) -> Any:
    axes = request.axes(x.ndim, is_tensor=True)
    is_usual = 0 not in x.shape and not (request.settings and _lacks_freedom(request, x, True))
    if is_usual and out is None and isinstance(config, Config | None):
        reduced = frameworks.load_pytorch().reduced()
        if request.name in _WITHOUT_GRADIENT and reduced.is_only_recorded(x):
            return reduce(request, x.detach(), None, config)
        if (result := reduced.reduce(request, x, axes, config)) is not NotImplemented:
            return result
    return by_framework.reduce(request, x, out)


def _lacks_freedom(request: Request, x: Any, is_tensor: bool) -> bool:
    """Whether a variance would divide by a number that is not positive."""
    if request.name == "norm" or request.settings[0] <= 0:
        return False
    length = math.prod(x.shape[axis] for axis in request.axes(x.ndim, is_tensor=is_tensor))
    return bool(length <= request.settings[0])


def _without_kernel(request: Request, x: Any, out: Any, config: Config | None = None) -> Any:
    if _core.calls_are_deferred():
        raise TypeError(
            f"{request.name}: this call has no kernel, so it cannot be queued. Make it outside "
            "the stream or the program"
        )
    if libraries.is_instance(x, "dask.array", "Array"):
        if out is not None:
            raise TypeError(f"{request.name}: 'out' cannot be used with dask.array objects")
        # Each block's result would be rounded to half precision.
        if request.name in _OVER_BLOCKS and request.dtype is None and x.dtype != np.float16:
            return _in_dasks_tree(request, x, config)
    return by_framework.reduce(request, x, out)


def _of_block(
    block: Any, axis: Any, keepdims: bool, *, name: str, config: Config | None, **_: object
) -> Any:
    return reduce(Request(name, axis, keepdims), block, None, config)


def _in_dasks_tree(request: Request, x: Any, config: Config | None) -> Any:
    import dask.array as da

    first, rest = (
        functools.partial(_of_block, name=name, config=config)
        for name in (request.name, _OVER_BLOCKS[request.name])
    )
    dtype = first(np.empty((1, 0), x.dtype), 1, True).dtype
    axes = request.axes(x.ndim, is_tensor=False)
    return da.reduction(x, first, rest, axes, request.keepdims, dtype, name=request.name)
