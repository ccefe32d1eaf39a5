"""Rewrites nodes of a traced graph as others that give the same, and fuse better."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx

from lanewise._torch import draws
from lanewise._torch.fusion.views import arguments_of

aten = torch.ops.aten
#: Their results have the order in memory of their input.
_ACTIVATIONS = {x.default for x in (aten.gelu, aten.relu, aten.silu, aten.tanh, aten.sigmoid)}
#: Their results are row-major.
_SOFTMAXES = {aten._softmax.default, aten._safe_softmax.default}


def _calls(graph: fx.Graph, target: Any) -> list[fx.Node]:
    return list(graph.find_nodes(op="call_function", target=target))


def _cast_numbers(graph: fx.Graph) -> None:
    """TorchDynamo passes a float that may change as a tensor, and casts that in its own way."""
    cast = torch.ops.prims.convert_element_type.default
    for node in _calls(graph, cast):
        source, dtype = arguments_of(node)
        if source.meta["val"].dtype == dtype and all(x.target is cast for x in node.users):
            node.replace_all_uses_with(source)
            graph.erase_node(node)
        elif node.meta["val"].dim() == 0 and not source.meta["val"].is_complex():
            node.target, node.args, node.kwargs = aten._to_copy.default, (source,), {"dtype": dtype}


def _draw_before_activations(graph: fx.Graph) -> None:
    """A draw that takes its layout from an op's input lets that op share the dropout's kernel."""
    for node in _calls(graph, torch.ops.lanewise.draw_like.default):
        model, is_row_major, *rest = arguments_of(node)
        if model.target in _ACTIVATIONS | _SOFTMAXES:
            node.args = model.args[0], is_row_major or model.target in _SOFTMAXES, *rest


def normalise(module: fx.GraphModule) -> None:
    draws.substitute(module)
    # Real strides may differ from the fake ones, and a reshape takes any.
    for node in _calls(module.graph, aten.view.default):
        node.target = aten.reshape.default
    _cast_numbers(module.graph)
    _draw_before_activations(module.graph)
