"""The strides that eager gives each result. Those of a graph's fake values can be wrong.

So an op that meets anything but row-major tensors is rehearsed once, on zeros.
"""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.utils._pytree import tree_leaves, tree_map

from lanewise._torch.shapes import hint, hints

aten = torch.ops.aten
_KEY = "lanewise_strides"
#: Their results are always row-major, and a rehearsal would be costly.
_PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.baddbmm}
#: These draw random numbers, or have a result whose shape depends on the data.
_UNREPEATABLE = {torch.Tag.nondeterministic_seeded, torch.Tag.dynamic_output_shape}


def strides_of(node: fx.Node) -> list[int]:
    """For the sizes of the call that is being traced."""
    return node.meta.get(_KEY) or hints(node.meta["val"].stride())


class _Layout(NamedTuple):
    shape: list[int]
    strides: list[int]
    dtype: torch.dtype
    device: torch.device

    def is_row_major(self) -> bool:
        expected = 1
        for size, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if stride != expected:
                return False
            expected *= size
        return True

    def zeros(self, device: str | None) -> torch.Tensor:
        made = torch.empty_strided(*self[:2], dtype=self.dtype, device=device or self.device)
        if not made.is_meta:
            made.untyped_storage().fill_(0)  # type: ignore[attr-defined]
        return made


def _layout(fake: torch.Tensor, strides: list[int]) -> _Layout:
    return _Layout(hints(fake.shape), strides, fake.dtype, fake.device)


def _is_strided(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def _sample(node: fx.Node) -> Any:
    """A layout or a number. Anything else stays a node, with which no op can be rehearsed."""
    value = node.meta.get("val", node)
    if _is_strided(value):
        return _layout(value, strides_of(node))
    return hint(value) if isinstance(hint(value), int | float) else node


def _is_layout(value: object) -> bool:
    return isinstance(value, _Layout)


def _rehearse(op: Any, arguments: Any) -> Any:
    """The strides of its result, or a list of them. None if it does not take zeros."""
    is_harmless = op.namespace == "aten" and not _UNREPEATABLE.intersection(op.tags)
    device = None if is_harmless and not op.is_view else "meta"
    with torch.utils._python_dispatch._disable_current_modes(), torch.no_grad():
        try:
            args, kwargs = tree_map(
                lambda x: x.zeros(device) if _is_layout(x) else x, arguments, is_leaf=_is_layout
            )
            returned = op(*args, **kwargs)
        except Exception:  # Any op may be here, a user's too. The fake strides then stand.
            return None
    return tree_map(lambda x: list(x.stride()) if _is_strided(x) else None, returned)


def find_strides(graph: fx.Graph) -> None:
    """Notes them for `strides_of`, and makes each view a reshape, which takes any strides."""
    rehearsed: dict[str, Any] = {}
    for node in graph.nodes:
        if node.target is aten.view.default:
            node.target = aten.reshape.default
        if node.target is operator.getitem and (parts := node.args[0].meta.get(_KEY)):
            node.meta[_KEY] = parts[node.args[1]]
        op, results = node.target, tree_leaves(node.meta.get("val"))
        if not (isinstance(op, torch._ops.OpOverload) and any(map(_is_strided, results))):
            continue
        arguments = fx.map_arg((node.args, dict(node.kwargs)), _sample)
        fakes = tree_leaves([x.meta.get("val") for x in (node, *node.all_input_nodes)])
        layouts = [
            *filter(_is_layout, tree_leaves(arguments, is_leaf=_is_layout)),
            *(_layout(x, hints(x.stride())) for x in fakes if _is_strided(x)),
        ]
        if op.overloadpacket not in _PRODUCTS and not all(x.is_row_major() for x in layouts):
            call = f"{op}{arguments}"
            if call not in rehearsed:
                rehearsed[call] = _rehearse(op, arguments)
            node.meta[_KEY] = rehearsed[call]
