"""A typical call of each op that can be taken over, on tensors of a chosen kind."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from lanewise._torch.overloads import Overload, reductions, to_override

#: Where the plainest overload is not the one that programs spend their time in.
_PREFERRED = {"copy": "aten::clone", "fill": "aten::fill_", "clamp": "aten::clamp"}
_CONDITIONS = {"condition", "mask"}
_SETTINGS = {"reduction": 0, "min": 1, "max": 2, "min_val": 0, "max_val": 2, "approximate": "none"}
#: On integers, PyTorch truncates it and divides by it, and a zero ends the process.
_SETTINGS["beta"] = 1
#: Where numbers between 0 and 1 are not typical: an argument's place, and their scale and shift.
_STRETCHED = {
    "acosh": (0, 1, 1),
    **dict.fromkeys(("celu", "elu"), (0, 4, -2)),
    **dict.fromkeys(("hermite_polynomial_h", "hermite_polynomial_he"), (1, 10, 0)),
}
_BY_TYPE = {"number": 1, "float": 0.5, "int": 2, "bool": False}


class Specimen(NamedTuple):
    function: Callable[..., Any]
    args: list[Any]
    kwargs: dict[str, Any]
    device: str


def _schema(overload: Overload) -> Any:
    return torch._C._get_schema(overload.name, overload.overload_name)


@functools.cache
def _typical(op: str) -> Overload | None:
    def oddness(overload: Overload) -> tuple[object, ...]:
        schema = _schema(overload)
        tensors = sum(str(x.type) == "Tensor" for x in schema.arguments)
        is_other = overload.name != _PREFERRED.get(op)
        return overload.takes_lists, is_other, schema.is_mutable, -tensors, len(schema.arguments)

    return min(
        (x for x in to_override() + reductions() if x.rule.op == op), key=oddness, default=None
    )


@functools.lru_cache(16)
def _numbers(dtype: torch.dtype, count: int, device: str) -> torch.Tensor:
    """Inside the domain of nearly every op, and never zero but for bools."""
    if device != "cpu":
        return _numbers(dtype, count, "cpu").to(device)
    numbers = torch.rand(count, generator=torch.Generator().manual_seed(count))
    if dtype == torch.bool:
        return numbers < 0.5
    if dtype.is_complex:
        return torch.complex(numbers + 0.1, numbers.flip(0)).to(dtype)
    return (0.05 + 0.9 * numbers if dtype.is_floating_point else 1 + 6 * numbers).to(dtype)


def laid_out(
    layout: str, elements: int, dtype: torch.dtype, place: int, device: str = "cpu"
) -> torch.Tensor:
    """The operand at `place` of a call of this kind. `elements` is a power of two."""
    side = 1 << elements.bit_length() // 2
    width = {"rows": max(64, side), "short rows": min(side, 16)}.get(layout, side)
    height = max(2, elements // width)
    pitch = {"rows": width + 16, "short rows": 2 * width, "strided": 2 * width}.get(layout, width)
    whole = _numbers(dtype, height * pitch, device).roll(place).view(height, pitch)
    if layout == "transposed" and place == 1:
        return whole.view(width, height).T
    return whole[:, ::2] if layout == "strided" else whole[:, :width]


def _rows_of(layout: str, elements: int, dtype: torch.dtype, place: int) -> torch.Tensor:
    """For a reduction, whose layouts are one row, long rows, short rows, and columns."""
    if layout == "strided":
        return laid_out(layout, elements, dtype, place)
    side = max(64, 1 << elements.bit_length() // 2)
    count = max(elements, 2 * side)
    width = {"contiguous": count, "short rows": 16}.get(layout, side)
    return _numbers(dtype, count, "cpu").roll(place).view(-1, width)


def specimen(
    op: str, layout: str, elements: int, dtype: torch.dtype, device: str = "cpu"
) -> Specimen | None:
    """None if the op has no call of this kind."""
    overload = _typical(op)
    if overload is None or (overload.rule.gives and device != "cpu"):
        return None
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    tensors = 0
    for argument in _schema(overload).arguments:
        value: Any = _SETTINGS.get(argument.name)
        if argument.name == "dim":
            dim = 0 if layout == "transposed" else 1
            value = [dim] if "List" in str(argument.type) else dim
        elif argument.name == "normalized_shape":
            args[0] = args[0].T if layout == "transposed" else args[0]
            value = args[0].shape[1:]
        elif argument.name in ("weight", "bias") and overload.rule.gives:
            value = _numbers(dtype, args[0].shape[1], device)
        elif argument.name == "input_dtype":
            value = dtype
        elif str(argument.type) == "Tensor" and overload.rule.gives:
            value = _rows_of(layout, elements, dtype, len(args))
        elif str(argument.type) == "Tensor":
            own = torch.bool if argument.name in _CONDITIONS else dtype
            value = laid_out(layout, elements, own, tensors, device)
            tensors += 1
        elif value is None and argument.has_default_value():
            value = argument.default_value
        elif value is None:
            value = _BY_TYPE.get(str(argument.type))
        if argument.kwarg_only:
            kwargs[argument.name] = value
        else:
            args.append(value)
    if op in _STRETCHED and dtype.is_floating_point:
        place, scale, shift = _STRETCHED[op]
        args[place].copy_(args[place].double() * scale + shift)
    if layout == "transposed" and op == "copy":
        args[0], kwargs["memory_format"] = args[0].T, torch.contiguous_format
    elif layout == "transposed" and tensors < 2 and not overload.rule.gives:
        return None
    function = torch._C._get_operation_overload(overload.name, overload.overload_name)[0]
    return Specimen(function, args, kwargs, device)
