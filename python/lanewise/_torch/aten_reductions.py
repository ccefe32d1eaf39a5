"""The reductions of ATen that `enable` takes on the CPU, as formulas over rows of floats."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from lanewise import _ops
from lanewise._formula.reductions.request import norm_of_order
from lanewise._torch.aten import DTypes, Gives, Known, Rule
from lanewise._torch.reductions import layer_norm
from lanewise._trace.recording import Tracer, convert

_FLOATS = "float16", "bfloat16", "float32", "float64"


def _reduce(name: str, x: Any, *settings: Any) -> Any:
    active = x._recording
    steps = (active.step_of(each, f"an operand of {name}") for each in (x, *settings))
    return Tracer(active, active.builder.reduce(name, *steps))


def _for_each_float(op: str, function: Callable[..., Any], **shared: Any) -> Rule:
    """`function` gets the highest dtype of the tensors, and then ATen's arguments."""
    cases: dict[DTypes, Rule] = {
        (x,): Rule(op, functools.partial(function, x), **shared) for x in _FLOATS
    }
    return Rule(op, lambda *_: None, cases=cases, **shared)


def _rule(
    op: str, body: Callable[..., Any], gives: Gives = "rows", **known: tuple[float, ...]
) -> Rule:
    """`body` gets ATen's arguments, with the tensors in at least float32, and is rounded once."""

    def function(dtype: str, *given: Any) -> Any:
        wide = "float64" if dtype == "float64" else "float32"
        result = body(*(convert(x, wide) if isinstance(x, Tracer) else x for x in given))
        return result if op.startswith("arg") else convert(result, dtype)

    return _for_each_float(op, function, known=known, uniform=True, gives=(gives,))


def _plain(op: str, gives: Gives = "rows") -> Rule:
    return _rule(op, lambda x, *_: _reduce(op, x), gives, half_to_float=(0,))


def _spread(op: str) -> Rule:
    """PyTorch accumulates in float64, so the squares of large and small numbers stay in range."""

    def body(x: Any, _dim: None, correction: Known | None, _keepdim: None) -> Any:
        return _reduce(op, convert(x, "float64"), 1 if correction is None else correction.value)

    return _rule(op, body)


def _safe_softmax(x: Any, *_: object) -> Any:
    """Attention's: a row that is masked throughout gives zeros."""
    return _ops.where(_reduce("amax", x) == -math.inf, 0, _reduce("softmax", x))


def _softmax_backward(gradient: Any, y: Any, *_: object) -> Any:
    return y * (gradient - _reduce("sum", gradient * y))


def _log_softmax_backward(gradient: Any, y: Any, *_: object) -> Any:
    return gradient - _ops.exp(y) * _reduce("sum", gradient)


def _norm(x: Any, order: Known, *_: object) -> Any:
    return _reduce(norm_of_order(order.value)[0], x)


def _layer_norm(dtype: str, x: Any, _shape: None, weight: Any, bias: Any, eps: Any) -> Any:
    """With weights in float32, an input in half precision has its statistics in float32."""
    if eps is None:
        return None
    active = x._recording
    terms = {op: term for op, term in (("mul", weight), ("add", bias)) if term is not None}
    steps = [active.step_of(each, "an operand") for each in (x, eps, *terms.values())]
    y, *statistics = layer_norm(tuple(terms), active.builder, dtype, *steps)
    result = Tracer(active, active.builder.cast_like(y, steps[0]))
    return result, *(convert(Tracer(active, step), dtype) for step in statistics)


#: By overload. PyTorch's other forms of these ops, but for those with `out`, call them.
REDUCTIONS = {
    "_softmax": _plain("softmax", "elements"),
    "_log_softmax": _plain("log_softmax", "elements"),
    "_safe_softmax": _rule("safe_softmax", _safe_softmax, "elements"),
    "_softmax_backward_data": _rule("softmax_backward", _softmax_backward, "elements"),
    "_log_softmax_backward_data": _rule("log_softmax_backward", _log_softmax_backward, "elements"),
    "native_layer_norm": _for_each_float(
        "layer_norm", _layer_norm, gives=("elements", "rows", "rows")
    ),
    "sum.dim_IntList": _plain("sum"),
    "mean.dim": _plain("mean"),
    "linalg_vector_norm": _rule("vector_norm", _norm, ord=(1, 2, math.inf)),
    **{op: _plain(op) for op in ("logsumexp", "amax", "amin", "argmax", "argmin")},
    **{f"{op}.correction": _spread(op) for op in ("var", "std")},
}


def op_named(name: str) -> str | None:
    """For the name of a reduction, PyTorch's or Lanewise's."""
    names = {key.partition(".")[0]: rule.op for key, rule in REDUCTIONS.items()}
    return (names | {op: op for op in names.values()} | {"norm": "vector_norm"}).get(name)
