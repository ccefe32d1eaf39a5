"""A formula pickles by name where another process can import it, and otherwise by value."""

from __future__ import annotations

import functools
import sys
import uuid
import weakref
from typing import Any

import cloudpickle

from lanewise._core import Pointwise
from lanewise._source import pointwise

#: The formulas that were pickled or unpickled by value. Each is made once in a process.
_by_identity: weakref.WeakValueDictionary[str, Pointwise] = weakref.WeakValueDictionary()


def _is_importable(formula: Pointwise) -> bool:
    module = getattr(formula, "__module__", None)
    if module in (None, "__main__", "__mp_main__"):
        return False
    found: object = sys.modules.get(str(module))
    for name in formula.__qualname__.split("."):
        found = getattr(found, name, None)
    by_value = cloudpickle.list_registry_pickle_by_value()
    return found is formula and not any(f"{module}.".startswith(f"{x}.") for x in by_value)


def reduce(formula: Pointwise) -> str | tuple[Any, ...]:
    if _is_importable(formula):
        return formula.__qualname__
    identity = vars(formula).setdefault("_identity", uuid.uuid4().hex)
    _by_identity[identity] = formula
    return rebuild, (identity, cloudpickle.dumps(vars(formula)["__wrapped__"]))


# A worker gets the same formula with each task, and should trace it once.
@functools.lru_cache(256)
def rebuild(identity: str, function: bytes) -> Pointwise:
    """Pickles name this function, so it has to keep its place and its parameters."""
    formula = _by_identity.get(identity)
    if formula is None:
        formula = _by_identity[identity] = pointwise(cloudpickle.loads(function))
        vars(formula)["_identity"] = identity
    return formula
