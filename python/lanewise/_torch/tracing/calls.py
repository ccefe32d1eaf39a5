"""Calls of PyTorch's whose result depends on a mode, or that make a tensor."""

from __future__ import annotations

import functools
from typing import Any

import torch

from lanewise._torch.tracing import custom
from lanewise._trace import library
from lanewise._trace.reads import Read, mapped
from lanewise._trace.values import Array, Number

_KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA", "npu": "AutocastPrivateUse1"}
#: Autocast gives these the widest dtype among their operands, as promotion does.
_PROMOTED = ("addcdiv", "addcmul", "atan2")
_QUESTIONS = ("is_floating_point", "is_complex", "is_signed")


@functools.cache
def _runs_in_float32(op: str, device: str) -> bool:
    packet = getattr(torch.ops.aten, op, None)
    if packet is None or device not in _KEYS or op in _PROMOTED:
        return False
    names = [getattr(packet, overload).name() for overload in packet.overloads()]
    known = filter(torch._C._dispatch_has_kernel, names)
    return any(torch._C._dispatch_has_kernel_for_dispatch_key(x, _KEYS[device]) for x in known)


def autocast(tracing: Any, name: str, args: Any, options: dict[str, Any]) -> Any:
    """The arguments of an op, as autocast would hand them to it."""
    halves = [x for x in (*args, *options.values()) if isinstance(x, Array) and x._type.is_half]
    if not halves:
        return args, options
    # PyTorch divides a number by a tensor through the reciprocal.
    op = "reciprocal" if name == "div" and args and not isinstance(args[0], Array) else name
    device = torch.device(halves[0]._form.device).type
    if not _runs_in_float32(op, device):
        return args, options
    tracing.reads.pin(tracing.reads.call(torch.is_autocast_enabled, [device], path="autocast"))
    if not torch.is_autocast_enabled(device):
        return args, options

    def widened(x: object) -> object:
        return tracing.convert(x, "float32") if any(x is half for half in halves) else x

    return mapped(widened, (args, options))


def call(watcher: Any, read: Read, args: Any, kwargs: dict[str, Any]) -> tuple[Any] | None:
    """The result, or None if the call is like any other."""
    function, tracing = read.value, watcher.tracing
    owner = getattr(function, "__self__", None)
    if isinstance(owner, type) and issubclass(owner, torch.autograd.Function):
        return (custom.apply(watcher, owner, args, kwargs),)
    if function is torch.is_grad_enabled:
        is_callers = tracing.reads.pin(tracing.reads.call(function, [], path="grad mode"))
        return (is_callers and torch.is_grad_enabled(),)
    first = args[0] if args else None
    if isinstance(first, Array) and function.__name__ in _QUESTIONS:
        return (getattr(first, function.__name__)(),)
    if function is torch.result_type:
        return (function(*map(_sample, args)),)
    if function not in (torch.tensor, torch.as_tensor) or kwargs.get("requires_grad"):
        return None
    if isinstance(first, Array):
        moved = first.to(*args[1:], **kwargs)
        return (moved if function is torch.as_tensor else library.detach(tracing.copy(moved)),)
    if isinstance(first, Number) and tracing.form.is_tensor:
        # The number stays an operand, and no tensor is made at each call.
        return (tracing.convert(first, kwargs.get("dtype") or function(first._kind(1)).dtype),)
    return None


def _sample(value: Any) -> Any:
    if isinstance(value, Array):
        shape = (1,) * (value._type.standing == "array")
        return torch.empty(shape, dtype=getattr(torch, value._type.dtype), device="meta")
    return value._kind(1) if isinstance(value, Number) else value
