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
from lanewise._torch.fusion.survey import Cat, Pointwise, Survey, is_plain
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
            if not (self._try_lazy(node) or node in survey.tuples or node in survey.measures):
                foreign[self._add_foreign(node)] = node

        steps = self._graph.fuse()
        by_buffer = {self._graph.buffer_of(self._values[x]): x for x in survey.ops}
        # Several kernels may write parts of one result, which is then the last one's.
        writers = {x: place for place, (*_, written) in enumerate(steps) for x in written}
        results: list[list[fx.Node]] = [[] for _ in steps]
        for buffer, place in writers.items():
            if buffer in by_buffer:
                results[place].append(by_buffer[buffer])
        #: Each is a node that PyTorch runs, or a kernel.
        self.steps: list[fx.Node | Kernel] = [
            foreign[origin] if name is None else Kernel(name, stored)
            for (origin, name, _), stored in zip(steps, results, strict=True)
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

    def _add_view(self, base: int, view: views.View) -> int | None:
        arguments = [self._number(self._sizes.hint(x)) for x in view.arguments]
        return self._graph.add_view(view.kind, base, arguments)

    def _operand(self, given: Any, found: Pointwise) -> Any:
        """None for a view that the traced strides do not allow."""
        if not isinstance(given, views.Viewed):
            return self._values[given] if given in found.tensors else self._number(given)
        value: int | None = self._values[given.base]
        for view in given.views:
            value = None if value is None else self._add_view(value, view)
        return value

    def _try_lazy(self, node: fx.Node) -> bool:
        """Whether it is an op or a view that the fuser takes. Any other leaves the survey."""
        try:
            if self._add_lazy(node):
                return True
        except ValueError:
            if not self._sizes.guesses:  # A made-up size need not suit the op.
                raise
        self._survey.ops.pop(node, None)
        self._survey.views.pop(node, None)
        return False

    def _add_lazy(self, node: fx.Node) -> bool:
        survey = self._survey
        if node in survey.views:
            base, how = survey.views[node]
            view = self._add_view(self._values[base], how)
            if view is None:
                return False
            self._values[node] = view
        elif found := survey.ops.get(node):
            if found.call not in self._calls:
                inputs = [self._operand(x, found) for x in found.operands]
                if None in inputs:
                    return False
                self._calls[found.call] = (
                    self._graph.add_cat(inputs, *found.trace)
                    if isinstance(found.trace, Cat)
                    else self._graph.add_call(found.trace, inputs)
                )
            self._values[node] = self._calls[found.call] + found.result
        return node in self._values

    def _add_foreign(self, node: fx.Node) -> int:
        reads = [self._values[x] for x in node.all_input_nodes if x in self._values]
        if may_alias(node):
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

    def key_of(operand: Any) -> object:
        if isinstance(operand, views.Viewed):
            return numbers[operand.base], operand.views
        # As numbers, 1 would equal 1.0, and 0.0 would equal -0.0.
        return numbers[operand] if isinstance(operand, fx.Node) else repr(operand)

    for node in graph.nodes:
        key: object = node
        if node in survey.views:
            base, view = survey.views[node]
            key = numbers[base], view
        elif found := survey.ops.get(node):
            key = found.trace, found.result, *map(key_of, found.operands)
        elif isinstance(size := node.meta.get("val"), torch.SymInt):
            key = size_of(size)
        numbers[node] = known.setdefault(key, len(known))
    return numbers


def may_alias(node: fx.Node) -> bool:
    """Whether the memory of its inputs may reach the graph's caller."""
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace not in ("aten", "lanewise"):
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
