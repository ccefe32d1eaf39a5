"""Puts stand-ins where a call will find them, and puts the caller's arrays back afterwards."""

from __future__ import annotations

import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import LazyArray, Use, hand_over
from lanewise._formula.reductions import functions as own_reductions
from lanewise._fuse import functions, tables
from lanewise._fuse.code import Uses, uses_of
from lanewise._fuse.handing import Function
from lanewise._fuse.holders import put_back, rebuilt, replace_items
from lanewise._fuse.normal import Normal
from lanewise._fuse.packages import Kind, kind_of, module_of
from lanewise._fuse.reach import DISPATCHER, Reach, is_copyable, is_replaceable, is_tuple, values_of
from lanewise._trace import normal
from lanewise._trace.origins import Followed

#: How far into an object the caller's arrays are put back. Any deeper, they are views of those.
_DEEPEST = 6
#: What the interpreter and `warnings` read straight from a function's globals.
_MODULE_FACTS = ("__name__", "__builtins__", "__package__", "__spec__", "__loader__", "__file__")
_TAKING_STAND_INS = (np.ufunc, _core.Pointwise)
_WITH_SHORT_PATHS = {id(getattr(np, name)): name for name in _core.SHORT_PATHS}
_ROUTINES = (types.FunctionType, types.BuiltinFunctionType, types.MethodType)


class Scope:
    def __init__(self, reach: Reach, session: Any) -> None:
        self._reach, self._session = reach, session
        #: By the id of what they replace.
        self._replacements: dict[int, Any] = {}
        self._stand_ins: dict[int, Any] = {}
        self._originals: list[tuple[weakref.ref[Any], Any]] = []
        #: Tuples of stand-ins, each with the argument that it was made from.
        self._tuples: list[tuple[Any, Any]] = []
        #: For each copy of a function, the globals that it gets something else for.
        self._replaced: list[dict[str, tuple[Any, Any]]] = []
        #: Whether the copies of functions have gone back to the real globals.
        self.is_forgotten = False
        for array, stand_in in self._make_stand_ins():
            self._stand_ins[id(array)] = stand_in
            self._originals.append((weakref.ref(stand_in), array))

    def _make_stand_ins(self) -> Iterator[tuple[Any, Any]]:
        for group in self._reach.groups():
            if self._session.wants_stand_in(max(x.size for x in group.arrays)):
                made = self._session.stand_ins_for(group.arrays, group.owner)
                yield from zip(group.arrays, made, strict=True)

    def swap_in(self) -> None:
        for holder in self._reach.holders if self._stand_ins else ():
            replace_items(holder, self._stand_ins)

    def argument(self, value: Any) -> Any:
        if is_tuple(value):
            made = rebuilt(value, [self.argument(x) for x in value])
            self._tuples.append((made, value))
            return made
        return self._stand_ins.get(id(value), value)

    def stop(self, reason: str) -> None:
        """The rest of the call runs on real arrays."""
        self._close(reason)
        self.forget()

    def _close(self, reason: str) -> None:
        _core.Session.close_current(reason)

    def forget(self) -> None:
        self.is_forgotten = True
        for replaced in self._replaced:
            replaced.clear()
        self._stand_ins.clear()
        self._replacements.clear()

    def restore(self, results: list[Any]) -> None:
        """A stand-in for the caller's array has become a view of it, and now gives way to it."""
        self.forget()
        self._put_back(self._reach.written, 0)
        self._put_back([results], _DEEPEST)
        self._tuples.clear()
        # Stand-ins are seldom left by now, so a call seldom pays for this search.
        self._put_back(self._reach.objects(), _DEEPEST)

    def give_back(self, pairs: list[tuple[Any, Any]], result: Any) -> Any:
        """As `restore`, for stand-ins that the extension made, each with the caller's array."""
        results = [result]
        put_back([results, *self._reach.written, *self._reach.objects()], pairs, _DEEPEST)
        return results[0]

    def copies(self) -> Iterator[Any]:
        """Each copy of a function, and its globals. The first to be asked for comes first."""
        for copy in self._replacements.values():
            yield from (copy, copy.__globals__)

    def _put_back(self, holders: Iterable[Any], depth: int) -> None:
        pairs = [(x, array) for ref, array in self._originals if (x := ref()) is not None]
        if pairs:
            put_back(holders, [*pairs, *self._tuples], depth)

    def function(self, function: Any) -> Any:
        """A copy whose globals give stand-ins, so that no other code sees a change."""
        if not is_copyable(function):
            return function
        if (known := self._replacements.get(id(function))) is not None:
            return known
        uses = uses_of(function.__code__)
        real = function.__globals__
        replaced: dict[str, tuple[Any, Any]] = {}
        self._replaced.append(replaced)
        names = _core.Globals(real, replaced)
        names.update({name: real[name] for name in (*_MODULE_FACTS, *uses.globals) if name in real})
        # With a registry of its own, each copy would repeat a warning that is to be shown once.
        names["__warningregistry__"] = real.setdefault("__warningregistry__", {})
        copy = types.FunctionType(
            function.__code__, names, None, function.__defaults__, function.__closure__
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        self._replacements[id(function)] = copy
        for name in uses.globals:
            value = real.get(name)
            if value is not None and is_replaceable(value, name, uses):
                shown = self._global(value, uses)
                if shown is not value:
                    replaced[name] = (value, shown)
        if uses.asks_for_types:
            replaced["type"] = (type, self.type_of)
        return copy

    def _global(self, value: Any, uses: Uses) -> Any:
        if issubclass(type(value), Followed):
            return self._global(value.__wrapped__, uses)
        if isinstance(value, types.ModuleType):
            kind = self._reach.kind_of(getattr(value, "__name__", ""))
            return (
                value if kind in (Kind.USERS, Kind.STANDARD) else _Module(self, value, kind, uses)
            )
        if normal.is_normal(value):
            return Normal(value)
        if not callable(value) or isinstance(value, type):
            return self._stand_ins.get(id(value), value)
        if type(value) is types.FunctionType:
            kind = self._reach.kind_of(value.__globals__.get("__name__"))
            return self.function(value) if kind is Kind.USERS else self.callable(value, kind)
        if type(value) is types.BuiltinFunctionType:
            kind = kind_of(str(value.__module__ or "builtins"))
            return self.callable(value, Kind.OTHER if kind is Kind.USERS else kind)
        return self.callable(value, self._reach.kind_of(module_of(type(value))))

    def callable(self, function: Any, kind: Kind) -> Any:
        """A library's function gets real arrays, and those that it makes get stand-ins."""
        if kind in (Kind.USERS, Kind.STANDARD) or type(function) in _TAKING_STAND_INS:
            return function
        if getattr(function, "__module__", None) == own_reductions.__name__:
            return function
        foreign = _Foreign(self, function, kind)
        name = _WITH_SHORT_PATHS.get(id(function))
        return _core.with_short_path(name, foreign) if name else foreign

    def call(self, function: Function, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        """Of a library's function."""
        name = getattr(function, "__name__", type(function).__name__)
        if kind is Kind.ARRAYS:
            if vars(np).get(name) is not function and type(function) is not DISPATCHER:
                return hand_over(name, Use.WRITE, function, args, kwargs)
            return tables.call(tables.FUNCTIONS.get(function), name, function, args, kwargs)
        if any(map(_hides_stand_ins, (*args, *kwargs.values()))):
            self.stop(f"{name} is given arrays in a container")
        result = hand_over(name, Use.ANYTHING, function, args, kwargs)
        if not _is_data(result):
            self.stop(f"{name} gave a {type(result).__name__}, which may need real arrays")
        return result

    @staticmethod
    def type_of(*args: Any, **kwargs: Any) -> Any:
        kind = type(*args, **kwargs)
        return np.ndarray if kind is LazyArray else kind


class _Module:
    """A library's module, to code that only takes its attributes."""

    def __init__(self, scope: Scope, module: types.ModuleType, kind: Kind, uses: Uses) -> None:
        self.__source = (scope, module, kind, uses)

    def __getattr__(self, name: str) -> Any:
        scope, module, kind, uses = self.__source
        value = getattr(module, name)
        is_module = isinstance(value, types.ModuleType)
        is_kept = name in (uses.final_attributes if is_module else uses.kept_attributes)
        if normal.is_normal(value) and name not in uses.final_attributes:
            value = Normal(value)
        elif is_kept and kind is Kind.ARRAYS:
            pass  # The code may compare it or store it, and it copes with stand-ins.
        elif is_module:
            value = _Module(scope, value, kind, uses) if kind is not Kind.LANEWISE else value
        elif type(value) is np.ufunc:
            value = value if name in uses.kept_attributes else _core.shortcut_to(value)
        elif isinstance(value, _ROUTINES) or (
            callable(value) and not isinstance(value, type) and name not in uses.kept_attributes
        ):
            value = scope.callable(value, kind)
        elif isinstance(value, type) and (
            issubclass(value, np.generic) or name not in uses.not_only_tested
        ):
            pass  # It is a dtype, as `cupy.float32` is, or no instance of it is made.
        elif (
            kind is not Kind.ARRAYS and not _is_data(value) and type(value) not in _TAKING_STAND_INS
        ):
            scope.stop(f"{module.__name__}.{name} may need real arrays")
        if name in vars(module):  # What a module's `__getattr__` gives may change unseen.
            vars(self)[name] = value
        return value


class _Foreign:
    """A library's function, which it compares equal to."""

    def __init__(self, scope: Scope, function: Function, kind: Kind) -> None:
        self._scope, self._function, self._kind = scope, function, kind

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._scope.call(self._function, self._kind, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __eq__(self, other: object) -> bool:
        return bool(self._function == (other._function if type(other) is _Foreign else other))

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _itself, (self._function,)


def _itself(value: Any) -> Any:
    return value


def _is_data(value: Any) -> bool:
    """Whether it has no method that could need a real array."""
    if type(value) in (tuple, list, dict):
        return all(map(_is_data, values_of(value)))
    return (
        value is None or functions.is_number(value) or type(value) in (str, np.ndarray, LazyArray)
    )


def _hides_stand_ins(value: Any) -> bool:
    """Whether it may hold one that a hand-over does not replace."""
    if type(value) is tuple:
        return any(map(_hides_stand_ins, value))
    if type(value) in (list, dict):
        return any(type(x) is LazyArray or _hides_stand_ins(x) for x in values_of(value))
    return not _is_data(value) and not isinstance(value, type | np.dtype)
