"""Cuts the graph of a training step into a forward and a backward, and keeps each draw its own."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx
from torch._functorch import config
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition

from lanewise._torch.fusion.views import arguments_of

_MARK = "lanewise_distinct"


def _draws(node: fx.Node) -> bool:
    op = node.target
    if not isinstance(op, torch._ops.OpOverload):
        return False
    if torch.Tag.nondeterministic_seeded not in op.tags:
        return False
    # Attention has the tag whether or not it drops anything.
    given = zip(op._schema.arguments, arguments_of(node), strict=True)
    return not any(parameter.name == "dropout_p" and x == 0 for parameter, x in given)


def _may_draw(node: fx.Node) -> bool:
    """A custom or higher-order op need not say that it draws."""
    op = node.target
    is_opaque = isinstance(op, torch._ops.OperatorBase)
    return _draws(node) or (is_opaque and op.namespace not in ("aten", "prims", "lanewise"))


def _merge_repeats(graph: fx.Graph) -> fx.Graph:
    """PyTorch's pass knows only some random ops, and would make one call of two `randn_like`."""
    for node in filter(_may_draw, graph.nodes):
        node.update_kwarg(_MARK, node.name)
    merged: fx.Graph = fx_graph_cse(graph)
    for node in merged.nodes:
        if _MARK in node.kwargs:
            node.kwargs = {name: x for name, x in node.kwargs.items() if name != _MARK}
    return merged


def partition(
    joint: fx.GraphModule, inputs: Any, **options: Any
) -> tuple[fx.GraphModule, fx.GraphModule]:
    """The backward computes cheap ops again, where they fuse, in place of reading saved results."""
    if config.cse:
        joint.graph = _merge_repeats(joint.graph)
    with config.patch(cse=False):  # type: ignore[attr-defined]
        forward, backward = min_cut_rematerialization_partition(joint, inputs, **options)
    # Under a checkpoint a draw has been wrapped in an op that restores the generator.
    drawn = {x.name for x in forward.graph.nodes if _draws(x)}
    for node in backward.graph.nodes:
        if node.name in drawn and _draws(node):
            raise RuntimeError(
                f"the backward would call {node.target} again and get other random numbers; raise "
                "activation_memory_budget, or save memory with torch.utils.checkpoint"
            )
    return forward, backward
