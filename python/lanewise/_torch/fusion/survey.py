"""Which nodes of a graph a kernel can compute, and which are views that it can look through."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from lanewise import _core
from lanewise._torch import op
from lanewise._torch.aten import OnDevice
from lanewise._torch.fusion.sizes import Sizes, shape_of, size_of
from lanewise._torch.fusion.strides import strides_of
from lanewise._torch.fusion.views import Step, arguments_of, can_view, view_of
from lanewise._torch.overloads import DTYPES, describe
from lanewise._torch.shapes import hints, infer


class Pointwise(NamedTuple):
    trace: _core.Trace
    #: Nodes and numbers.
    operands: Sequence[Any]
    #: Which of the trace's results the node is.
    result: int = 0

    @property
    def tensors(self) -> list[fx.Node]:
        return [x for x in self.operands if isinstance(_value(x), torch.Tensor)]


def _value(argument: object) -> Any:
    return argument.meta.get("val") if isinstance(argument, fx.Node) else argument


def _is_dense(node: fx.Node) -> bool:
    expected = 1
    for stride, size in sorted(zip(strides_of(node), hints(_value(node).shape), strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return expected != 0


def _as_aten(node: fx.Node, result: int) -> Pointwise | None:
    target: Any = node.target
    overload = describe(target.name())
    if overload is None or target._schema.is_mutable:
        return None
    arguments = arguments_of(node)
    if overload.takes_lists:
        arguments = [x[result] if isinstance(x, list | tuple) else x for x in arguments]
    variant = overload.variant_for([_value(x) for x in arguments])
    if variant is None:
        return None
    operands = [
        x for x, is_operand in zip(arguments, variant.is_operand, strict=True) if is_operand
    ]
    trace = variant.traces[not any(x.is_cpu for x in tree_leaves(_value(node)))]
    found = Pointwise(trace, operands, 0 if overload.takes_lists else result)
    forms = {(shape_of(x), _value(x).dtype) for x in found.tensors}
    is_left = any(DTYPES.get(dtype) in overload.leaves for _, dtype in forms)
    on_host = {_value(x).device.type == "cpu" for x in found.tensors}
    if False in on_host and overload.rule.on_device != OnDevice.ALL:
        is_left |= overload.rule.on_device == OnDevice.NONE or True in on_host
    return None if is_left or (overload.rule.uniform and len(forms) > 1) else found


def _as_pointwise(node: fx.Node) -> Pointwise | None:
    source: Any = node
    result: Any = 0
    if node.target is operator.getitem:
        source, result = node.args
    if source.target is op.OP:
        kernel, tensors, numbers = op.read_arguments(*source.args)
        operands = kernel.operands(tensors, numbers)
        return None if kernel.trace.reads_index else Pointwise(kernel.trace, operands, result)
    found = _as_aten(source, result) if isinstance(source.target, torch._ops.OpOverload) else None
    # What PyTorch makes of a float that an integer cannot hold is up to its compiler.
    if found and "int" in DTYPES[_value(node).dtype]:
        dtypes = [_value(x).dtype for x in found.tensors]
        return None if any(x.is_floating_point or x.is_complex for x in dtypes) else found
    return found


def _is_on_one_device(found: Pointwise, device: torch.device) -> bool:
    """But for 0-d tensors on the CPU."""
    others = [x for x in map(_value, found.tensors) if x.device != device]
    return len(others) < len(found.tensors) and all(
        x.device.type == "cpu" and x.dim() == 0 for x in others
    )


class Survey:
    def __init__(self, graph: fx.Graph, sizes: Sizes) -> None:
        self._sizes = sizes
        self.places = {node: place for place, node in enumerate(graph.nodes)}
        self.ops: dict[fx.Node, Pointwise] = {}
        self.views: dict[fx.Node, tuple[fx.Node, Step]] = {}
        #: Nodes that only ask for a size that the inputs tell.
        self.measures: set[fx.Node] = set()
        for node in graph.nodes:
            if node.op == "call_function":
                self._classify(node)
        #: Tuples, all of whose parts are ops or views.
        self.tuples = {
            node
            for node in graph.nodes
            if isinstance(_value(node), list | tuple)
            and node.users
            and all(map(self.is_lazy, node.users))
        }
        for node in [x for x in self.ops if x.target is operator.getitem]:
            if node.args[0] not in self.tuples:
                del self.ops[node]

    def is_lazy(self, node: fx.Node) -> bool:
        """Whether it needs to be in the new graph only if something asks for it."""
        return node in self.ops or node in self.views

    def users(self, node: fx.Node) -> Iterator[fx.Node]:
        """Those that read its elements, through any views."""
        found = list(node.users)
        for user in found:
            if user in self.views or user in self.tuples:
                found += user.users
            elif user not in self.measures:
                yield user

    def _is_plain(self, node: object) -> bool:
        value = _value(node)
        return (
            isinstance(node, fx.Node)
            and isinstance(value, torch.Tensor)
            and value.device.type in ("cpu", "cuda")
            and value.layout == torch.strided
            and value.dtype in DTYPES
            and not (value.is_conj() or value.is_neg() or value.is_nested or value._is_zerotensor())
            and self._sizes.knows(*shape_of(node))
        )

    def _is_operand(self, argument: object) -> bool:
        value = _value(argument)
        if isinstance(value, torch.SymInt):
            return self._sizes.knows(size_of(value))
        return self._is_plain(argument) or isinstance(argument, int | float | complex)

    def _classify(self, node: fx.Node) -> None:
        value = _value(node)
        if isinstance(value, torch.SymInt | int) and self._sizes.knows(size_of(value)):
            if node.target in (torch.ops.aten.sym_size.int, torch.ops.aten.sym_numel.default):
                self.measures.add(node)
        elif not self._is_plain(node):
            return
        elif view := view_of(node) if value.dim() != 0 else None:
            # A 0-d tensor promotes as no other does, so none is looked through.
            base, step = view
            if (
                self._is_plain(base)
                and _value(base).dim() != 0
                and self._sizes.knows(*step.arguments)
                and can_view(base, (step,), self._sizes)
            ):
                self.views[node] = view
        elif (found := _as_pointwise(node)) and _is_dense(node) and self._agrees(found, value):
            self.ops[node] = found

    def _agrees(self, found: Pointwise, value: torch.Tensor) -> bool:
        if not (found.tensors and all(map(self._is_operand, found.operands))):
            return False
        if not _is_on_one_device(found, value.device):
            return False
        try:
            forms = infer(found.trace, [_value(x) for x in found.operands])
        except (TypeError, ValueError):
            return False
        return forms[found.result][0] == value.dtype and size_of(value.storage_offset()) == 0
