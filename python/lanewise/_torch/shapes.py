"""What a formula gives for tensors that have no data, and whose sizes may be symbols."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import torch

from lanewise import _core
from lanewise._torch import bridge

#: Stands for a size that depends on data.
_SOME_SIZE = 2


def hint(number: Any) -> Any:
    """The value that a symbol has in the call that is being traced. It adds no guard."""
    if not isinstance(number, torch.SymInt | torch.SymFloat | torch.SymBool):
        return number
    return number.node.pytype(_SOME_SIZE if number.node.hint is None else number.node.hint)


def hints(numbers: Iterable[Any]) -> list[int]:
    return [hint(number) for number in numbers]


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def form_of(value: Any, device: str | None = None) -> Any:
    """A tensor's dtype, shape, strides and device, or a number, as the extension takes them."""
    if not isinstance(value, torch.Tensor):
        return hint(value)
    place = device or str(value.device)
    return name_of(value.dtype), hints(value.shape), hints(value.stride()), place


def infer(trace: _core.Trace, operands: Sequence[Any]) -> list[tuple[torch.dtype, list[int]]]:
    """For each result, its dtype and its dimensions from the slowest to the fastest."""
    bridge.connect()
    forms = [form_of(x, "cpu") for x in operands]
    return [
        (
            getattr(torch, dtype),
            sorted(range(len(shape)), key=lambda i: (-strides[i], shape[i] == 1)),
        )
        for dtype, shape, strides in _core.infer(trace, forms)
    ]


def reduced_shape(shape: Sequence[int], axes: int, keeps_dims: bool) -> tuple[int, ...]:
    """Bit 0 of `axes` stands for the last dimension."""
    marked = [(size, axes >> (len(shape) - 1 - dim) & 1) for dim, size in enumerate(shape)]
    return tuple(
        1 if is_reduced else size for size, is_reduced in marked if keeps_dims or not is_reduced
    )
