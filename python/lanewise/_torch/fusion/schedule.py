"""Asks the fuser in what order a graph's nodes run, and which results are stored."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import fx
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

from lanewise import _core
from lanewise._torch.fusion import views
from lanewise._torch.fusion.sizes import Sizes, size_of
from lanewise._torch.fusion.survey import Survey, is_plain
from lanewise._torch.shapes import form_of


class Kernel(NamedTuple):
    name: str
    results: list[fx.Node]


class Schedule:
    """For the sizes of the call that is being traced. It is right for any other too."""

    def __init__(self, graph: fx.Graph, survey: Survey, sizes: Sizes) -> None:
        self._survey, self._sizes = survey, sizes
        self._graph = _core.TensorGraph()
        self._values: dict[fx.Node, int] = {}
        #: The first result of each call.
        self._calls: dict[fx.Node, int] = {}
        foreign = {}
        for node in graph.nodes:
            if not (self._add_lazy(node) or node in survey.tuples or node in survey.measures):
                foreign[self._add_foreign(node)] = node

        steps = self._graph.fuse()
        by_buffer = {self._graph.buffer_of(self._values[x]): x for x in survey.ops}
        #: Each is a node that PyTorch runs, or a kernel.
        self.steps: list[fx.Node | Kernel] = [
            foreign[origin]
            if name is None
            else Kernel(name, [by_buffer[x] for x in written if x in by_buffer])
            for origin, name, written in steps
        ]
        #: For an op that is not computed, the earlier op that gives the same at every size.
        self.originals: dict[fx.Node, fx.Node] = {}
        # The fuser compares memory at the traced sizes. To it `x.sin()` repeats `x[None].sin()`,
        # and `x * 4` repeats `x * len(x)`. An op that it dropped for such a likeness is computed
        # by the kernels that need it.
        numbers = _value_numbers(graph, survey)
        for buffer, node in by_buffer.items():
            other = by_buffer.get(self._graph.replacement_of(buffer), node)
            if numbers[other] == numbers[node]:
                self.originals[node] = other

    def _number(self, number: Any) -> int:
        if isinstance(number, fx.Node):
            number = self._sizes.hint(size_of(number.meta["val"]))
        return self._graph.add_input(number)

    def _add_lazy(self, node: fx.Node) -> bool:
        survey = self._survey
        if node in survey.views:
            base, (kind, sizes) = survey.views[node]
            arguments = [self._number(self._sizes.hint(x)) for x in sizes]
            view = self._graph.add_view(kind, self._values[base], arguments)
            if view is None:
                del survey.views[node]
                return False
            self._values[node] = view
        elif found := survey.ops.get(node):
            if found.call not in self._calls:
                inputs = [
                    self._values[x] if x in found.tensors else self._number(x)
                    for x in found.operands
                ]
                self._calls[found.call] = self._graph.add_call(found.trace, inputs)
            self._values[node] = self._calls[found.call] + found.result
        return node in self._values

    def _add_foreign(self, node: fx.Node) -> int:
        reads = [self._values[x] for x in node.all_input_nodes if x in self._values]
        if _may_alias(node):
            # Were two equal results made one, a write to either would reach both.
            for value in reads:
                self._graph.keep(value)
        if is_plain(node, self._sizes):
            self._values[node] = self._graph.add_input(form_of(node.meta["val"]))
        return self._graph.add_foreign(reads, [self._values[node]] if node in self._values else [])


def _value_numbers(graph: fx.Graph, survey: Survey) -> dict[fx.Node, int]:
    """Nodes have one number if they apply the same ops and views to the same tensors."""
    numbers: dict[fx.Node, int] = {}
    known: dict[object, int] = {}
    for node in graph.nodes:
        key: object = node
        if node in survey.views:
            base, view = survey.views[node]
            key = numbers[base], view
        elif found := survey.ops.get(node):
            # As numbers, 1 would equal 1.0, and 0.0 would equal -0.0.
            operands = (numbers[x] if isinstance(x, fx.Node) else repr(x) for x in found.operands)
            key = id(found.trace), found.result, *operands
        elif isinstance(size := node.meta.get("val"), torch.SymInt):
            key = size_of(size)
        numbers[node] = known.setdefault(key, len(known))
    return numbers


def _may_alias(node: fx.Node) -> bool:
    """Whether the memory of its inputs may reach the graph's caller."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return True
    if op.is_view or op.overloadpacket in views.RESHAPES:
        return True
    # The schemas of some views, such as `unsafe_split`, do not say so.
    results = _tensors_of([node])
    if any(x.layout != torch.strided for x in results):
        return True
    inputs = [x for x in _tensors_of(node.all_input_nodes) if x.layout == torch.strided]
    return not _storages(results).isdisjoint(_storages(inputs))


def _tensors_of(nodes: list[fx.Node]) -> list[torch.Tensor]:
    values = tree_leaves([x.meta.get("val") for x in nodes])
    return [x for x in values if isinstance(x, torch.Tensor)]


def _storages(tensors: list[torch.Tensor]) -> set[StorageWeakRef]:
    return {StorageWeakRef(x.untyped_storage()) for x in tensors}
