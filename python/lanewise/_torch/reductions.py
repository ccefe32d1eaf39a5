"""ATen's reductions, softmax and layer norm, as formulas over rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from lanewise import _core
from lanewise._formula.reductions.request import Request, mask_of, norm_of_order, trace_of
from lanewise._torch.shapes import name_of

#: A trace, and its operands: tensors or their nodes, and numbers.
Found = tuple[_core.Trace, list[Any]]
#: From a builder and its parameters' steps, the results' steps.
Body = Callable[..., Sequence[int]]

#: For each op that is one row of the extension's table: that row, and the overloads.
_PLAIN = {
    "sum": ("sum", "default", "dim_IntList"),
    "nansum": ("nansum", "default"),
    "mean": ("mean", "default", "dim"),
    "prod": ("prod", "default", "dim_int"),
    "var": ("var", "correction"),
    "std": ("std", "correction"),
    "max": ("amax", "default"),
    "min": ("amin", "default"),
    "any": ("any", "default", "dim", "dims"),
    "all": ("all", "default", "dim", "dims"),
    "count_nonzero": ("count_nonzero", "default", "dim_IntList"),
    "linalg_vector_norm": ("norm", "default"),
    "_softmax": ("softmax", "default"),
    "_log_softmax": ("log_softmax", "default"),
    **{name: (name, "default") for name in ("amax", "amin", "argmax", "argmin", "logsumexp")},
}


def _widened(builder: _core.Builder, dtype: str, *steps: int) -> list[int]:
    return [builder.cast(x, "float64" if dtype == "float64" else "float32") for x in steps]


def _constant(builder: _core.Builder, value: float) -> int:
    step = builder.constant(value)
    assert step is not None
    return step


def _extreme(name: str, builder: _core.Builder, _: str, x: int) -> Sequence[int]:
    return builder.reduce(f"a{name}", x), builder.reduce(f"arg{name}", x)


def _var_mean(builder: _core.Builder, _: str, x: int, correction: int) -> Sequence[int]:
    return builder.reduce("var", x, correction), builder.reduce("mean", x)


def layer_norm(
    affine: tuple[str, ...], builder: _core.Builder, dtype: str, x: int, eps: int, *terms: int
) -> Sequence[int]:
    """The result, the mean and the reciprocal deviation. `affine` has the op of each term."""
    x, *others = _widened(builder, dtype, x, *terms)
    rough = builder.reduce("mean", x)
    # The variance sums these errors anyway. Without them a constant row would not give zeros.
    error = builder.reduce("mean", builder.apply("sub", [x, rough]))
    mean = builder.apply("add", [rough, error])
    variance = builder.reduce("var", x, _constant(builder, 0))
    centred = builder.apply("sub", [x, mean])
    scale = builder.apply("rsqrt", [builder.apply("add", [variance, eps])])
    y = builder.apply("mul", [centred, scale])
    for op, term in zip(affine, others, strict=True):
        y = builder.apply(op, [y, term])
    return y, mean, scale


def _layer_norm_backward(builder: _core.Builder, dtype: str, *steps: int) -> Sequence[int]:
    grad, x, mean, scale, *weight = _widened(builder, dtype, *steps)
    normal = builder.apply("mul", [builder.apply("sub", [x, mean]), scale])
    grad = builder.apply("mul", [grad, *weight]) if weight else grad
    slope = builder.reduce("mean", builder.apply("mul", [grad, normal]))
    centred = builder.apply("sub", [grad, builder.reduce("mean", grad)])
    level = builder.apply("sub", [centred, builder.apply("mul", [normal, slope])])
    return [builder.apply("mul", [level, scale])]


def _layer_norm_weight(builder: _core.Builder, dtype: str, *steps: int) -> Sequence[int]:
    grad, x, mean, scale = _widened(builder, dtype, *steps)
    normal = builder.apply("mul", [builder.apply("sub", [x, mean]), scale])
    return [builder.reduce("sum", builder.apply("mul", [grad, normal]))]


def _layer_norm_bias(builder: _core.Builder, dtype: str, grad: int) -> Sequence[int]:
    return [builder.reduce("sum", *_widened(builder, dtype, grad))]


def _safe_softmax(builder: _core.Builder, dtype: str, x: int) -> Sequence[int]:
    """A row that has only minus infinity gives zeros."""
    (x,) = _widened(builder, dtype, x)
    zero, one, lowest = (_constant(builder, value) for value in (0, 1, -math.inf))
    most = builder.reduce("amax", x)
    is_masked = builder.apply("eq", [most, lowest])
    shift = builder.apply("where", [is_masked, zero, most])
    powers = builder.apply("exp", [builder.apply("sub", [x, shift])])
    total = builder.apply("where", [is_masked, one, builder.reduce("sum", powers)])
    return [builder.apply("mul", [powers, builder.apply("reciprocal", [total])])]


def _softmax_backward(builder: _core.Builder, dtype: str, grad: int, y: int) -> Sequence[int]:
    grad, y = _widened(builder, dtype, grad, y)
    total = builder.reduce("sum", builder.apply("mul", [grad, y]))
    return [builder.apply("mul", [y, builder.apply("sub", [grad, total])])]


def _log_softmax_backward(builder: _core.Builder, dtype: str, grad: int, y: int) -> Sequence[int]:
    grad, y = _widened(builder, dtype, grad, y)
    share = builder.apply("mul", [builder.apply("exp", [y]), builder.reduce("sum", grad)])
    return [builder.apply("sub", [grad, share])]


#: Each body, and which of its results are reduced.
_COMPOSED: dict[str, tuple[Body, tuple[bool, ...]]] = {
    "max.dim": (functools.partial(_extreme, "max"), (True, True)),
    "min.dim": (functools.partial(_extreme, "min"), (True, True)),
    "var_mean.correction": (_var_mean, (True, True)),
    "native_layer_norm.default": (layer_norm, (False, True, True)),
    "native_layer_norm_backward.default": (_layer_norm_backward, (False,)),
    "native_layer_norm_backward.weight": (_layer_norm_weight, (True,)),
    "native_layer_norm_backward.bias": (_layer_norm_bias, (True,)),
    "_safe_softmax.default": (_safe_softmax, (False,)),
    "_softmax_backward_data.default": (_softmax_backward, (False,)),
    "_log_softmax_backward_data.default": (_log_softmax_backward, (False,)),
}


@functools.lru_cache(256)
def _composed(
    overload: str,
    options: tuple[Any, ...],
    inputs: int,
    rows: tuple[int, bool],
    dtypes: tuple[str, ...],
) -> _core.Trace:
    body, are_reduced = _COMPOSED[overload]
    name = overload.partition(".")[0].strip("_")
    builder = _core.Builder(name, [f"x{i}" for i in range(inputs)])
    results = body(*options, builder, dtypes[0], *range(inputs))
    builder.set_rows(*rows, are_reduced)
    return builder.finish([*map(builder.cast, results, dtypes)], len(dtypes) > 1)


def is_reduction(target: Any) -> bool:
    op, overload = target.overloadpacket.__name__, target._overloadname
    is_known = overload in _PLAIN.get(op, ())[1:] or f"{op}.{overload}" in _COMPOSED
    return is_known and bool(target.namespace == "aten")


def has_separate_results(target: Any) -> bool:
    """Whether its results have different rows, so that each has a formula of its own."""
    return target is torch.ops.aten.native_layer_norm_backward.default


def layer_norm_gradient(
    arguments: Sequence[Any], result: int, like: torch.Tensor, values: Any
) -> Found | None:
    """That of the input, the weight or the bias. `like` is like the input."""
    grad, x, shape, mean, scale, weight, *_ = arguments
    rank, leading = like.dim(), like.dim() - len(shape)
    if leading == 0:
        return None
    overload, axes, operands = (
        ("default", range(leading, rank), [grad, x, mean, scale, *filter(None, [weight])]),
        ("weight", range(leading), [grad, x, mean, scale]),
        ("bias", range(leading), [grad]),
    )[result]
    rows, dtypes = (mask_of(tuple(axes), rank), False), (name_of(values[result].dtype),)
    name = f"native_layer_norm_backward.{overload}"
    return _composed(name, (), len(operands), rows, dtypes), operands


def formula_of(target: Any, args: Any, kwargs: Any, x: torch.Tensor, value: Any) -> Found | None:
    """None if PyTorch is to make the call. `x` and `value` are like its input and its result."""
    op, overload = target.overloadpacket.__name__, target._overloadname
    given = {
        parameter.name: args[i]
        if i < len(args)
        else kwargs.get(parameter.name, parameter.default_value)
        for i, parameter in enumerate(target._schema.arguments)
    }
    if "normalized_shape" in given:
        given |= {"dim": [*range(-len(given["normalized_shape"]), 0)], "keepdim": True}
    if "correction" in given and given["correction"] is None:
        given["correction"] = 1
    dim = given.get("dim")
    constants = [*(dim if isinstance(dim, list | tuple) else [dim]), given.get("ord")]
    if (
        not (x.is_cpu or x.is_cuda)
        or x.is_complex()
        or not all(isinstance(x, int | float | None) for x in constants)
    ):
        return None
    if (
        dim is not None
        and not isinstance(dim, int)
        and not dim
        and op in ("logsumexp", "count_nonzero")
    ):
        return None
    axes = Request(op.removeprefix("arg"), dim).axes(x.dim(), is_tensor=True)
    rows = mask_of(axes, x.dim()), bool(given.get("keepdim"))
    if op == "_safe_softmax" and given["dtype"] not in (None, x.dtype):
        return None
    if f"{op}.{overload}" in _COMPOSED:
        return _as_composed(f"{op}.{overload}", given, rows, value)
    return _as_plain(_PLAIN[op][0], given, rows)


def _as_plain(name: str, given: dict[str, Any], rows: tuple[int, bool]) -> Found | None:
    settings = (given["correction"],) if "correction" in given else ()
    if name == "norm":
        name, settings = norm_of_order(given["ord"])
    dtype = None if given.get("dtype") is None else name_of(given["dtype"])
    return trace_of(name, *rows, dtype), [given["self"], *settings]


def _as_composed(overload: str, given: dict[str, Any], rows: tuple[int, bool], value: Any) -> Found:
    results = [value] if isinstance(value, torch.Tensor) else value
    keys = ("self", "input", "grad_output", "output", "correction", "eps", "weight", "bias")
    operands = [given[key] for key in keys if given.get(key) is not None]
    terms = {"mul": given.get("weight"), "add": given.get("bias")}
    affine = tuple(op for op, term in terms.items() if term is not None)
    options = (affine,) if "eps" in given else ()
    dtypes = tuple(name_of(x.dtype) for x in results)
    return _composed(overload, options, len(operands), rows, dtypes), operands
