"""A call of a formula that autograd, a tracer or a transform has to see."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lanewise import _core
from lanewise._base import checks
from lanewise._base.config import Config
from lanewise._torch import op
from lanewise._torch.kernels import kernel_for
from lanewise._trace.traced import Traced

_NUMBERS = (numbers.Complex, np.bool_, torch.SymInt, torch.SymFloat, torch.SymBool)


def _has_data_here_or_none(x: Tensor) -> bool:
    return (
        x.layout == torch.strided
        and (x.is_cpu or x.is_cuda or x.is_meta or x.device.type == "npu")
        and not (x.is_quantized or x.is_nested)
    )


def _given(out: Any) -> list[Any]:
    return [x for x in checks.outs_of(out) if x is not None]


def check_out(name: str, tensors: Sequence[Tensor], out: Any) -> None:
    outs = _given(out)
    if outs and torch.is_grad_enabled() and any(x.requires_grad for x in (*tensors, *outs)):
        raise RuntimeError(
            f"{name}: a tensor requires a gradient, and a call with 'out' records none; "
            "leave 'out' out, or call under torch.no_grad()"
        )


def write_out(name: str, results: Sequence[Tensor], out: Any) -> Sequence[Tensor]:
    """Writes by PyTorch's own ops, which autograd and the tracers know."""
    if out is None:
        return results
    outs = checks.one_out_each(out, len(results), name)
    pairs = [(target, x) for target, x in zip(outs, results, strict=True) if target is not None]
    for target, result in pairs:
        if target.shape != result.shape and target.numel() != 0:
            raise ValueError(
                f"{name}: 'out' has shape {tuple(target.shape)}, but the result has shape "
                f"{tuple(result.shape)}"
            )
        if _category(result.dtype) > _category(target.dtype):
            raise TypeError(
                f"{name}: 'out' has dtype {target.dtype}, and PyTorch does not cast a "
                f"{result.dtype} result to that"
            )
    for target, result in pairs:
        (target if target.shape == result.shape else target.resize_(result.shape)).copy_(result)
    return [x if target is None else target for target, x in zip(outs, results, strict=True)]


def _category(dtype: torch.dtype) -> int:
    """Written out, since TorchDynamo cannot follow `torch.can_cast`."""
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def call(traced: Traced, operands: list[Any], out: object, config: object) -> Any:
    """Hands a call that cannot be right back to the extension, which says why."""
    trace, outs = traced.trace, _given(out)
    assert trace is not None
    tensors = [x for x in operands if isinstance(x, Tensor)]
    rest = [x for x in operands if not isinstance(x, Tensor)]
    if (
        _core.calls_are_deferred()
        or not (config is None or isinstance(config, Config))
        or not all(isinstance(x, _NUMBERS) for x in rest)
        or not all(isinstance(x, Tensor) and _has_data_here_or_none(x) for x in tensors + outs)
    ):
        return NotImplemented
    check_out(trace.name, tensors, out)
    rest = [x.item() if isinstance(x, np.generic) else x for x in rest]
    is_tensor = tuple(isinstance(x, Tensor) for x in operands)
    kernel = kernel_for(trace, is_tensor, config, traced.gradients)
    if tensors:
        results = op.apply(kernel, tensors, rest)
    else:
        results = [torch.as_tensor(np.asarray(x)) for x in kernel.run((), rest)]
    results = write_out(trace.name, results, out)
    return tuple(results) if trace.returns_tuple else results[0]
