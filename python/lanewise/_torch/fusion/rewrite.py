"""Writes the new graph. A pointwise op or a view enters it only when something asks for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import fx

from lanewise import _core, _ops
from lanewise._torch.fusion import views
from lanewise._torch.fusion.group import MOST_DEPTH, Group, Term
from lanewise._torch.fusion.sizes import Sizes, shape_of, size_of
from lanewise._torch.fusion.strides import find_strides
from lanewise._torch.fusion.survey import Survey
from lanewise._torch.shapes import name_of
from lanewise._trace.bare import bare
from lanewise._trace.recording import Tracer, convert, inline, recording

#: A number that these are given may come from a size, so it is no constant of the kernel.
_ARITHMETIC = {"add", "sub", "rsub", "mul", "div"}
#: One operand of a term.
_Place = tuple[Term, int]


def _launcher(trace: _core.Trace) -> Callable[..., None]:
    kernel, label = bare(trace, is_aten=True), f"lanewise::{trace.name}"

    def fused(*operands: Any, out: tuple[torch.Tensor, ...]) -> None:
        if torch.autograd.profiler._is_profiler_enabled:
            with torch._C._profiler._RecordFunctionFast(label):
                kernel(*operands, out=out)
        else:
            kernel(*operands, out=out)

    return fused


def empty(shape: list[int], strides: list[int], dtype: str, device: str) -> Any:
    return _core.empty_tensor(shape, strides, dtype, device)


class _Rewriter:
    def __init__(self, old: fx.Graph) -> None:
        self.graph = fx.Graph()
        self._stored: dict[fx.Node, Any] = {}
        self._spent: set[fx.Node] = set()
        self._sizes = Sizes(old.find_nodes(op="placeholder"), self.graph, self._stored.__getitem__)
        self._survey = survey = Survey(old, self._sizes)
        depths: dict[fx.Node, int] = {}
        for node in old.nodes:
            if survey.is_lazy(node) or node in survey.tuples:
                pending = (depths.get(x, 0) for x in node.all_input_nodes if x not in self._stored)
                depths[node] = 1 + max(pending, default=0)
                if depths[node] >= MOST_DEPTH and survey.is_lazy(node):
                    self._need(node)
            elif node in survey.measures:
                self._stored[node] = self._sizes.node(size_of(node.meta["val"]))
            else:
                self._copy(node)

    def _copy(self, node: fx.Node) -> None:
        # The latest first, since its kernel may make the earlier ones on its way.
        for source in sorted(
            node.all_input_nodes, key=self._survey.places.__getitem__, reverse=True
        ):
            self._need(source)
        self._stored[node] = self.graph.node_copy(node, self._stored.__getitem__)

    def _need(self, node: fx.Node) -> None:
        while node not in self._stored:
            if node not in self._survey.ops:
                self._copy(node)
                continue
            group = self._group(node, ())
            if group.is_complete():
                self._launch(group)
                continue
            last = max(group.waits_for(), key=lambda term: self._survey.places[term.node])
            if reshaped := self._in_shape_of(last, node):
                self._launch(reshaped)
            else:
                self._need(last.node)

    def _group(self, root: fx.Node, chain: views.Chain) -> Group:
        return Group(root, chain, self._survey, self._sizes, self._stored, self._spent)

    def _in_shape_of(self, missing: Term, root: fx.Node) -> Group | None:
        """A broadcast cannot follow a reshape, but the ops after the reshape may go before it."""
        chain = (views.Step("reshape", shape_of(missing.node)),)
        is_reshaped = [step.kind for step in missing.chain] == ["reshape"]
        if not (is_reshaped and views.can_view(root, chain, self._sizes)):
            return None
        group = self._group(root, chain)
        return group if group.is_complete() else None

    def _viewed(self, tensor: fx.Node, chain: views.Chain, reshape: str) -> Any:
        def call(target: Any, *arguments: Any) -> fx.Node:
            kind = "call_method" if isinstance(target, str) else "call_function"
            return self.graph.create_node(kind, target, arguments)

        for step in chain:
            tensor = step.take(call, tensor, self._sizes.node, reshape)
        return tensor

    def _input(self, term: Term) -> Any:
        """The kernel broadcasts by itself. `reshape` is right even if a later call cannot view."""
        is_implied = term.chain and term.chain[-1].kind == "broadcast"
        chain = term.chain[:-1] if is_implied else term.chain
        return self._viewed(self._stored[term.node], chain, "reshape")

    def _launch(self, group: Group) -> None:
        loads = [term for term in group.terms if term.operands is None]
        operands = (x for term in group.terms for x in term.operands or ())
        symbols = list(dict.fromkeys(x for x in operands if isinstance(x, fx.Node)))
        inputs = [self._input(term) for term in loads]
        inputs += [self._sizes.node(size_of(x.meta["val"])) for x in symbols]
        numbers = dict(self._numbers(group))
        inputs += numbers.values()
        outputs = []
        for term in group.outputs:
            node = term.node
            shape = [self._sizes.node(size) for size in shape_of(node)]
            value = node.meta["val"]
            form = shape, self._sizes.strides(node), name_of(value.dtype), str(value.device)
            self._stored[node] = self.graph.call_function(empty, form)
            outputs.append(self._viewed(self._stored[node], term.chain, "view"))
        launcher = _launcher(self._trace(group, [*loads, *symbols], list(numbers)))
        self.graph.call_function(launcher, tuple(inputs), {"out": tuple(outputs)})
        self._spent.update(
            term.node
            for term in group.terms
            if term.operands is not None and views.keeps_each_element_once(term.chain)
        )

    def _numbers(self, group: Group) -> Iterator[tuple[_Place, float]]:
        for term in group.terms:
            if term.operands and self._survey.ops[term.node].trace.name in _ARITHMETIC:
                for place, operand in enumerate(term.operands[:2]):
                    if type(operand) in (int, float):
                        yield (term, place), operand

    def _trace(self, group: Group, parameters: list[Any], numbers: list[_Place]) -> _core.Trace:
        computed = [term for term in group.terms if term.operands is not None]
        names = dict.fromkeys(self._survey.ops[term.node].trace.name for term in computed)
        labels = [(x.node if isinstance(x, Term) else x).name for x in parameters]
        labels += [f"a number of {term.node.name}" for term, _ in numbers]
        with recording("_".join(["fused", *list(names)[:8]]), labels) as active:
            values: dict[Any, Any] = {
                x: Tracer(active, i) for i, x in enumerate(parameters + numbers)
            }
            for term in computed:
                pointwise, operands = self._survey.ops[term.node], term.operands or ()
                given = [
                    values[x] if isinstance(x, Term | fx.Node) else values.get((term, place), x)
                    for place, x in enumerate(operands)
                ]
                # Rounded as if it were stored, so that it has the same bits in each kernel that
                # computes it, those of the backward pass among them.
                dtype = term.node.meta["val"].dtype
                values[term] = convert(inline(pointwise.trace, given)[pointwise.result], dtype)
                # A result has dimensions if any operand does, even one that it does not read.
                model = next(
                    (x for x in operands if isinstance(x, Term) and shape_of(x.node)), None
                )
                if model is not None:
                    values[term] = _ops.fill(convert(values[model], dtype), values[term])
            steps = [active.step_of(values[term], "a result") for term in group.outputs]
        return active.builder.finish(steps, True)


def fuse(module: fx.GraphModule) -> fx.GraphModule:
    """The graph must be functional, and each node must have its fake value."""
    find_strides(module.graph)
    return fx.GraphModule(module, _Rewriter(module.graph).graph)
