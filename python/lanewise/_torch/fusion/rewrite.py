"""Turns a graph into steps. An op that fuses, or a view, is there only if something asks for it."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from lanewise._torch import bridge, op
from lanewise._torch.fusion.assembly import Assembly, Value, is_native
from lanewise._torch.fusion.normalise import normalise
from lanewise._torch.fusion.regions import Listing
from lanewise._torch.fusion.runner import Runner, blame_kernel, blame_nodes
from lanewise._torch.fusion.schedule import Kernel, Schedule, may_alias
from lanewise._torch.fusion.sizes import Sizes, shape_of, size_of
from lanewise._torch.fusion.survey import Survey, is_plain
from lanewise._torch.fusion.views import arguments_of
from lanewise._torch.shapes import hint

aten = torch.ops.aten
#: Their results are row-major. A large result goes into pooled memory, which takes no page faults.
_PRODUCTS = {x.default: x.out for x in (aten.mm, aten.addmm, aten.bmm, aten.baddbmm)}
_LEAST_POOLED_ELEMENTS = 1 << 16


class Launch(NamedTuple):
    """A kernel, by the nodes of the graph."""

    ops: list[fx.Node]
    loads: int
    results: list[fx.Node]


#: A kernel, or a node that PyTorch runs.
Step = Launch | fx.Node


def _is_permanent(target: Any) -> bool:
    """Whether it is an op whose registration outlives the graph, and whose kernel is C++."""
    is_op = isinstance(target, torch._ops.OpOverload) and target is not op.OP
    return is_op and target.namespace in ("aten", "lanewise")


def _find_exposed(graph: fx.Graph) -> set[fx.Node]:
    """The nodes whose memory other code may get or write, so autograd must know their views."""
    exposed: set[fx.Node] = set()
    for node in reversed(graph.nodes):
        target: Any = node.target
        if target is operator.getitem:
            exposes = node in exposed
        elif _is_permanent(target) and not target._schema.is_mutable:
            exposes = node in exposed and may_alias(node)
        else:
            exposes = True
        if exposes:
            exposed.update([node, *node.all_input_nodes])
    return exposed


class _Rewriter:
    def __init__(self, module: fx.GraphModule) -> None:
        graph, self._module = module.graph, module
        inputs = graph.find_nodes(op="placeholder")
        self.assembly = Assembly(len(inputs))
        self.steps: list[Step] = []
        #: For the nodes that are computed so far: a Value, a constant, or a tuple of those.
        self._made: dict[fx.Node, Any] = {
            x: Value(i, "val" in x.meta and is_native(x.meta["val"])) for i, x in enumerate(inputs)
        }
        self._places = {node: place for place, node in enumerate(graph.nodes)}
        self._sizes = Sizes(self._made, self.assembly)
        self._survey = Survey(graph, self._sizes)
        self._exposed = _find_exposed(graph)
        schedule = Schedule(graph, self._survey, self._sizes)
        self._originals = schedule.originals
        for step in schedule.steps:
            if isinstance(step, Kernel):
                self._launch(step)
            else:
                self._need(step)
        self.outputs = self._made[graph.output_node()]

    def _original(self, node: fx.Node) -> fx.Node:
        return self._originals.get(node, node)

    def _value(self, node: fx.Node) -> Any:
        return self._made[self._original(node)]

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

    def _is_folded(self, node: fx.Node) -> bool:
        return node in self._survey.views and node not in self._exposed

    def _need(self, wanted: fx.Node) -> None:
        """Adds a node that PyTorch runs, after the views that it takes."""
        survey, made = self._survey, self._made

        def sources(node: fx.Node) -> Sequence[fx.Node]:
            if node in made or node in survey.ops or node in survey.measures:
                return []
            return survey.views[node][:1] if self._is_folded(node) else node.all_input_nodes

        for node in self._behind([wanted], sources):
            if node in made:
                continue
            if node in survey.measures:
                made[node] = self._sizes.value(size_of(node.meta["val"]))
            elif node in survey.ops:  # No kernel stored it, as when it has no elements.
                self._launch(Kernel(survey.ops[node].trace.name, [node]))
            elif self._is_folded(node):
                base, (kind, sizes) = survey.views[node]
                given = self._value(base), *map(self._sizes.value, sizes)
                blame = functools.partial(blame_nodes, [node])
                made[node] = self.assembly.add("view", (kind,), given, 1, blame)[0]
            else:
                made[node] = self._add_foreign(node)
                self.steps.append(node)

    def _add_foreign(self, node: fx.Node) -> Any:
        target: Any = node.target
        args: Any = fx.map_arg(node.args, self._value)
        kwargs = fx.map_arg(node.kwargs, self._value)
        if node.op == "output":
            return tree_leaves([*args[0]] if isinstance(args[0], list | tuple) else args[:1])
        if node.op in ("get_attr", "call_module"):
            target = operator.attrgetter(target)(self._module)
            if node.op == "get_attr":
                return target
        elif node.op == "call_method":
            target = functools.partial(_call_method, target)
        elif target is operator.getitem and isinstance(args[0], list | tuple):
            return args[0][args[1]]
        blame = functools.partial(blame_nodes, [node])
        if _is_permanent(target) and (made := self._add_op(node, blame)) is not NotImplemented:
            return made
        value = self.assembly.add_python(target, args, kwargs, blame)
        return dataclasses.replace(value, is_native=is_native(node.meta.get("val", node)))

    def _add_op(self, node: fx.Node, blame: Callable[..., BaseException]) -> Any:
        target: Any = node.target
        sample: Any = node.meta.get("val")
        given = [*fx.map_arg(arguments_of(node), self._value)]
        is_seen = target._schema.is_mutable or (node in self._exposed and may_alias(node))
        is_product = target in _PRODUCTS and is_plain(node, self._sizes) and sample.is_cpu
        if is_product and hint(sample.numel()) >= _LEAST_POOLED_ELEMENTS:
            shape = [*map(self._sizes.value, shape_of(node))]
            given += self.assembly.add("empty", (sample.dtype,), shape, 1, blame)
            target = _PRODUCTS[target]
        return self.assembly.add_op(target, given, sample, not is_seen, blame)

    def _sources(self, node: fx.Node) -> Sequence[fx.Node]:
        """What a kernel computes it from. Nothing for a tensor that the kernel loads."""
        if node in self._survey.views:
            return self._survey.views[node][:1]
        is_computed = node in self._survey.ops and node not in self._made
        return self._survey.ops[node].tensors if is_computed else ()

    def _launch(self, kernel: Kernel) -> None:
        results = [x for x in kernel.results if x not in self._made]
        nodes = self._behind(results, self._sources)
        loaded = [x for x in nodes if not self._sources(x)]
        # The fuser may place a part of a `cat` before another part's input is there, or a call
        # before a tensor of which it reads no element. Whatever needs the results computes them.
        if not results or not all(x in self._made for x in loaded):
            return
        computed = [x for x in nodes if self._sources(x)]
        listing = Listing(self._survey, computed, loaded, self._original)
        inputs = *(self._made[x] for x in loaded), *map(self._sizes.value, listing.symbols)
        blame = functools.partial(
            blame_kernel, self._survey, [*loaded, *listing.symbols], computed, self._originals
        )
        region = listing.region_for(results)
        values = self.assembly.add_kernel(region, kernel.name, inputs, len(results), blame)
        self._made.update(zip(results, values, strict=True))
        ops = [x for x in computed if x in self._survey.ops]
        self.steps.append(Launch(ops, len(loaded), results))


def _call_method(name: str, owner: object, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def fuse(module: fx.GraphModule) -> tuple[Runner, list[Step]]:
    """The graph must be functional, and each node must have its fake value."""
    bridge.connect()
    normalise(module)
    rewriter = _Rewriter(module)
    return Runner(module, rewriter.assembly, rewriter.outputs), rewriter.steps
