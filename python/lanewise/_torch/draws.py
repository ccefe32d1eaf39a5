"""PyTorch's random ops on the CPU, whose very numbers the extension draws many at a time."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import fx

from lanewise import _core
from lanewise._torch import bridge


class Distribution(enum.IntEnum):
    """The extension has the same. In lower case, each is an op of `include` and of the report."""

    BERNOULLI = 0
    UNIFORM = 1
    NORMAL = 2
    RANDOM = 3

    @property
    def op(self) -> str:
        return self.name.lower()


#: The overloads that have kernels. PyTorch's other random ops call them on a new tensor.
IN_PLACE = {
    Distribution.BERNOULLI: ("float", "Tensor"),
    Distribution.UNIFORM: ("",),
    Distribution.NORMAL: ("",),
    Distribution.RANDOM: ("", "to", "from"),
}

_OF_TENSORS = "Tensor_float", "float_Tensor", "Tensor_Tensor"
#: The overloads with CPU kernels that draw in other ways. Under `enable` they are only counted.
_LACKING = {
    **dict.fromkeys(["cauchy_", "exponential_", "geometric_", "log_normal_"], ("",)),
    **dict.fromkeys(["binomial", "poisson", "_sample_dirichlet", "_standard_gamma"], ("",)),
    "bernoulli": ("out",),
    "multinomial": ("", "out"),
    "normal": (*_OF_TENSORS, *(f"{x}_out" for x in _OF_TENSORS)),
    "randperm": ("generator_out",),
    "rrelu_with_noise": ("", "out"),
    "rrelu_with_noise_": ("",),
}

_UNIFORM = Distribution.UNIFORM, "from", "to"
_NORMAL = Distribution.NORMAL, "mean", "std"
_INTEGERS = Distribution.RANDOM, "low", "high"
_BERNOULLI = Distribution.BERNOULLI, "p", "p"
#: Those other ops, each with its distribution and the names of that distribution's two numbers.
_FUNCTIONAL = {
    **dict.fromkeys(["rand", "rand_like", "uniform"], _UNIFORM),
    **dict.fromkeys(["randn", "randn_like", "normal", "normal_functional"], _NORMAL),
    **dict.fromkeys(["randint", "randint_like"], _INTEGERS),
    **dict.fromkeys(["bernoulli", "native_dropout"], _BERNOULLI),
}
_DEFAULTS = {"from": 0, "to": 1, "mean": 0, "std": 1, "low": 0}


def op_named(name: str) -> str | None:
    """The op that draws for one of PyTorch's, such as `randn` or `uniform_`."""
    name = name.removesuffix("_")
    if name in _FUNCTIONAL:
        return _FUNCTIONAL[name][0].op
    return {"random": "random", "dropout": "bernoulli"}.get(name)


@functools.cache
def _lacking() -> list[tuple[str, int]]:
    """Has the extension count their calls, and gives each op with an overload that does."""
    return [
        (name.strip("_"), _core.count_lacking(f"aten::{name}", overload))
        for name, overloads in _LACKING.items()
        for overload in overloads
    ]


@functools.cache
def connect() -> dict[Distribution, int]:
    """Defines `lanewise::draw` and `lanewise::draw_like`, and gives the extension's overloads."""
    bridge.connect()
    _lacking()
    return dict(zip(Distribution, _core.serve_draws(), strict=True))


def counted() -> Iterator[tuple[str, int]]:
    """Each op, with the overload that counts its calls in the extension."""
    if connect.cache_info().currsize:
        yield from ((distribution.op, native) for distribution, native in connect().items())
        yield from _lacking()


def _value(argument: Any) -> Any:
    return argument.meta.get("val") if isinstance(argument, fx.Node) else argument


def _arguments(node: fx.Node, target: torch._ops.OpOverload) -> dict[str, Any]:
    parameters = target._schema.arguments
    given = dict(zip((x.name for x in parameters), node.args, strict=False)) | node.kwargs
    return {x.name: x.default_value for x in parameters if x.has_default_value()} | given


def _is_plain(tensor: Any) -> bool:
    return (
        isinstance(tensor, torch.Tensor)
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and str(tensor.dtype).removeprefix("torch.") in _core.DTYPES
    )


def _call(graph: fx.Graph, value: torch.Tensor, target: Any, *args: Any) -> fx.Node:
    node = graph.call_function(target, args)
    node.meta["val"] = value
    return node


def _draw(node: fx.Node, op: str, given: dict[str, Any]) -> fx.Node | None:
    distribution, *names = _FUNCTIONAL[op]
    numbers = [given.get(name, _DEFAULTS.get(name)) for name in names]
    model, result, order = given.get("self"), _value(node), given.get("memory_format")
    if (
        not all(isinstance(_value(x), int | float | torch.SymInt) for x in numbers)
        or not _is_plain(result)
        or not (model is None or _is_plain(_value(model)))
        or order not in (None, torch.preserve_format, torch.contiguous_format)
        or given.get("generator") is not None
        or given.get("pin_memory")
    ):
        return None
    rest = result.dtype, int(distribution), *numbers
    if model is None:
        return _call(node.graph, result, torch.ops.lanewise.draw.default, given["size"], *rest)
    row_major = op == "bernoulli" or order == torch.contiguous_format
    return _call(node.graph, result, torch.ops.lanewise.draw_like.default, model, row_major, *rest)


def _dropout(node: fx.Node, given: dict[str, Any]) -> tuple[fx.Node, fx.Node] | None:
    """As ATen's CPU kernel, but with its products as nodes, which can be fused."""
    x, p = given["input"], given["p"]
    is_served = isinstance(p, float) and 0 < p < 1 and given["train"] is not False
    if not is_served or not _is_plain(_value(x)) or not _value(x).is_floating_point():
        return None
    if 0 in (size for size in _value(x).shape if isinstance(size, int)):
        return None  # There the mask has the dtype of the input.
    mul: Callable[..., torch.Tensor] = torch.ops.aten.mul.Tensor
    with _value(x).fake_mode:
        chosen = torch.empty_like(_value(x), dtype=torch.bool)
        kept = mul(_value(x), chosen)
        scaled = mul(kept, 1.0)
    draw = x, False, torch.bool, int(Distribution.BERNOULLI), 1 - p, 0
    mask = _call(node.graph, chosen, torch.ops.lanewise.draw_like.default, *draw)
    product = _call(node.graph, kept, mul, x, mask)
    return _call(node.graph, scaled, mul, product, 1 / (1 - p)), mask


def substitute(module: fx.GraphModule) -> None:
    """Rewrites a functional ATen graph, so that the extension makes its draws on the CPU."""
    connect()
    graph = module.graph
    for node in list(graph.nodes):
        target = node.target
        if not isinstance(target, torch._ops.OpOverload) or target._schema.is_mutable:
            continue
        op = target._schema.name.removeprefix("aten::")
        if op not in _FUNCTIONAL:
            continue
        given = _arguments(node, target)
        with graph.inserting_before(node):
            if op != "native_dropout":
                replaced = {node: drawn} if (drawn := _draw(node, op, given)) else {}
            elif results := _dropout(node, given):
                replaced = {item: results[item.args[1]] for item in node.users} | {node: results[0]}
            else:
                continue
        for old, new in replaced.items():
            new.meta = node.meta | {"val": new.meta["val"]}
            new.meta.pop("tensor_meta", None)
            old.replace_all_uses_with(new)
            graph.erase_node(old)
    module.recompile()
