"""A direct reduction under autograd. It saves what PyTorch's own op does, and no more."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.reductions.request import Request, mask_of, trace_of
from lanewise._torch import op
from lanewise._torch.kernels import Kernel, kernel_for
from lanewise._torch.row_gradients import PARAMETERS, kernel_of_rule
from lanewise._torch.shapes import name_of, reduced_shape

#: Their gradient is the same along a row, so it is a view and needs no kernel.
_LINEAR = "sum", "mean"
_ELEMENTWISE = "softmax", "log_softmax"
_PRODUCTS = "prod", "nanprod"
_REAL = torch.float16, torch.bfloat16, torch.float32, torch.float64
_COMPLEX = torch.complex64, torch.complex128
_TAKE_COMPLEX = (*_LINEAR, "var", "std", "norm_1", "norm_2", "norm_max", "norm_min", "norm")


class _Call(NamedTuple):
    name: str
    #: Bit 0 stands for the last axis, so a batch can be put before the first.
    axes: int
    keeps_dims: bool
    settings: tuple[Any, ...]
    config: Config | None

    @property
    def kernel(self) -> Kernel:
        trace = trace_of(self.name, self.axes, self.keeps_dims, None)
        return kernel_for(trace, (True, *[False] * len(self.settings)), self.config)

    def dims(self, rank: int) -> list[int]:
        return [dim for dim in range(rank) if self.axes >> (rank - 1 - dim) & 1]

    def length(self, shape: Sequence[int]) -> int:
        return math.prod(shape[dim] for dim in self.dims(len(shape)))

    def lined_up(self, result: Tensor, shape: Sequence[int]) -> Tensor:
        """A result or its gradient, so that it broadcasts with an input of this shape."""
        if self.keeps_dims or self.name in _ELEMENTWISE:
            return result
        return result.reshape(reduced_shape(shape, self.axes, True))


def is_only_recorded(x: Tensor) -> bool:
    """Whether nothing but autograd, in either mode, follows it."""
    if torch.autograd.forward_ad._current_level >= 0 and x.layout == torch.strided:
        x = x.detach()
    return _core.only_autograd_follows([x])


def reduce(request: Request, x: Tensor, axes: tuple[int, ...], config: Config | None) -> Any:
    """NotImplemented leaves it to PyTorch's op, which a tracer or a subclass had better see."""
    name, dtype = request.name, request.dtype or x.dtype
    is_transformed = torch._C._are_functorch_transforms_active()
    if (
        not (name in PARAMETERS or name in _LINEAR)
        or not (dtype in _REAL or (dtype in _COMPLEX and name in _TAKE_COMPLEX))
        or not (_holds_plain_tensor(x) if is_transformed else is_only_recorded(x))
    ):
        return NotImplemented
    call = _Call(name, mask_of(axes, x.dim()), request.keepdims, request.settings, config)
    return _apply(call, x if x.dtype == dtype else x.to(dtype))


def _holds_plain_tensor(x: Tensor) -> bool:
    functorch = torch._C._functorch
    while functorch.is_gradtrackingtensor(x) or functorch.is_batchedtensor(x):
        x = functorch.get_unwrapped(x)
    with torch.no_grad():
        return not _core.needs_dispatcher(x)


def _apply(call: _Call, x: Tensor) -> Any:
    function = _Transformable if torch._C._are_functorch_transforms_active() else _Reduced
    return function.apply(call, x)  # type: ignore[no-untyped-call]


def pick(x: Tensor, dim: int, positions: Tensor, keeps_dim: bool) -> Tensor:
    """The elements at one position in each row, which get the whole gradient."""
    if x.dim() == 0:
        return x.clone()
    # Unlike `gather`, indexing does not save `x`, which PyTorch's `max` does not either.
    dim %= x.dim()
    shape = reduced_shape(x.shape, 1 << (x.dim() - 1 - dim), keeps_dim)
    indices = [
        torch.arange(size, device=x.device).view(-1, *[1] * (x.dim() - 1 - at))
        if at != dim
        else positions.clone()
        if keeps_dim
        else positions.unsqueeze(dim).clone()
        for at, size in enumerate(x.shape)
    ]
    return x[tuple(indices)].reshape(shape)


def _remember(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    ctx.call, x = inputs
    ctx.shape, ctx.dtype = x.shape, x.dtype
    ctx.names = [name for name in "xy" if name in PARAMETERS.get(ctx.call.name, ())]
    saved = [x if name == "x" else output for name in ctx.names]
    ctx.save_for_backward(*saved)
    if torch.autograd.forward_ad._current_level >= 0:
        ctx.save_for_forward(*saved)
        ctx.result_dtype, ctx.result_shape = output.dtype, output.shape


def _rule(ctx: Any, g: Tensor, saved: Sequence[Tensor]) -> tuple[Kernel, list[Tensor], list[Any]]:
    """The kernel that gives the input's gradient, with its tensors and its numbers."""
    call: _Call = ctx.call
    tensors = [
        x if name == "x" else call.lined_up(x, ctx.shape)
        for name, x in zip(ctx.names, saved, strict=True)
    ]
    length = [call.length(ctx.shape)] if "length" in PARAMETERS[call.name] else []
    kernel = kernel_of_rule(call.name, call.axes, name_of(ctx.dtype), call.config)
    return kernel, [g, *tensors], [*length, *call.settings]


def _needs_products_of_others(call: _Call, saved: Sequence[Tensor]) -> bool:
    """A product's kernel divides, so its own derivatives would be wrong at a zero."""
    return call.name in _PRODUCTS and (
        op.is_recorded(saved) or torch._C._are_functorch_transforms_active()
    )


def _products_of_others(call: _Call, x: Tensor) -> Tensor:
    dims = call.dims(x.dim())
    last = [*range(x.dim() - len(dims), x.dim())]
    is_skipped = x.isnan() & (call.name == "nanprod")
    moved = x.masked_fill(is_skipped, 1).movedim(dims, last)
    others = _down_the_tree(moved.reshape(-1, call.length(x.shape)))
    return others.reshape(moved.shape).movedim(last, dims).masked_fill(is_skipped, 0)


def _down_the_tree(rows: Tensor) -> Tensor:
    """An element's others are its partner and the other pairs. It only multiplies, so it has every
    derivative at a zero, which `cumprod` lacks in forward mode."""
    count, length = rows.shape
    if length == 1:
        return torch.ones_like(rows)
    pairs = torch.nn.functional.pad(rows, (0, length % 2), value=1).reshape(count, -1, 2)
    other_pairs = _down_the_tree(pairs[..., 0] * pairs[..., 1])
    return (other_pairs[..., None] * pairs.flip(-1)).reshape(count, -1)[:, :length]


class _Reduced(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, x: Tensor) -> Tensor:
        result: Tensor = call.kernel.formula(x, *call.settings)
        _remember(ctx, (call, x), result)
        return result

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor) -> tuple[None, Tensor]:
        call: _Call = ctx.call
        g, saved = call.lined_up(seeds[0], ctx.shape), ctx.saved_tensors
        if call.name in _LINEAR:
            return None, (g if call.name == "sum" else g / call.length(ctx.shape)).expand(ctx.shape)
        if _needs_products_of_others(call, saved):
            return None, g * _products_of_others(call, saved[0])
        return None, op.apply(*_rule(ctx, g, saved))[0]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        call: _Call = ctx.call
        dual, tangent = torch.autograd.forward_ad, tangents[1]
        # Autograd has turned forward mode off, which would hide these calls from an outer `jvp`.
        with dual._set_fwd_grad_enabled(True):
            if call.name in _LINEAR:
                return _apply(call, tangent)
            saved = [dual.unpack_dual(x).primal for x in ctx.saved_tensors]
            if _needs_products_of_others(call, saved):
                terms = tangent * _products_of_others(call, saved[0])
                return _apply(call._replace(name="sum"), terms)
            # The rule is linear in `g`, so its gradient with respect to `g` is forward.
            is_reduced = call.name not in _ELEMENTWISE
            shape = reduced_shape(ctx.shape, call.axes * is_reduced, True)
            g = torch.zeros((), dtype=ctx.result_dtype, device=tangent.device).expand(shape)
            found = op.gradients(*_rule(ctx, g, saved), [tangent], [0])[0]
            assert found is not None
            return found.reshape(ctx.result_shape)


class _Transformable(_Reduced):
    """The form that `torch.func` needs, which costs more to call."""

    setup_context = staticmethod(_remember)

    @staticmethod
    def forward(call: _Call, x: Tensor) -> Tensor:  # type: ignore[override]
        return op.apply(call.kernel, [x], call.settings)[0]

    @staticmethod
    def vmap(info: Any, dims: Any, call: _Call, x: Tensor) -> Any:
        return _apply(call, x.movedim(dims[1], 0)), 0
