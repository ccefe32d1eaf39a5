"""A formula pickles by name where another process can import it, and otherwise by value."""

from __future__ import annotations

import copy
import functools
import sys
import uuid
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import cloudpickle

from lanewise._core import Pointwise
from lanewise._formula.decorator import pointwise

#: The formulas that were pickled or unpickled by value. Each is the latest of its identity.
_by_identity: weakref.WeakValueDictionary[str, Pointwise] = weakref.WeakValueDictionary()
_in_progress: ContextVar[tuple[Pointwise, ...]] = ContextVar("pickling", default=())


def _is_importable(formula: Pointwise) -> bool:
    module = getattr(formula, "__module__", None)
    if module in (None, "__main__", "__mp_main__"):
        return False
    found: object = sys.modules.get(str(module))
    for name in formula.__qualname__.split("."):
        found = getattr(found, name, None)
    by_value = cloudpickle.list_registry_pickle_by_value()
    return found is formula and not any(f"{module}.".startswith(f"{x}.") for x in by_value)


def _identity_of(formula: Pointwise) -> str:
    identity: str = vars(formula).setdefault("_identity", uuid.uuid4().hex)
    _by_identity[identity] = formula
    return identity


def _by_value(formula: Pointwise) -> tuple[str, bytes]:
    token = _in_progress.set((*_in_progress.get(), formula))
    try:
        return _identity_of(formula), cloudpickle.dumps(vars(formula)["__wrapped__"])
    finally:
        _in_progress.reset(token)


def reduce(formula: Pointwise) -> str | tuple[Any, ...]:
    if _is_importable(formula):
        return formula.__qualname__
    if formula in _in_progress.get():
        return stand_in, (_identity_of(formula),)
    return rebuild, _by_value(formula)


def deep_copy(formula: Pointwise, memo: dict[int, Any]) -> Pointwise:
    """A function is its own copy. A bound method's is bound to a copy of the instance."""
    function = copy.deepcopy(formula._source.function, memo)
    return formula if function is formula._source.function else pointwise(function)


# Pickles name the next three functions, so they have to keep their place and their parameters.


def stand_in(identity: str) -> Callable[..., Any]:
    """For a formula that calls itself."""
    return functools.partial(_call, identity)


def _call(identity: str, /, *args: Any, **kwargs: Any) -> Any:
    return _by_identity[identity](*args, **kwargs)


# A worker gets the same formula with each task, and should trace it once.
@functools.lru_cache(256)
def rebuild(identity: str, function: bytes) -> Pointwise:
    formula = _by_identity.get(identity)
    # The one that is here may read other values than the one that was pickled.
    if formula is None or "_is_unpickled" in vars(formula) or _by_value(formula)[1] != function:
        formula = pointwise(cloudpickle.loads(function))
        _by_identity[identity] = formula
        vars(formula).update(_identity=identity, _is_unpickled=True)
    return formula
