"""ATen's views, as the few kinds that the fuser knows."""

from __future__ import annotations

import operator
from typing import Any, Literal, NamedTuple

import torch
from torch import fx

from lanewise._torch.fusion.sizes import Size, shape_of, size_of

aten = torch.ops.aten
RESHAPES = {aten.reshape, aten._unsafe_view, aten.squeeze, aten.unsqueeze, aten.alias, aten.detach}
_SPLITS = {aten.split, aten.split_with_sizes}


class View(NamedTuple):
    kind: Literal["reshape", "permute", "expand", "slice", "select"]
    arguments: tuple[Size, ...]

    def of(self, base: torch.Tensor, arguments: list[int]) -> Any:
        """PyTorch's own view, for these values of the arguments."""
        op = getattr(aten, self.kind)
        return op(base, *arguments) if self.kind in ("slice", "select") else op(base, arguments)


class Viewed(NamedTuple):
    """An operand that is a view which the graph has no node for."""

    base: fx.Node
    views: tuple[View, ...]


def _packet(node: object) -> object:
    return getattr(getattr(node, "target", None), "overloadpacket", None)


def arguments_of(node: fx.Node) -> list[Any]:
    """All that the op's schema has, in order."""
    schema: Any = node.target
    rest = schema._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(x.name, x.default_value) for x in rest)]


def _size_given(argument: Any) -> Size:
    return size_of(argument.meta["val"] if isinstance(argument, fx.Node) else argument)


def _as_view(node: fx.Node) -> View | None:
    packet, rank = _packet(node), node.meta["val"].dim()
    if rank == 0 and packet in (aten.permute, aten.t, aten.transpose):
        return View("reshape", ())
    if packet in RESHAPES:
        return View("reshape", shape_of(node))
    if packet is aten.expand:
        return View("expand", shape_of(node))
    if packet is aten.permute:
        return View("permute", tuple(dim % rank for dim in arguments_of(node)[1]))
    if packet in (aten.t, aten.transpose):
        first, second = (dim % rank for dim in arguments_of(node)[1:] or (0, -1))
        return View("permute", tuple({first: second, second: first}.get(i, i) for i in range(rank)))
    if packet is aten.select:
        return View("select", tuple(map(_size_given, arguments_of(node)[1:])))
    if packet is aten.slice:
        dim, start, end, step = arguments_of(node)[1:]
        ends = 0 if start is None else start, 2**63 - 1 if end is None else end
        return View("slice", tuple(map(_size_given, (dim, *ends, step))))
    return None


def view_of(node: fx.Node) -> tuple[Any, View] | None:
    """For a node that is a strided tensor: what it is a view of, and how."""
    if node.target is operator.getitem and _packet(node.args[0]) in _SPLITS:
        split: Any = node.args[0]
        base, _, dim = arguments_of(split)
        lengths = [size_of(part.shape[dim]) for part in split.meta["val"]]
        index: Any = node.args[1]
        return base, View("slice", (dim, sum(lengths[:index]), sum(lengths[: index + 1]), 1))
    view = _as_view(node)
    return None if view is None else (node.args[0], view)
