"""Which nodes of a graph a kernel can compute, and which are views that it can look through."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from lanewise import _core
from lanewise._torch import op, reductions
from lanewise._torch.fusion import lookups, products
from lanewise._torch.fusion.sizes import Sizes, shape_of, size_of
from lanewise._torch.fusion.views import View, arguments_of, view_of
from lanewise._torch.overloads import DTYPES, describe
from lanewise._torch.shapes import hint, hints, infer

_MOST_PARTS = 32


class Cat(NamedTuple):
    """It stands where a trace does."""

    dim: int
    #: The result's dimensions, from the fastest.
    order: tuple[int, ...]

    @property
    def name(self) -> str:
        return "cat"

    @property
    def results(self) -> int:
        return 1


class Pointwise(NamedTuple):
    trace: _core.Trace | Cat
    #: Nodes, numbers, and views of nodes.
    operands: Sequence[Any]
    #: Those nodes that are tensors.
    tensors: list[fx.Node]
    #: The node that makes the call, and which of the trace's results this one is.
    call: fx.Node
    result: int


def _value(argument: object) -> Any:
    return argument.meta.get("val") if isinstance(argument, fx.Node) else argument


def _is_dense(value: torch.Tensor) -> bool:
    expected = 1
    for stride, size in sorted(zip(*map(hints, (value.stride(), value.shape)), strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return expected != 0


def is_plain(node: object, sizes: Sizes) -> bool:
    """Whether it is a tensor that a kernel can take as memory."""
    value = _value(node)
    return (
        isinstance(node, fx.Node)
        and isinstance(value, torch.Tensor)
        and value.device.type in ("cpu", "cuda")
        and value.layout == torch.strided
        and value.dtype in DTYPES
        and not (value.is_conj() or value.is_neg() or value.is_nested or value._is_zerotensor())
        and sizes.knows(*shape_of(node))
    )


def _is_on_one_device(found: Pointwise, device: torch.device) -> bool:
    """But for 0-d tensors on the CPU."""
    others = [x for x in map(_value, found.tensors) if x.device != device]
    return len(others) < len(found.tensors) and all(
        x.device.type == "cpu" and x.dim() == 0 for x in others
    )


class Survey:
    def __init__(self, graph: fx.Graph, sizes: Sizes) -> None:
        self._sizes = sizes
        self.ops: dict[fx.Node, Pointwise] = {}
        self.views: dict[fx.Node, tuple[fx.Node, View]] = {}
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

    def _is_operand(self, argument: object) -> bool:
        value = _value(argument)
        if isinstance(value, torch.SymInt):
            return self._sizes.knows(size_of(value))
        return is_plain(argument, self._sizes) or isinstance(argument, int | float | complex)

    def _classify(self, node: fx.Node) -> None:
        value = _value(node)
        if isinstance(value, torch.SymInt | int) and self._sizes.knows(size_of(value)):
            if self._is_measure(node):
                self.measures.add(node)
        elif not is_plain(node, self._sizes):
            return
        elif viewed := view_of(node):
            base, view = viewed
            if is_plain(base, self._sizes) and self._sizes.knows(*view.arguments):
                self.views[node] = viewed
        elif _is_dense(value) and (found := self._as_op(node)):
            self.ops[node] = found

    def _is_measure(self, node: fx.Node) -> bool:
        if isinstance(node.target, torch._ops.OpOverload):
            return node.target in (torch.ops.aten.sym_size.int, torch.ops.aten.sym_numel.default)
        return isinstance(_value(node), torch.SymInt) and all(
            x in self.measures or (x.op == "placeholder" and isinstance(_value(x), torch.SymInt))
            for x in node.all_input_nodes
        )

    def _as_op(self, node: fx.Node) -> Pointwise | None:
        is_cat, inputs = node.target is torch.ops.aten.cat.default, node.all_input_nodes
        is_product = products.is_product(node.target)
        if not (is_cat or is_product or lookups.is_lookup(node.target)):
            found = self._as_pointwise(node)
            return found if found and _agrees(found, _value(node)) else None
        if not all(is_plain(x, self._sizes) for x in inputs):
            return None
        formula_of = products.formula_of if is_product else lookups.formula_of
        moved = self._as_cat(node) if is_cat else formula_of(node)
        return None if moved is None else Pointwise(moved[0], moved[1], inputs, node, 0)

    def _as_cat(self, node: fx.Node) -> tuple[Cat, list[fx.Node]] | None:
        value, (parts, dim) = _value(node), arguments_of(node)
        forms = {(x.dtype, x.dim(), x.device) for x in (value, *map(_value, parts))}
        if len(forms) > 1 or len(parts) > _MOST_PARTS:
            return None
        # A cache that grows would be planned again at each call, and PyTorch is as quick to
        # interleave single elements. Those pay only if the kernel computes most of them.
        grows = not isinstance(shape_of(node)[dim], int)
        interleaves = hint(value.stride(dim)) == 1 and hint(value.shape[dim]) == len(parts)
        computed = sum(hint(_value(x).shape[dim]) for x in parts if self._is_computed(x))
        if (grows or interleaves) and 2 * computed < hint(value.shape[dim]):
            return None
        order = sorted(range(value.dim()), key=lambda i: (hint(value.stride(i)), -i))
        return Cat(dim % value.dim(), tuple(order)), [*parts]

    def _is_computed(self, node: fx.Node) -> bool:
        while node in self.views:
            node = self.views[node][0]
        return node in self.ops

    def _as_pointwise(self, node: fx.Node) -> Pointwise | None:
        call: Any = node
        result: Any = 0
        if node.target is operator.getitem:
            call, result = node.args
        if call.target is op.OP:
            kernel, tensors, numbers = op.read_arguments(*call.args)
            if kernel.trace.tables or kernel.trace.rows:
                return None
            trace, operands = kernel.trace, kernel.operands(tensors, numbers)
        elif not isinstance(call.target, torch._ops.OpOverload):
            return None
        elif reductions.is_reduction(call.target):
            first, value = _value(call.args[0]), _value(call)
            if reductions.has_separate_results(call.target):
                reduction = reductions.layer_norm_gradient(arguments_of(call), result, first, value)
                call, result = node, 0
            else:
                reduction = reductions.formula_of(call.target, call.args, call.kwargs, first, value)
            if reduction is None or _is_mixed_layer_norm(call):
                return None
            trace, operands = reduction
        else:
            overload = describe(call.target.name())
            if overload is None or call.target._schema.is_mutable:
                return None
            arguments = arguments_of(call)
            if overload.takes_lists:
                arguments = [x[result] if isinstance(x, list | tuple) else x for x in arguments]
                call, result = node, 0
            given = (x for x in arguments if isinstance(x, fx.Node))
            if not all(map(self._is_operand, given)):
                return None
            chosen = overload.formula_for([_value(x) for x in arguments], _value(node).dtype)
            if chosen is None:
                return None
            trace, operands = chosen[0], [arguments[place] for place in chosen[1]]
        tensors = [x for x in operands if isinstance(_value(x), torch.Tensor)]
        is_known = tensors and all(map(self._is_operand, operands))
        return Pointwise(trace, operands, tensors, call, result) if is_known else None


def _is_mixed_layer_norm(call: fx.Node) -> bool:
    """With weights of another dtype than its input, PyTorch's kernel raises, or else keeps its
    statistics in float32. PyTorch's tracer shows neither."""
    is_norm = call.target is torch.ops.aten.native_layer_norm.default
    values = map(_value, call.all_input_nodes)
    return is_norm and len({x.dtype for x in values if isinstance(x, torch.Tensor)}) > 1


def _agrees(found: Pointwise, value: torch.Tensor) -> bool:
    if isinstance(found.trace, Cat) or not _is_on_one_device(found, value.device):
        return False
    try:
        forms = infer(found.trace, [_value(x) for x in found.operands])
    except (TypeError, ValueError):
        return False
    return forms[found.result][0] == value.dtype and size_of(value.storage_offset()) == 0
