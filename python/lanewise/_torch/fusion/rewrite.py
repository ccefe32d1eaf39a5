"""Writes the new graph. A pointwise op or a view enters it only when something asks for it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from lanewise import _core
from lanewise._torch import bridge
from lanewise._torch.fusion.schedule import Kernel, Schedule
from lanewise._torch.fusion.sizes import Size, Sizes, size_of
from lanewise._torch.fusion.survey import Survey


class Launch(NamedTuple):
    """A kernel, by the nodes of the old graph."""

    ops: list[fx.Node]
    loads: int
    results: list[fx.Node]


#: A kernel, or a node that PyTorch runs.
Step = Launch | fx.Node


def _launcher(region: _core.Region, name: str) -> Callable[..., tuple[torch.Tensor, ...]]:
    run, label = region.run, f"lanewise::{name}"

    def fused(*inputs: Any) -> tuple[torch.Tensor, ...]:
        if not torch.autograd.profiler._is_profiler_enabled:
            return run(inputs)
        with torch._C._profiler._RecordFunctionFast(label):
            return run(inputs)

    return fused


class _Rewriter:
    def __init__(self, old: fx.Graph) -> None:
        self.graph = fx.Graph()
        self.steps: list[Step] = []
        #: The nodes of the old graph whose values the new one has.
        self._made: dict[fx.Node, Any] = {}
        self._places = {node: place for place, node in enumerate(old.nodes)}
        self._sizes = Sizes(old.find_nodes(op="placeholder"), self.graph, self._made.__getitem__)
        self._survey = Survey(old, self._sizes)
        schedule = Schedule(old, self._survey, self._sizes)
        self._originals = schedule.originals
        for step in schedule.steps:
            if isinstance(step, Kernel):
                self._launch(step)
            else:
                self._need(step)

    def _original(self, node: fx.Node) -> fx.Node:
        return self._originals.get(node, node)

    def _behind(
        self, roots: Iterable[fx.Node], sources: Callable[[fx.Node], Sequence[fx.Node]]
    ) -> list[fx.Node]:
        """The roots and all that `sources` leads to from them, in the graph's order."""
        found = list(roots)
        seen = set(found)
        for node in found:
            fresh = {*map(self._original, sources(node))} - seen
            seen |= fresh
            found += fresh
        return sorted(found, key=self._places.__getitem__)

    def _need(self, wanted: fx.Node) -> None:
        """Copies a node that PyTorch runs, after the views that it takes."""
        survey, made = self._survey, self._made

        def sources(node: fx.Node) -> list[fx.Node]:
            is_copied = not (node in made or node in survey.ops or node in survey.measures)
            return node.all_input_nodes if is_copied else []

        for node in self._behind([wanted], sources):
            if node in made:
                continue
            if node in survey.measures:
                made[node] = self._sizes.node(size_of(node.meta["val"]))
            elif node in survey.ops:  # No kernel stored it, since it was traced with no elements.
                self._launch(Kernel(survey.ops[node].trace.name, [node]))
            else:
                made[node] = self.graph.node_copy(node, lambda x: made[self._original(x)])
                self.steps.append(node)

    def _sources(self, node: fx.Node) -> Sequence[fx.Node]:
        """What a kernel computes it from. Nothing for a tensor that the kernel loads."""
        if node in self._survey.views:
            return self._survey.views[node][:1]
        is_computed = node in self._survey.ops and node not in self._made
        return self._survey.ops[node].tensors if is_computed else ()

    def _launch(self, kernel: Kernel) -> None:
        results = [x for x in kernel.results if x not in self._made]
        if not results:
            return
        nodes = self._behind(results, self._sources)
        loaded = [x for x in nodes if not self._sources(x)]
        listing = _Listing(self._survey, [x for x in nodes if self._sources(x)], loaded)
        region = listing.finish(results, self._original)
        inputs = *(self._made[x] for x in loaded), *map(self._sizes.node, listing.symbols)
        call = self.graph.call_function(_launcher(region, kernel.name), inputs)
        ops = [x for x in nodes if x in self._survey.ops and x not in self._made]
        self.steps.append(Launch(ops, len(loaded), results))
        for place, node in enumerate(results):
            self._made[node] = self.graph.call_function(operator.getitem, (call, place))


class _Listing:
    """The instructions of a region. Its inputs are the loaded tensors, and then the symbols."""

    def __init__(self, survey: Survey, computed: list[fx.Node], loaded: list[fx.Node]) -> None:
        self._survey, self._computed = survey, computed
        given = (x for node in computed for x in self._arguments(node))
        self.symbols: list[Size] = list(dict.fromkeys(x for x in given if _is_symbol(x)))
        self._values = {x: place for place, x in enumerate([*loaded, *self.symbols])}
        self._count = len(self._values)
        self._rows: list[tuple[Any, list[int]]] = []

    def _arguments(self, node: fx.Node) -> list[Any]:
        """Tensors' nodes, numbers and symbols."""
        if node in self._survey.views:
            base, view = self._survey.views[node]
            return [base, *view.arguments]
        found = self._survey.ops[node]
        return [
            size_of(x.meta["val"]) if isinstance(x, fx.Node) and x not in found.tensors else x
            for x in found.operands
        ]

    def _add(self, action: Any, arguments: list[int], results: int = 1) -> int:
        self._rows.append((action, arguments))
        self._count += results
        return self._count - results

    def finish(
        self, results: list[fx.Node], original: Callable[[fx.Node], fx.Node]
    ) -> _core.Region:
        values, calls = self._values, {}
        for node in self._computed:
            arguments = [
                self._add(x, []) if isinstance(x, int | float | complex) else values[original(x)]
                for x in self._arguments(node)
            ]
            if node in self._survey.views:
                values[node] = self._add(self._survey.views[node][1].kind, arguments)
                continue
            found = self._survey.ops[node]
            if found.call not in calls:
                calls[found.call] = self._add(found.trace, arguments, found.trace.results)
            values[node] = calls[found.call] + found.result
        return _core.Region(self._rows, [values[x] for x in results])


def _is_symbol(argument: object) -> bool:
    return not isinstance(argument, fx.Node | int | float | complex)


def fuse(module: fx.GraphModule) -> tuple[fx.GraphModule, list[Step]]:
    """The graph must be functional, and each node must have its fake value."""
    bridge.connect()
    # Real strides may differ from the fake ones, and a reshape takes any.
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.view.default):
        node.target = torch.ops.aten.reshape.default
    rewriter = _Rewriter(module.graph)
    return fx.GraphModule(module, rewriter.graph), rewriter.steps
