"""A call of a formula as TorchDynamo follows it, which leaves one op in the graph."""

from __future__ import annotations

from typing import Any

import torch
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch.fx.experimental.symbolic_shapes import guard_scalar

from lanewise._base.config import Config
from lanewise._formula.epochs import source_of
from lanewise._torch import op, releases
from lanewise._torch.formulas import check_out, write_out
from lanewise._torch.kernels import kernel_for
from lanewise._trace.guards import Guard
from lanewise._trace.reads import Kind, UnknownValueError

_TENSOR, _NUMBER, _AS_IT_IS, _OTHER = "tensor", "number", "as it is", "other"
_NEEDS_NUMBERS = "it must see the numbers"
# Tuples, since not every TorchDynamo follows a union of types.
_NUMBERS = int, float, complex
_SELECTORS = bool, str, torch.dtype, type
_is_constant = releases.find_test_of_constants()


def _sample(kind: str, *facts: Any) -> Any:
    if kind != _TENSOR:
        return facts[0]
    dtype, device, is_0d, requires_grad, is_parameter = facts
    tensor = torch.empty(() if is_0d else (1,), dtype=dtype, device=device)
    return (
        torch.nn.Parameter(tensor, requires_grad)
        if is_parameter
        else tensor.requires_grad_(requires_grad)
    )


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _resolve(token: str, kinds: tuple[Any, ...], keywords: tuple[str, ...], fields: Any) -> Any:
    """This runs for real, once for each graph.

    Returns the kernel's key, its name, whether it returns a tuple, and for each operand its place
    among the arguments, or in a tuple its value. None if no one op can stand for the call.
    """
    source, samples = source_of(token), [_sample(*kind) for kind in kinds]
    formula, positional = source.formula(), len(kinds) - len(keywords)
    marks = [object() for _ in kinds]
    try:
        bound = formula._bind(
            *marks[:positional], **dict(zip(keywords, marks[positional:], strict=True))
        )
        # For each of the function's values that the call gives, its place among the arguments.
        given = {i: marks.index(x) for i, x in enumerate(bound) if type(x) is object and x in marks}
        values = [samples[given[i]] if i in given else x for i, x in enumerate(bound)]
        free = {i for i, place in given.items() if kinds[place][0] != _AS_IT_IS}
        traced = source.trace(values, frozenset(i for i in free if kinds[given[i]][0] == _NUMBER))
        read = traced.follow(values)
    except UnknownValueError:
        return _NEEDS_NUMBERS
    except (TypeError, ValueError, AttributeError):
        return None
    guard = Guard(traced.steps, traced.paths, read, free)
    if guard.computes_with_arguments or traced.rebuild is not None or traced.trace is None:
        return None
    if any(i not in guard.left_out and not isinstance(read[i], _NUMBERS) for i in traced.operands):
        return None
    source.epochs.rely_on(guard)
    steps = [(traced.steps[i], read[i], i in guard.left_out) for i in traced.operands]
    assert all(step.kind == Kind.ARGUMENT for step, _, is_free in steps if is_free)
    sources = tuple(given[step.place] if is_free else (value,) for step, value, is_free in steps)
    is_tensor = tuple(isinstance(read[i], torch.Tensor) for i in traced.operands)
    config = None if fields is None else Config(**dict(fields))
    kernel = kernel_for(traced.trace, is_tensor, config, traced.gradients)
    return kernel.key, traced.trace.name, traced.trace.returns_tuple, sources


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_exporting() -> bool:
    """Asked for real, since TorchDynamo may take it to be true of any graph."""
    return torch.compiler.is_exporting() or InstructionTranslator.current_tx().export


def _kind(value: object) -> tuple[Any, ...]:
    if isinstance(value, torch.Tensor):
        is_parameter = isinstance(value, torch.nn.Parameter)
        return (
            _TENSOR,
            value.dtype,
            value.device,
            value.dim() == 0,
            value.requires_grad,
            is_parameter,
        )
    if value is None or isinstance(value, _SELECTORS):
        return _AS_IT_IS, value
    if isinstance(value, _NUMBERS):
        return _NUMBER, 1 if isinstance(value, int) else 1.0 if isinstance(value, float) else 1j
    return (_OTHER,)


def call_in_graph(formula: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """None for a call that has no tensor, or that a graph cannot hold."""
    named = {key: value for key, value in kwargs.items() if key not in ("out", "config")}
    values = [*args, *named.values()]
    kinds = tuple(_kind(x) for x in values)
    if not any(kind[0] == _TENSOR for kind in kinds):
        return None
    config, out = kwargs.get("config"), kwargs.get("out")
    fields = None if config is None else tuple(config.__getstate__().items())
    resolved = None
    if not any(kind[0] == _OTHER for kind in kinds):
        resolved = _resolve(formula._token, kinds, tuple(named), fields)
    if resolved == _NEEDS_NUMBERS:
        kinds = tuple(
            (_AS_IT_IS, guard_scalar(x))
            if isinstance(x, (int, float)) and not isinstance(x, bool)
            else _kind(x)
            for x in values
        )
        resolved = _resolve(formula._token, kinds, tuple(named), fields)
    if resolved is None or resolved == _NEEDS_NUMBERS:
        # It reads an object or a tensor from outside, and Dynamo guards those as it follows it.
        is_followed = out is None and formula.__module__ != "lanewise._ops"
        return formula.__wrapped__(*args, **named) if is_followed else None
    key, name, returns_tuple, sources = resolved
    operands = [source[0] if isinstance(source, tuple) else values[source] for source in sources]
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    numbers = [x for x in operands if not isinstance(x, torch.Tensor)]
    check_out(name, tensors, out)
    if _is_exporting():
        results = write_out(name, op.call_to_save(key, tensors, numbers, _is_constant), out)
    else:
        results = write_out(name, op.OP(key, tensors, numbers), out)
    return tuple(results) if returns_tuple else results[0]
