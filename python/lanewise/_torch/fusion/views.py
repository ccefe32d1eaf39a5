"""Views as steps that can be taken on any tensor of the same shape.

A view of a pointwise op is that op on the same view of its operands. So a chain of steps is handed
down from an op to those before it, until it meets a tensor that is in memory.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import fx

from lanewise._torch.fusion.sizes import Shape, Size, Sizes, shape_of, size_of
from lanewise._torch.fusion.strides import strides_of
from lanewise._torch.shapes import hints

aten = torch.ops.aten
_RESHAPES = {aten.reshape, aten._unsafe_view, aten.squeeze, aten.unsqueeze, aten.alias, aten.detach}
_SPLITS = {aten.split, aten.split_with_sizes}


class Step(NamedTuple):
    #: A "broadcast" is the "expand" that an op does by itself.
    kind: Literal["reshape", "permute", "expand", "broadcast", "slice", "select"]
    arguments: tuple[Size, ...]

    def take(
        self, call: Callable[..., Any], tensor: Any, size: Callable[[Size], Any], reshape: str
    ) -> Any:
        """`call(method, tensor, *arguments)` takes the step, or records it."""
        arguments = [size(x) for x in self.arguments]
        if self.kind == "slice":
            return call(aten.slice.Tensor, tensor, *arguments)
        if self.kind == "select":
            return call(torch.select, tensor, *arguments)
        method = {"reshape": reshape, "broadcast": "expand"}.get(self.kind, self.kind)
        return call(method, tensor, arguments)


Chain = tuple[Step, ...]


def _packet(node: object) -> object:
    return getattr(getattr(node, "target", None), "overloadpacket", None)


def arguments_of(node: fx.Node) -> list[Any]:
    """All that the op's schema has, in order."""
    schema: Any = node.target
    rest = schema._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(x.name, x.default_value) for x in rest)]


def _size_given(argument: Any) -> Size:
    return size_of(argument.meta["val"] if isinstance(argument, fx.Node) else argument)


def _step_of(node: fx.Node) -> Step | None:
    packet, rank = _packet(node), node.meta["val"].dim()
    if packet in _RESHAPES:
        return Step("reshape", shape_of(node))
    if packet is aten.expand:
        return Step("expand", shape_of(node))
    if packet is aten.permute:
        return Step("permute", tuple(dim % rank for dim in arguments_of(node)[1]))
    if packet in (aten.t, aten.transpose):
        first, second = (dim % rank for dim in arguments_of(node)[1:] or (0, -1))
        return Step("permute", tuple({first: second, second: first}.get(i, i) for i in range(rank)))
    if packet is aten.select:
        return Step("select", tuple(map(_size_given, arguments_of(node)[1:])))
    if packet is aten.slice:
        dim, start, end, step = arguments_of(node)[1:]
        ends = 0 if start is None else start, 2**63 - 1 if end is None else end
        return Step("slice", tuple(map(_size_given, (dim, *ends, step))))
    return None


def view_of(node: fx.Node) -> tuple[Any, Step] | None:
    """For a node that is a strided tensor with dimensions: what it is a view of, and how."""
    if node.target is operator.getitem and _packet(node.args[0]) in _SPLITS:
        split: Any = node.args[0]
        base, _, dim = arguments_of(split)
        lengths = [size_of(part.shape[dim]) for part in split.meta["val"]]
        index: Any = node.args[1]
        return base, Step("slice", (dim, sum(lengths[:index]), sum(lengths[: index + 1]), 1))
    step = _step_of(node)
    return None if step is None else (node.args[0], step)


def before(shape: Shape, step: Step, chain: Chain) -> Chain:
    """`step` on a tensor of this shape, and then `chain`. Steps that cancel are dropped."""
    if chain and chain[0].kind == step.kind and step.kind in ("reshape", "permute", "broadcast"):
        then = chain[0].arguments
        merged = tuple(step.arguments[i] for i in then) if step.kind == "permute" else then
        return before(shape, Step(step.kind, merged), chain[1:])
    identity = tuple(range(len(shape))) if step.kind == "permute" else shape
    is_idle = step.kind not in ("slice", "select") and step.arguments == identity
    return chain if is_idle else (step, *chain)


def keeps_each_element_once(chain: Chain) -> bool:
    return all(step.kind in ("reshape", "permute") for step in chain)


def repeats_elements(chain: Chain) -> bool:
    return any(step.kind in ("expand", "broadcast") for step in chain)


def can_view(node: fx.Node, chain: Chain, sizes: Sizes) -> bool:
    """Whether the node's strides let it take these steps with no copy."""
    if all(step.kind != "reshape" for step in chain):
        return True

    def call(method: Any, tensor: torch.Tensor, *arguments: Any) -> Any:
        return (getattr(torch.Tensor, method) if isinstance(method, str) else method)(
            tensor, *arguments
        )

    value = node.meta["val"]
    with torch.utils._python_dispatch._disable_current_modes():
        base = tensor = torch.empty_strided(hints(value.shape), strides_of(node), device="meta")
        try:
            # On meta tensors, `view` accepts some strides that it refuses on real ones.
            for step in chain:
                tensor = step.take(call, tensor, sizes.hint, "reshape")
        except (RuntimeError, ValueError):
            return False
        return bool(torch._C._is_alias_of(tensor, base))  # type: ignore[attr-defined]
