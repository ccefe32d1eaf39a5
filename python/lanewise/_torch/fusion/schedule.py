"""Asks the fuser in what order a graph's nodes run, and which results are stored."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import fx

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
        #: For each op, itself or an earlier one that gives the same.
        self.originals = {
            node: by_buffer.get(self._graph.replacement_of(buffer), node)
            for buffer, node in by_buffer.items()
        }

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


def _may_alias(node: fx.Node) -> bool:
    """Whether the memory of its inputs may reach the graph's caller."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return True
    return bool(op.is_view or op.overloadpacket in views.RESHAPES)
