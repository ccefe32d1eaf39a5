"""A call of a formula as TorchDynamo follows it, which leaves one op in the graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from lanewise._config import Config
from lanewise._source import by_token
from lanewise._torch.formulas import check_out, write_out
from lanewise._torch.kernels import kernel_for
from lanewise._torch.op import OP

_TENSOR, _NUMBER = "<a tensor>", "<a number>"
# Tuples, since not every TorchDynamo follows a union of types.
_NUMBERS = int, float, complex
_SELECTORS = str, torch.dtype, type


class _Given(NamedTuple):
    place: int


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _resolve(token: str, kinds: tuple[Any, ...], keywords: tuple[str, ...], fields: Any) -> Any:
    """This runs for real, once for each graph. `kinds` has each selector as it is.

    Returns the kernel's key, its name, whether it returns a tuple, and for each operand its place
    among the arguments, or in a tuple its default. None if the call is not for a graph.
    """
    values = [_Given(i) if kind in (_TENSOR, _NUMBER) else kind for i, kind in enumerate(kinds)]
    positional = len(values) - len(keywords)
    formula = by_token[token]
    named = dict(zip(keywords, values[positional:], strict=True))
    try:
        trace, operands = formula._trace_for(formula._bind(*values[:positional], **named))
    except (TypeError, ValueError):
        return None
    if not all(isinstance(x, _Given | int | float | complex) for x in operands):
        return None
    is_tensor = tuple(isinstance(x, _Given) and kinds[x.place] == _TENSOR for x in operands)
    config = None if fields is None else Config(**dict(fields))
    sources = tuple(x.place if isinstance(x, _Given) else (x,) for x in operands)
    return kernel_for(trace, is_tensor, config).key, trace.name, trace.returns_tuple, sources


def _kind(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return _TENSOR
    return value if value is None or isinstance(value, _SELECTORS) else _NUMBER


def call_in_graph(token: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """None for a call that has no tensor, or has something that a graph cannot hold."""
    named = {key: value for key, value in kwargs.items() if key not in ("out", "config")}
    values = [*args, *named.values()]
    kinds = tuple(_kind(x) for x in values)
    given = [x for x in values if _kind(x) == _NUMBER]
    if _TENSOR not in kinds or not all(isinstance(x, _NUMBERS) for x in given):
        return None
    config = kwargs.get("config")
    fields = None if config is None else tuple(config.__getstate__().items())
    resolved = _resolve(token, kinds, tuple(named), fields)
    if resolved is None:
        return None
    key, name, returns_tuple, sources = resolved
    operands = [source[0] if isinstance(source, tuple) else values[source] for source in sources]
    tensors = [x for x in operands if isinstance(x, torch.Tensor)]
    numbers = [x for x in operands if not isinstance(x, torch.Tensor)]
    check_out(name, tensors, kwargs.get("out"))
    results = write_out(name, OP(key, tensors, numbers), kwargs.get("out"))
    return tuple(results) if returns_tuple else results[0]
