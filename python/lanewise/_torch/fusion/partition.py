"""Cuts the graph of a training step into a forward and a backward, with the results of eager."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx
from torch._functorch import config
from torch._functorch.compile_utils import fx_graph_cse
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor import config as inductor_config
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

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


def _is_distinct(node: fx.Node) -> bool:
    """Whether a call with equal arguments may give another result."""
    op: Any = node.target
    if not isinstance(op, torch._ops.OpOverload | torch._ops.HigherOrderOperator):
        return False
    # A custom or higher-order op need not say that it draws.
    is_opaque = op.namespace not in ("aten", "prims", "lanewise")
    numbers = (x for x in tree_leaves((node.args, node.kwargs)) if isinstance(x, float))
    return is_opaque or _draws(node) or "-0.0" in map(repr, numbers)


def _merge_repeats(graph: fx.Graph) -> fx.Graph:
    """PyTorch's pass knows only some random ops, and would make one call of two `randn_like`."""
    for node in filter(_is_distinct, graph.nodes):
        node.update_kwarg(_MARK, node.name)
    merged: fx.Graph = fx_graph_cse(graph)
    for node in merged.nodes:
        if _MARK in node.kwargs:
            node.kwargs = {name: x for name, x in node.kwargs.items() if name != _MARK}
    return merged


def keeping_unused_draws(keeps: bool = True) -> Any:
    """A context. A draw moves the generator, so later numbers depend on it even if it is unused.

    FX reads this setting of Inductor's whatever the backend.
    """
    return inductor_config.patch(fallback_random=keeps)


def _needed_by(graph: fx.Graph, results: list[Any]) -> set[fx.Node]:
    needed = {x for x in results if isinstance(x, fx.Node)}
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(node.all_input_nodes)
    return needed


def _stray_draws(graph: fx.Graph, num_fwd_outputs: int) -> list[fx.Node]:
    """The draws that eager makes in the forward, though no result of the forward needs them."""
    results = tree_leaves(graph.output_node().args)
    early, used = _needed_by(graph, results[:num_fwd_outputs]), _needed_by(graph, results)
    late: set[fx.Node] = set()
    for node in graph.nodes:
        if node in late or (node.op == "placeholder" and "tangents" in node.name):
            late.update([node, *node.users])
    draws = (x for x in graph.nodes if x not in early and x not in late and _draws(x))
    return [x for x in draws if x not in used or x.meta.get("partitioner_tag") == "is_forward"]


def _splice_outputs(graph: fx.Graph, place: int, removed: int, added: list[fx.Node]) -> None:
    output = graph.output_node()
    values = tree_leaves(output.args)
    output.args = ((*values[:place], *added, *values[place + removed :]),)
    if kinds := output.meta.get("desc"):
        output.meta["desc"] = [*kinds[:place], *[None] * len(added), *kinds[place + removed :]]


def partition(
    joint: fx.GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[fx.GraphModule, fx.GraphModule]:
    """The backward computes cheap ops again, where they fuse, in place of reading saved results."""
    if config.cse:
        joint.graph = _merge_repeats(joint.graph)
    # As results of the forward, the stray draws stay there and reach no other graph.
    stray = _stray_draws(joint.graph, num_fwd_outputs)
    for node in stray:
        node.meta.pop("recompute", None)
    _splice_outputs(joint.graph, num_fwd_outputs, 0, stray)
    with config.patch(cse=False), keeping_unused_draws(False):
        forward, backward = min_cut_rematerialization_partition(
            joint, inputs, num_fwd_outputs=num_fwd_outputs + len(stray), **options
        )
    _splice_outputs(forward.graph, num_fwd_outputs, len(stray), [])
    forward.recompile()
    # Under a checkpoint a draw has been wrapped in an op that restores the generator.
    drawn = {x.name for x in forward.graph.nodes if _draws(x)}
    for node in backward.graph.nodes:
        if node.name in drawn and _draws(node):
            raise RuntimeError(
                f"the backward would call {node.target} again and get other random numbers; raise "
                "activation_memory_budget, or save memory with torch.utils.checkpoint"
            )
    return forward, backward


def _storage(node: Any) -> StorageWeakRef | None:
    value = node.meta.get("val") if isinstance(node, fx.Node) else None
    is_strided = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return StorageWeakRef(value.untyped_storage()) if is_strided else None  # type: ignore[union-attr]


def save_copies_of_written_inputs(forward: fx.GraphModule) -> None:
    """The partitioner may save an input where eager saves a value made from it.

    If the function then writes that input, as it does a running mean, the backward would raise.
    """
    about = getattr(torch._guards.TracingContext.try_get(), "fw_metadata", None)
    if about is None:
        return
    graph, tokens = forward.graph, len(about.tokens)
    inputs = zip(graph.find_nodes(op="placeholder")[tokens:], about.input_info, strict=False)
    written = {_storage(node) for node, use in inputs if use.mutates_data} - {None}
    for place, saved in enumerate(tree_leaves(graph.output_node().args)):
        if place >= tokens + about.num_forward and _storage(saved) in written:
            with graph.inserting_before(graph.output_node()):
                copy = graph.call_function(torch.ops.aten.clone.default, (saved,))
            with saved.meta["val"].fake_mode:
                copy.meta["val"] = saved.meta["val"].clone()
            _splice_outputs(graph, place, 1, [copy])
    forward.recompile()
