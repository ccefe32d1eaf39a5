"""Formulas and reductions on tensors that require a gradient."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import lanewise as lw
from bench.report import table, verdict
from bench.timing import interleave, timer_of

TARGET = 1.2


def _swiglu(x: Tensor, gate: Tensor) -> Tensor:
    return functional.silu(gate) * x


def _biased(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return (x * scale + shift).tanh()


def _spline(knots: Tensor, x: Tensor) -> Tensor:
    place = (x * 32 + 128).clamp(0, 254)
    i = place.long()
    return torch.lerp(knots[i], knots[i + 1], place - i)


def _with_backward(function: Callable[..., Tensor], inputs: list[Tensor], seed: Tensor) -> Any:
    return torch.autograd.grad(function(*inputs), inputs, seed)


def _row(
    title: str,
    functions: tuple[Any, Any],
    shapes: Sequence[tuple[int, ...]],
    rounds: int,
    *,
    has_backward: bool = True,
    target: float | None = None,
) -> list[str]:
    """`functions` are eager's and ours."""
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    seed = torch.randn_like(functions[0](*inputs))
    calls: list[Any] = [
        (_with_backward, function, inputs, seed) if has_backward else (function, *inputs)
        for function in functions
    ]
    wanted, found = (function(*args) for function, *args in calls)
    for ours, eager in zip(found, wanted, strict=True):
        torch.testing.assert_close(ours, eager, rtol=0, atol=1e-4 * eager.abs().max().item())
    seconds = interleave({"eager": timer_of(*calls[0]), "ours": timer_of(*calls[1])}, rounds)
    ratio = seconds["eager"] / seconds["ours"]
    judged = [f"{ratio:.2f}", "", ""] if target is None else verdict(ratio, target)
    return [title, *(f"{time * 1e6:.1f}" for time in seconds.values()), *judged]


def section(rounds: int) -> str:
    swiglu, biased, spline = ((x, lw.pointwise(x)) for x in (_swiglu, _biased, _spline))
    small, large = [(64, 64), (64, 64)], (4096, 256)
    rows = [
        _row("SwiGLU, 64 by 64, forward", swiglu, small, rounds, has_backward=False, target=TARGET),
        _row("the same with its backward", swiglu, small, rounds, target=TARGET),
        _row("scale, shift and tanh, with backward", biased, [large, (256,), (256,)], rounds),
        _row("a spline of 256 knots, with backward", spline, [(256,), large], rounds),
    ]
    for name in ("softmax", "log_softmax", "logsumexp", "var", "amax"):
        eager, ours = (functools.partial(getattr(x, name), dim=-1) for x in (torch, lw))
        rows.append(_row(f"`{name}` of rows, with backward", (eager, ours), [large], rounds))
    return table(["Case", "Eager, µs", "Lanewise, µs", "Eager ÷ ours", "Target", ""], rows)
