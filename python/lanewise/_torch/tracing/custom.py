"""Traces a `torch.autograd.Function`: its forward among the other steps, and its backward apart."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from lanewise._trace import shapes
from lanewise._trace.refusals import HandOver
from lanewise._trace.traced import CustomGradient
from lanewise._trace.values import Array, Value

#: For each op that can be linear: the operands that it is linear in, one set at a time. Any other
#: of such a set has to be 0.
_LINEAR = {
    **dict.fromkeys(("neg", "positive", "conj", "real", "imag", "div"), ({0},)),
    **dict.fromkeys(("add", "sub"), ({0, 1},)),
    "fill": ({0, 1},),
    "mul": ({0}, {1}),
    "where": ({1, 2},),
}


class Context:
    """The `ctx` of the forward and the backward."""

    def __init__(self, tracing: Any, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._tracing = tracing
        self._saved: list[tuple[Any, int | None]] = []
        self._plain: Sequence[object] = ()

    def save_for_backward(self, *tensors: object) -> None:
        self._saved = [(x, None if x is None else self._tracing.step_of(x)) for x in tensors]

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        if any(isinstance(x, Array) and x._step != step for x, step in self._saved):
            # Autograd refuses that, but only if this backward comes to be run.
            raise HandOver("a tensor that it saves for a backward is then changed in place")
        return tuple(x for x, _ in self._saved)

    def mark_non_differentiable(self, *tensors: object) -> None:
        self._plain = tensors

    def mark_dirty(self, *_: object) -> None:
        self._tracing.refuse(
            "ctx.mark_dirty is for a write to an input; return a new tensor instead"
        )

    def set_materialize_grads(self, _: bool) -> None:
        """The backward gets zeros for an output that has no gradient."""

    def save_for_forward(self, *_: object) -> None:
        """A formula that applies a Function refuses forward mode."""


def apply(watcher: Any, kind: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    tracing = watcher.tracing
    tracing.has_tangents = False
    if kwargs:
        tracing.refuse(f"{kind.__name__}.apply is given keywords; pass each argument by position")
    for device in {torch.device(x._form.device).type for x in args if isinstance(x, Array)} - {
        "meta"
    }:
        # `custom_fwd` asks for it.
        tracing.reads.pin(tracing.reads.call(torch.is_autocast_enabled, [device], path="autocast"))
    own = watcher.show(watcher.reads.constant(kind, kind.__name__))
    arrays = [x for x in args if isinstance(x, Array) and x._sources and tracing.follows_gradients]
    is_tracked = any(x._is_tracked for x in arrays)
    # With none that requires a gradient, only `lw.grad` can ask for one.
    needy = [x for x in arrays if x._is_tracked or not is_tracked]
    ctx = Context(tracing, tuple(any(x is each for each in needy) for x in args))
    sinks = [
        tracing.sink(x) if needed else None
        for x, needed in zip(args, ctx.needs_input_grad, strict=True)
    ]
    with torch.no_grad():
        if kind.setup_context is torch.autograd.Function.setup_context:
            returned = own.forward(ctx, *args)
        else:
            returned = own.forward(*args)
            own.setup_context(ctx, tuple(args), returned)

    def output(x: object) -> object:
        if not isinstance(x, Array) or not needy:
            return x
        made = tracing.may_share(x, tracing.cut(x), f"{kind.__name__}.apply")
        made._reach |= functools.reduce(int.__or__, (each._reach for each in needy))
        if x._type.is_inexact and not any(x is each for each in ctx._plain):
            made._sources, made._is_tracked = tracing.new_bit(), is_tracked
        return made

    outputs = [output(x) for x in (returned if isinstance(returned, tuple) else [returned])]
    if any(isinstance(x, Array) and x._sources for x in outputs) and needy:
        # As they are now, since the function may go on to change them in place.
        kept = [tracing.snapshot(x) if isinstance(x, Array) else None for x in outputs]
        backward = functools.partial(_backward, tracing, tracing.scope, own, ctx, sinks, kept)
        tracing.scope.customs.append(functools.cache(backward))
    return tuple(outputs) if isinstance(returned, tuple) else outputs[0]


def _backward(
    tracing: Any, outer: Any, own: Any, ctx: Context, sinks: Sequence[Any], outputs: Sequence[Any]
) -> CustomGradient:
    name = f"{own.__name__}.backward"
    seeded = [x for x in outputs if x is not None and x._sources]
    output_sinks = tuple(map(tracing.sink, seeded))
    # What depends on a seed has this among its arrays.
    mark, nonlinear = tracing.new_bit(), []

    def note(op: str, operands: Sequence[object]) -> None:
        if not _is_linear(op, operands, mark):
            nonlinear.append(op)

    with tracing.inner_scope(name, outer, ["a gradient"] * len(seeded)) as scope, torch.no_grad():
        steps = iter(range(len(seeded)))
        seeds: list[Any] = []
        for x in outputs:
            if x is None or not x._sources:
                seeds.append(None if x is None else torch.zeros_like(x))
                continue
            seeds.append(tracing.value(next(steps), x._type.dtype, [x]))
            seeds[-1]._reach |= mark
        tracing.listeners.append(note)
        shown = tracing.watcher.values_shown
        try:
            returned = own.backward(ctx, *seeds)
        finally:
            tracing.listeners.remove(note)
        if tracing.watcher.values_shown != shown:
            raise HandOver(f"{name} reads a value that may change before the backward pass")
        gradients = list(returned) if isinstance(returned, tuple) else [returned]
        if len(gradients) < len(sinks) or any(x is not None for x in gradients[len(sinks) :]):
            words = f"{name} returns {len(gradients)} gradients for {len(sinks)} arguments"
            tracing.refuse(words, RuntimeError)
        pairs = [(to, x) for to, x in zip(sinks, gradients, strict=False) if to and x is not None]
        results = [tracing.step_of(x) for _, x in pairs] or [0]
    if nonlinear or not all(_has(x, mark) for _, x in pairs):
        # Autograd sums a broadcast gradient before the backward sees it, and a kernel after.
        for x in seeded:
            shapes.need_equal(
                tracing,
                x._reach,
                sum(tracing.arrays),
                f"{name} is not linear in its gradient, and its result is then broadcast. Apply "
                "it outside the formula, and pass the result as an argument",
            )
    trace = scope.builder.finish(results, True)
    return CustomGradient(output_sinks, tuple(to for to, _ in pairs), trace, tuple(scope.captured))


def _has(value: object, mark: int) -> bool:
    return isinstance(value, Value) and bool(value._reach & mark)


def _is_linear(op: str, operands: Sequence[object], mark: int) -> bool:
    seeded = {i for i, x in enumerate(operands) if _has(x, mark)}
    zeros = {i for i, x in enumerate(operands) if not isinstance(x, Value) and x == 0}
    return not seeded or any(seeded <= places <= seeded | zeros for places in _LINEAR.get(op, ()))
