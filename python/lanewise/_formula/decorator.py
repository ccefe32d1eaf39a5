"""`lw.pointwise`, for functions, methods and modules."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from lanewise import _core
from lanewise._base import libraries
from lanewise._formula.source import Source


class Method(functools.partial[Any]):
    """A formula with its instance."""

    @property
    def __code__(self) -> Any:
        return self.func.__code__

    def explain(self, /, *args: Any, **kwargs: Any) -> _core.Plan:
        return self.func.explain(*self.args, *args, **kwargs)  # type: ignore[attr-defined, no-any-return]


def _is_method(function: Callable[..., Any], source: Source) -> bool:
    """A formula that is only stored in a class is not one, and is called without the instance."""
    scope = getattr(function, "__qualname__", "").rpartition(".")[0]
    is_in_a_class = bool(scope) and not scope.endswith(">") and inspect.isfunction(function)
    is_bound = hasattr(function, "__self__")
    return not is_bound and (is_in_a_class or source.names[:1] in (("self",), ("cls",)))


def formula_of(
    function: Callable[..., Any], *, name: str = "", is_op: bool = False
) -> _core.Pointwise:
    source = Source(function, name or getattr(function, "__name__", type(function).__name__), is_op)
    source.bind = Method if _is_method(function, source) else None
    formula = _core.Pointwise(source)
    source.formula = weakref.ref(formula)
    formula.__name__ = formula.__qualname__ = source.name
    is_function = inspect.isfunction(function)
    functools.update_wrapper(formula, function, updated=("__dict__",) if is_function else ())
    if is_function:  # `torch.export` reads it of a module's `forward`.
        vars(formula)["__code__"] = function.__code__
    return formula


def op(function: Callable[..., Any], module: str = "lanewise._ops") -> _core.Pointwise:
    """One of Lanewise's own, which can be imported from that module."""
    formula = formula_of(function, is_op=True)
    formula.__module__ = module
    return formula


def pointwise(function: Callable[..., Any]) -> _core.Pointwise:
    """Turn a function on single elements into a fused kernel on arrays and tensors.

    The function is run on stand-ins: once for each set of dtypes, and again when something that
    it tested has changed. It may be a method or a `torch.nn.Module`, and may return several values.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> @lw.pointwise
    ... def leaky(x, slope=0.1):
    ...     return lw.where(x > 0, x, slope * x)
    >>> leaky(np.array([-10.0, 3.0]))
    array([-1.,  3.])
    """
    if isinstance(function, staticmethod | classmethod):
        return type(function)(pointwise(function.__func__))  # type: ignore[return-value]
    if not callable(function) or isinstance(function, type):
        what = "a class; decorate its method" if callable(function) else type(function).__name__
        raise TypeError(f"pointwise takes a function, not {what}")
    if libraries.is_instance(function, "torch.nn", "Module"):
        kind: Any = function.__class__
        return _as_instance_of(_fused_class(kind), function)  # type: ignore[no-any-return]
    return formula_of(function)


def _as_instance_of(kind: Any, module: Any) -> Any:
    """A module of that class, which shares all its state with this one."""
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", vars(module))
    return made


@functools.cache
def _fused_class(kind: Any) -> Any:
    """The class of module, with a formula as its `forward`."""
    if isinstance(kind.forward, _core.Pointwise):
        return kind
    forward = formula_of(kind.forward, name=kind.__name__)

    members = {
        "__module__": kind.__module__,
        "__reduce_ex__": lambda module, _: (pointwise, (_as_instance_of(kind, module),)),
        "explain": lambda module, *args, **kwargs: forward.explain(module, *args, **kwargs),
        "forward": forward,
    }
    return type(kind)(kind.__name__, (kind,), members)
