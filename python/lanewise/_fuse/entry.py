"""Keeps the look through a function's reach, for a function that can reach no array by itself.

Each step of that look becomes a read, such as "this global is still that module", which the
extension takes again before a call. While they all hold, a call needs none of Lanewise's Python.
"""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._fuse import array, formulas, payoff
from lanewise._fuse.code import uses_of
from lanewise._fuse.gpu import session as gpu_session
from lanewise._fuse.packages import Kind, is_compiled
from lanewise._fuse.reach import DISPATCHER, LEAVES, Obstacle, Reach, is_copyable, values_of
from lanewise._fuse.scope import Scope
from lanewise._trace import reads
from lanewise._trace.origins import Followed
from lanewise._trace.reads import MISSING, Expect

#: What these hold never changes, or is an object of its own in the reach.
_FIXED = (tuple, np.ufunc, DISPATCHER, _core.Pointwise)
_CHANGING = (types.FunctionType, types.ModuleType, types.CellType, dict)
#: The attributes of a stand-in that the extension gives.
_OF_THE_FORM = ("dtype", "itemsize", "nbytes", "ndim", "shape", "size", "strides")
#: More would take longer to check than a small call takes.
_MOST_KEYS = 64


class Entry(_core.Entry):
    #: The libraries and NumPy's functions that it names, and that are noted or handed over in
    #: Python. Each of those costs more than NumPy's own call on a small array.
    slow_names: frozenset[str]

    @property
    def has_only_quick_ops(self) -> bool:
        return not self.slow_names


def why_not_quick(entry: Entry | None) -> str:
    if entry is None:
        return "it can reach more than plain arguments, functions and numbers"
    return f"it uses {', '.join(sorted(entry.slow_names))}"


def entry_for(fused: Followed, reach: Reach, arguments: Iterable[object]) -> Entry | None:
    """`reach` is of a call with these arguments. None if the function's own cannot be kept."""
    function, given = fused.__wrapped__, set(map(id, arguments))
    if not is_copyable(function):
        return None
    if not all(id(x) in given or _can_be_read_again(x) for x in reach.objects()):
        return None
    try:
        reach = Reach(function, ())
    except Obstacle:  # Another thread has just changed something.
        return None
    kinds = set(map(reach.kind_of, list(reach.packages)))
    if reach.reads_any_attribute or Kind.OTHER in kinds:
        return None
    if not all(map(_can_be_read_again, reach.objects())):
        return None
    array.complete_the_type()
    steps, scope = _Steps(reach), Scope(reach, None)
    scope.function(function)
    steps.add_key(vars(fused), "__wrapped__")
    steps.add_key(vars(scope), "is_forgotten", is_fixed=True)
    entry = Entry(tuple(steps.all), scope, tuple(scope.copies()), payoff.LEAST_ELEMENTS)
    entry.slow_names = _slow_names_in(reach)
    return entry


def _can_be_read_again(value: Any) -> bool:
    kind = type(value)
    if kind is dict:
        return len(value) <= _MOST_KEYS and all(type(key) is str for key in value)
    if kind is types.BuiltinFunctionType:
        return value.__self__ is None or type(value.__self__) is types.ModuleType
    if issubclass(kind, type):
        return is_compiled(value)
    return kind in _FIXED or kind in _CHANGING or issubclass(kind, Followed | np.dtype)


def _slow_names_in(reach: Reach) -> frozenset[str]:
    libraries = {x for x in reach.packages if reach.kind_of(x) is Kind.ARRAYS}
    functions = (x for x in reach.objects() if callable(x) and not _is_users(x, reach))
    names = reach.attributes | {getattr(x, "__name__", "") for x in functions}
    return _slow_names() & names | libraries - {"numpy"}


def _is_users(value: Any, reach: Reach) -> bool:
    is_function = type(value) is types.FunctionType
    return is_function and reach.kind_of(value.__globals__.get("__name__")) is Kind.USERS


@functools.cache
def _slow_names() -> frozenset[str]:
    quick = {id(x) for x in formulas.table()}
    names = {*dir(np.ndarray), *np.__all__} - _core.SHORT_PATHS - {*_OF_THE_FORM}

    def is_quick(value: object) -> bool:
        is_dtype = isinstance(value, type) and issubclass(value, np.generic)
        return id(value) in quick or is_dtype or type(value) in LEAVES

    # A submodule that is not imported yet is not among the variables.
    return frozenset(x for x in names if not is_quick(vars(np).get(x, MISSING)))


class _Steps:
    """The reads under which `Reach` would find the same objects, and `Scope` the same wrappers."""

    def __init__(self, reach: Reach) -> None:
        self.all: list[reads.Step] = []
        self._reach = reach
        self._keys: set[tuple[int, str]] = set()
        for value in reach.objects():
            self._add_object(value)
        if "cupy" in sys.modules:
            self._add(reads.Kind.CALL, gpu_session.is_open_here, None, False, is_fixed=True)
        else:
            self.add_key(sys.modules, "cupy")

    def _add_object(self, value: Any) -> None:
        if _is_users(value, self._reach):
            self._add_function(value)
        elif type(value) is types.ModuleType:
            self._add_module(value)
        elif type(value) is types.CellType:
            self._add(reads.Kind.CELL, value, None, next(iter(values_of(value)), MISSING))
        elif type(value) is dict:
            self._add_size(self._add_constant(value), value)
            for key in value:
                self.add_key(value, key)
        elif issubclass(type(value), Followed):
            self._add_attribute(self._add_constant(value), value, "__wrapped__")

    def _add_function(self, function: Any) -> None:
        place, uses = self._add_constant(function), uses_of(function.__code__)
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            self._add_attribute(place, function, name)
        self._add_size(self._add_attribute(place, function, "__dict__"), function.__dict__)
        for name in uses.globals:
            self.add_key(function.__globals__, name)
        for name in uses.imports:
            self.add_key(sys.modules, name)
            self.add_key(sys.modules, name.partition(".")[0])

    def _add_module(self, module: types.ModuleType) -> None:
        """A library's wrapper keeps the attributes that it has given, numbers too."""
        kind, names = self._reach.kind_of(getattr(module, "__name__", "")), vars(module)
        for name in self._reach.attributes if kind is not Kind.STANDARD else ():
            is_new = self.add_key(names, name, is_fixed=kind is not Kind.USERS)
            if is_new and isinstance(names.get(name), types.ModuleType):
                self._add_module(names[name])

    def add_key(self, names: dict[str, Any], key: str, *, is_fixed: bool = False) -> bool:
        """False if it is read already."""
        if (id(names), key) in self._keys:
            return False
        self._keys.add((id(names), key))
        self._add(reads.Kind.GLOBAL, names, key, names.get(key, MISSING), is_fixed=is_fixed)
        return True

    def _add_constant(self, value: object) -> int:
        return self._add(reads.Kind.CONSTANT, value, None, value)

    def _add_attribute(self, source: int, owner: object, name: str) -> int:
        return self._add(reads.Kind.ATTRIBUTE, None, name, getattr(owner, name), source)

    def _add_size(self, source: int, holder: dict[str, Any]) -> None:
        step = reads.Step(reads.Kind.CALL, Expect.EQUAL, len, None, len(holder), 0, 0, [source])
        self.all.append(step)

    def _add(
        self,
        kind: reads.Kind,
        owner: object,
        key: object,
        value: object,
        *sources: int,
        is_fixed: bool = False,
    ) -> int:
        """A number or a string may change, since the function reads it for itself."""
        may_change = type(value) in LEAVES and type(value) is not types.CodeType and not is_fixed
        expect, expected = (Expect.TYPE, type(value)) if may_change else (Expect.SAME, value)
        self.all.append(reads.Step(kind, expect, owner, key, expected, 0, 0, sources))
        return len(self.all) - 1
