"""A function as the extension sees it: its parameters, how to trace it, and unusual calls."""

from __future__ import annotations

import contextlib
import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.checks import outs_of
from lanewise._base.libraries import is_tensor
from lanewise._formula import containers, epochs
from lanewise._formula.containers import ufuncs
from lanewise._trace import frameworks, modes, run, typeless
from lanewise._trace.prepared import Array, derive, only_numbers
from lanewise._trace.recording import DTypeOf, Tracer, active_recording
from lanewise._trace.traced import Traced
from lanewise._trace.tracing import Tracing

_Kind = inspect.Parameter
_LISTS = list, tuple, range


class Source:
    """Values reach it in the order of `names`, followed by those that `*args` took."""

    formula: weakref.ref[_core.Pointwise]
    #: Whether it runs beneath PyTorch's dispatcher: at once, and whatever follows its tensors.
    is_bare = False
    #: Whether it stands for PyTorch's own ops, which on a GPU never wait to raise an error.
    is_aten = False
    #: What makes a method of the formula and an instance.
    bind: Callable[[_core.Pointwise, object], object] | None = None

    def __init__(self, function: Callable[..., Any], name: str, is_op: bool) -> None:
        self.function, self.name = function, name
        #: One of Lanewise's own, which reads nothing and has one trace for all dtypes.
        self.is_op = is_op
        self.epochs = epochs.Epochs(self)
        self.token = self.epochs.token
        parameters = _parameters_of(function)
        for parameter in parameters:
            if parameter.name in ("out", "config"):
                raise TypeError(
                    f"{self.name}: a parameter cannot be named '{parameter.name}', "
                    "since every formula takes that keyword already"
                )
        named = [p for p in parameters if p.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)]
        self.names = tuple(p.name for p in named)
        self.defaults = {p.name: p.default for p in named if p.default is not p.empty}
        self.positional_only = sum(p.kind is _Kind.POSITIONAL_ONLY for p in named)
        self.positional = sum(p.kind is not _Kind.KEYWORD_ONLY for p in named)
        self.variadic = next((p.name for p in parameters if p.kind is _Kind.VAR_POSITIONAL), "")

    @property
    def trace(self) -> Callable[..., Traced | None]:
        return functools.partial(modes.unseen_by_dynamo(Source._trace), self)

    @property
    def divert(self) -> Callable[..., Any]:
        return functools.partial(modes.unseen_by_dynamo(Source._divert), self)

    def _trace(self, values: list[object], unknown: frozenset[int] = frozenset()) -> Traced | None:
        """None for a call that is part of another trace."""
        if _is_inside_a_trace(values):
            return None
        extra = range(len(values) - len(self.names))
        names = [*self.names, *(f"{self.variadic}[{i}]" for i in extra)]
        if self.is_op:
            return typeless.trace(self.name, self.function, self.run, values, names)
        return run.trace(self.name, self.function, self.run, values, names, unknown)

    def _divert(
        self,
        values: list[object],
        traced: Traced | None,
        operands: list[Any],
        out: Any,
        config: Any,
    ) -> Any:
        """Takes a call that is not plainly on arrays. NotImplemented hands it back."""
        if traced is None or _is_inside_a_trace(values):
            return self._record(values, out)
        if traced.trace is None:
            return self._hand_over(values, traced.hand_over, out)
        if out is None and only_numbers(operands):
            return self._derive(values)
        if any(is_tensor(x) and isinstance(x, Array) for x in (*operands, *outs_of(out))):
            return NotImplemented
        if self.is_op:
            if (results := self._as_numpy_takes(values, out, config)) is not NotImplemented:
                return results
        elif reason := containers.left_to_pandas(operands):
            return self._hand_over(values, reason, out)
        connect_for(*operands, *outs_of(out))
        if any(is_tensor(x) and _core.needs_dispatcher(x) for x in (*operands, *outs_of(out))):
            results = frameworks.load_pytorch().dispatch(traced, operands, out, config)
        else:
            results = containers.call(traced, operands, out, config)
        is_plain = results is NotImplemented or traced.rebuild is None
        return results if is_plain else traced.rebuild(results)  # type: ignore[misc]

    def prepare_for(self, traced: Traced | None, operands: list[object], out: object) -> None:
        if traced is None or traced.trace is None:
            reason = "it is given stand-ins" if traced is None else traced.hand_over
            raise TypeError(f"{self.name}: this call has no kernel, since {reason}")
        connect_for(*operands, *outs_of(out))

    def run_by_numpy(self, values: list[object], out: object) -> Any:
        """Under an `np.errstate` that raises or calls. NotImplemented leaves it to the kernel."""
        if _is_inside_a_trace(values):
            return NotImplemented
        if _core.calls_are_deferred():
            raise TypeError(
                f"{self.name}: np.errstate asks for floating-point errors, and work that is queued "
                "cannot raise them. Call it outside the stream or the program, or under "
                'np.errstate(all="ignore")'
            )
        # It may use what NumPy's arrays lack, such as PyTorch's methods.
        with contextlib.suppress(TypeError, AttributeError):
            returned = self.run(values)
            return returned if out is None else NotImplemented
        return NotImplemented

    def run(self, values: Sequence[object], function: Callable[..., Any] | None = None) -> Any:
        keywords = zip(self.names[self.positional :], values[self.positional :], strict=False)
        return (self.function if function is None else function)(
            *values[: self.positional], *values[len(self.names) :], **dict(keywords)
        )

    def _record(self, values: list[object], out: object) -> Any:
        active = active_recording()
        if not isinstance(active, Tracing):
            return self.run(values)
        call = active.watcher.call_formula
        return self.run(
            values, lambda *args, **named: call(self.formula(), args, named | {"out": out})
        )

    def _derive(self, values: list[object]) -> Any:
        """Records a call on a prepared program's numbers, which each launch makes again."""
        formula = self.formula()
        return derive(lambda *numbers: self.run(numbers, formula), *values, key=formula)

    def _as_numpy_takes(self, values: list[object], out: object, config: object) -> Any:
        """An op on lists, or on data with missing values. PyTorch's ops take neither."""
        if any(map(is_tensor, (*values, *outs_of(out)))):
            return NotImplemented
        if any(type(x) in _LISTS for x in values):
            arrays = [np.asarray(x) if type(x) in _LISTS else x for x in values]
            formula: Any = self.formula()
            return self.run(arrays, functools.partial(formula, out=out, config=config))
        if out is not None or _core.calls_are_deferred():
            return NotImplemented
        return ufuncs.call(self.name, values)

    def _hand_over(self, values: list[object], reason: str | None, out: object) -> Any:
        if out is not None or _core.calls_are_deferred():
            raise TypeError(
                f"{self.name}: this call has no kernel, since {reason}; so it "
                "cannot take 'out', or be queued"
            )
        try:
            return self.run(values)
        except (
            TypeError,
            AttributeError,
        ) as error:  # Such as from `lw.index`, which needs a kernel.
            error.add_note(f"{self.name} ran as a plain function, with no kernel, since {reason}.")
            raise


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # A function that is written in C may not say.
        return [inspect.Parameter("args", _Kind.VAR_POSITIONAL)]


def _is_inside_a_trace(values: Sequence[object]) -> bool:
    return active_recording() is not None or any(isinstance(x, Tracer | DTypeOf) for x in values)


def connect_for(*values: object) -> None:
    """Loads the PyTorch bridge if there is a tensor."""
    if any(map(is_tensor, values)):
        frameworks.load_pytorch().connect()
