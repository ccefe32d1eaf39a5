"""A decorated function as the extension sees it: its parameters, and how to trace it."""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from lanewise import _containers, _core
from lanewise._checks import outs_of
from lanewise._libraries import is_tensor
from lanewise._stand_ins import derive, only_numbers
from lanewise._tracing import TracedDType, Tracer, active_recording, alias, recording

_Kind = inspect.Parameter


class Source:
    """Values reach it in the order of `names`, followed by those that `*args` took."""

    formula: weakref.ref[_core.Pointwise]
    #: Whether it runs beneath PyTorch's dispatcher: at once, and whatever follows its tensors.
    is_bare = False
    #: Whether it stands for PyTorch's own ops, which on a GPU never wait to raise an error.
    is_aten = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        parameters = inspect.signature(function).parameters.values()
        for parameter in parameters:
            if parameter.kind is _Kind.VAR_KEYWORD:
                raise TypeError(f"{self.name}: a formula cannot take **{parameter.name}")
            if parameter.name in ("out", "config"):
                raise TypeError(
                    f"{self.name}: a parameter cannot be named '{parameter.name}', "
                    "since every formula takes that keyword already"
                )
        named = [p for p in parameters if p.kind is not _Kind.VAR_POSITIONAL]
        self.names = tuple(p.name for p in named)
        self.defaults = {p.name: p.default for p in named if p.default is not p.empty}
        self.positional_only = sum(p.kind is _Kind.POSITIONAL_ONLY for p in named)
        self.positional = sum(p.kind is not _Kind.KEYWORD_ONLY for p in named)
        self.variadic = next((p.name for p in parameters if p.kind is _Kind.VAR_POSITIONAL), "")

    def trace(self, count: int, selectors: dict[int, object]) -> _core.Trace:
        """Runs the function with a stand-in for each of `count` values that is not a selector."""
        names = [*self.names, *(f"{self.variadic}[{i}]" for i in range(count - len(self.names)))]
        traced = [i for i in range(count) if i not in selectors]
        with recording(self.name, [names[i] for i in traced]) as active:
            values = selectors | {i: Tracer(active, step) for step, i in enumerate(traced)}
            returned = self._run([values[i] for i in range(count)])
            is_tuple = isinstance(returned, tuple | list)
            steps = [active.step_of(x, "a result") for x in (returned if is_tuple else [returned])]
        return active.builder.finish(steps, is_tuple)

    def divert(self, values: list[object], out: object, config: object) -> Any:
        """Takes a call that is not plainly on arrays. NotImplemented hands it back."""
        if active_recording() is None and not any(
            isinstance(x, Tracer | TracedDType) for x in values
        ):
            if out is None and only_numbers(values):
                return self._derive(values)
            self.prepare_for(values, out)
            if any(is_tensor(x) and _core.needs_dispatcher(x) for x in (*values, *outs_of(out))):
                return self._dispatch(values, out, config)
            return _containers.call(self._formula(), values, out, config)
        if out is not None or config is not None:
            raise TypeError(f"{self.name}: 'out' and 'config' cannot be used inside a formula")
        if getattr(self.function, "__module__", "") != "lanewise._ops":
            values = [alias(x) if isinstance(x, Tracer) else x for x in values]
        return self._run(values)

    def prepare_for(self, values: list[object], out: object) -> None:
        connect_for(*values, *outs_of(out))

    def _dispatch(self, values: list[object], out: object, config: object) -> Any:
        from lanewise._torch import formulas

        return formulas.call(*self._formula()._trace_for(values), out, config)

    def _formula(self) -> _core.Pointwise:
        formula = self.formula()
        assert formula is not None
        return formula

    def _run(self, values: Sequence[object], function: Callable[..., Any] | None = None) -> Any:
        keywords = zip(self.names[self.positional :], values[self.positional :], strict=False)
        return (function or self.function)(
            *values[: self.positional], *values[len(self.names) :], **dict(keywords)
        )

    def _derive(self, values: list[object]) -> Any:
        """Records a call on a prepared program's numbers, which each launch makes again."""
        formula = self.formula()
        return derive(lambda *numbers: self._run(numbers, formula), *values, key=formula)


def connect_for(*values: object) -> None:
    """Loads the PyTorch bridge if there is a tensor."""
    if any(map(is_tensor, values)):
        from lanewise._torch import bridge

        bridge.connect()


#: Each formula by its `_token`, which TorchDynamo can guard on and hand back as a constant.
by_token: weakref.WeakValueDictionary[str, _core.Pointwise] = weakref.WeakValueDictionary()
_serial = itertools.count()
_call = _core.Pointwise.__call__


def _shown_call(self: _core.Pointwise, /, *args: Any, **kwargs: Any) -> Any:
    """What TorchDynamo follows when it meets a formula."""
    if "torch" in sys.modules:
        import torch

        if torch.compiler.is_dynamo_compiling():
            from lanewise._torch.dynamo import call_in_graph

            returned = call_in_graph(self._token, args, kwargs)
            if returned is not None:
                return returned
    return _call(self, *args, **kwargs)


_core.Pointwise._show_call_as(_shown_call)


def pointwise(function: Callable[..., Any]) -> _core.Pointwise:
    """Turn a formula on scalars into a fused kernel on arrays and tensors.

    The function is run once, on stand-ins, at its first call. It may return several values.
    A string, None or a dtype is passed through as it is, and each one gets its own trace.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> @lw.pointwise
    ... def leaky(x, slope=0.1):
    ...     return lw.where(x > 0, x, slope * x)
    >>> leaky(np.array([-10.0, 3.0]))
    array([-1.,  3.])
    """
    if not callable(function):
        raise TypeError(f"pointwise takes a function, not {type(function).__name__}")
    source = Source(function)
    formula = _core.Pointwise(source)
    source.formula = weakref.ref(formula)
    formula.__name__ = formula.__qualname__ = source.name
    functools.update_wrapper(formula, function)
    vars(formula).pop("_identity", None)  # That of a formula which this one wraps.
    formula._token = f"formula {next(_serial)}"
    by_token[formula._token] = formula
    return formula
