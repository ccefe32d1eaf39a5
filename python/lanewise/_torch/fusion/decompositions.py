"""Ops that are traced as others which fuse. Each returns NotImplemented to stay as it is."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.traceback import get_current_meta

aten = torch.ops.aten
_NONE, _MEAN = 0, 1
_NATIVE_DROPOUTS = torch.native_dropout, aten.native_dropout, aten.native_dropout.default


def _is_plain(x: Tensor) -> bool:
    return x.device.type in ("cpu", "cuda") and x.layout == torch.strided and not x.is_nested


def _is_alike(a: Tensor, b: Tensor) -> bool:
    sizes = zip(a.shape, b.shape, strict=False)
    return a.dim() == b.dim() and all(statically_known_true(x == y) for x, y in sizes)


def _padded(x: Tensor, dim: int, before: Any, size: Any) -> Any:
    """A row-major tensor of this size along `dim`, with zeros around `x`."""
    if not _is_plain(x) or not statically_known_true(x.shape[dim] >= 1):
        return NotImplemented

    def zeros(length: Any) -> list[Tensor]:
        if statically_known_true(length == 0):
            return []
        shape = [*x.shape]
        shape[dim] = length
        model = aten.slice(x, dim, 0, 1).expand(shape)
        return [torch.zeros_like(model, memory_format=torch.contiguous_format)]

    parts = [*zeros(before), x, *zeros(size - before - x.shape[dim])]
    return torch.cat(parts, dim).contiguous()


def _slice_backward(
    gradient: Tensor, shape: Sequence[Any], dim: int, start: Any, _: Any, step: Any
) -> Any:
    if not isinstance(start, int) or not isinstance(step, int) or step != 1:
        return NotImplemented
    before = start if start >= 0 else torch.sym_max(shape[dim] + start, 0)
    return _padded(gradient, dim, before, shape[dim])


def _select_backward(gradient: Tensor, shape: Sequence[Any], dim: int, index: Any) -> Any:
    if not isinstance(index, int) or not _is_plain(gradient):
        return NotImplemented
    dim %= len(shape)
    before = index if index >= 0 else shape[dim] + index
    return _padded(gradient.unsqueeze(dim), dim, before, shape[dim])


def _stack(parts: Sequence[Tensor], dim: int = 0) -> Any:
    """As PyTorch's own, so the strides are the same."""
    if not all(map(_is_plain, parts)) or not all(_is_alike(x, parts[0]) for x in parts):
        return NotImplemented
    shape = parts[0].shape
    dim %= len(shape) + 1
    if dim == len(shape):
        return torch.cat([x.unsqueeze(dim) for x in parts], dim)
    joined = torch.cat([*parts], dim)
    return aten._unsafe_view(joined, (*shape[:dim], len(parts), *shape[dim:]))


def _roll(x: Tensor, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Any:
    """As PyTorch's own kernel for the CPU, so the strides are the same."""
    if not x.is_cpu or not _is_plain(x) or x.dim() == 0 or len(dims) != len(shifts) or not dims:
        return NotImplemented
    if not all(statically_known_true(size > 0) for size in x.shape):
        return NotImplemented
    for shift, dim in zip(shifts, dims, strict=True):
        # A slice counts from the end, so the usual shift needs no remainder of a symbol.
        size = x.shape[dim]
        is_small = statically_known_true(shift <= size) and statically_known_true(-shift <= size)
        start = -shift if is_small else (size - shift) % size
        x = torch.cat([aten.slice(x, dim, start), aten.slice(x, dim, 0, start)], dim)
    return x


def _reflection_pad1d(x: Tensor, padding: Sequence[Any]) -> Any:
    fits = (
        isinstance(n, int) and n > 0 and statically_known_true(n < x.shape[-1]) for n in padding
    )
    if not _is_plain(x) or x.dim() not in (2, 3) or len(padding) != 2 or not all(fits):
        return NotImplemented
    left, right = aten.slice(x, -1, 1, padding[0] + 1), aten.slice(x, -1, -padding[1] - 1, -1)
    return torch.cat([left.flip(-1), x, right.flip(-1)], -1)


def _nll_loss_backward(
    gradient: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
    total_weight: Tensor,
) -> Any:
    """The forward has checked the targets."""
    is_narrow = statically_known_true(x.shape[-1] < 2**31)
    if x.dim() != 2 or not _is_plain(x) or target.dtype != torch.int64:
        return NotImplemented
    share = -(gradient / total_weight if reduction == _MEAN else gradient)
    is_counted = target != ignored
    if weight is not None:
        share = share * weight[torch.where(is_counted, target, 0)]
    dtype = torch.int32 if is_narrow else torch.int64
    classes = torch.arange(x.shape[1], dtype=dtype, device=x.device)
    chosen = torch.where(is_counted, target, -1).to(dtype)
    return torch.where(classes == chosen[:, None], share[..., None], 0)


def _batch_norm_in_inference(
    x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, eps: float
) -> Any:
    """For other layouts and dtypes, PyTorch's kernels have strides and roundings of their own."""
    dtypes = {each.dtype for each in (x, weight, bias, mean, variance) if each is not None}
    if not x.is_cpu or not _is_plain(x) or dtypes not in ({torch.float32}, {torch.float64}):
        return NotImplemented
    if not (x.is_contiguous() or x.is_contiguous(memory_format=torch.channels_last)):
        return NotImplemented
    shape, scale = (-1, *[1] * (x.dim() - 2)), (variance + eps).rsqrt()
    y = (x - mean.view(shape)) * (scale if weight is None else scale * weight).view(shape)
    return y if bias is None else y + bias.view(shape), x.new_empty(0), x.new_empty(0)


def _dropout_of_all(x: Tensor, p: Any, train: bool | None) -> Any:
    """With a `p` of 1, `dropout` draws nothing but is traced as `native_dropout`, which draws."""
    if not isinstance(p, int | float) or p != 1 or train is False:
        return NotImplemented
    written = [function for _, function in get_current_meta().get("source_fn_stack", ())[-1:]]
    if written and written[0] in _NATIVE_DROPOUTS:
        return NotImplemented
    return x * 0, torch.zeros_like(x, dtype=torch.bool)


def _can_fold(x: Tensor, target: Tensor, reduction: int) -> bool:
    is_wide = x.dtype == target.dtype and x.dtype in (torch.float32, torch.float64)
    return reduction != _NONE and _is_plain(x) and is_wide and _is_alike(x, target)


def _loss(op: Any, x: Tensor, target: Tensor, reduction: int = _MEAN, *settings: Any) -> Any:
    if not _can_fold(x, target, reduction):
        return NotImplemented
    each = op(x, target, _NONE, *settings)
    return each.mean() if reduction == _MEAN else each.sum()


def _loss_backward(
    op: Any, gradient: Tensor, x: Tensor, target: Tensor, reduction: int, *settings: Any
) -> Any:
    if not _can_fold(x, target, reduction):
        return NotImplemented
    each = gradient.expand(x.shape)
    return op(each / x.numel() if reduction == _MEAN else each, x, target, _NONE, *settings)


def _for_losses(function: Callable[..., Any], suffix: str) -> dict[Any, Callable[..., Any]]:
    ops = (getattr(aten, f"{x}_loss{suffix}").default for x in ("mse", "smooth_l1", "huber"))
    return {op: functools.partial(function, op) for op in ops}


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.slice_backward.default: _slice_backward,
    aten.select_backward.default: _select_backward,
    aten._native_batch_norm_legit_no_training.default: _batch_norm_in_inference,
    aten.native_dropout.default: _dropout_of_all,
    aten.stack.default: _stack,
    aten.roll.default: _roll,
    aten.reflection_pad1d.default: _reflection_pad1d,
    aten.nll_loss_backward.default: _nll_loss_backward,
    **_for_losses(_loss, ""),
    **_for_losses(_loss_backward, "_backward"),
}
