"""What a function gets in place of an object from outside, so that each use of it is noted."""

from __future__ import annotations

import collections
import operator
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from lanewise._trace import code, refusals
from lanewise._trace.reads import Read
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, UNARY

_CONTAINERS = list, dict, set, bytearray, collections.deque
_MAPPINGS = dict, collections.OrderedDict, Mapping, types.MappingProxyType
_WRITING = {
    *(
        "append",
        "appendleft",
        "extend",
        "extendleft",
        "insert",
        "remove",
        "pop",
        "popleft",
        "clear",
    ),
    *("sort", "reverse", "rotate", "update", "setdefault", "popitem", "move_to_end", "add"),
    *("discard", "difference_update", "intersection_update", "symmetric_difference_update"),
}


def parts(watched: Watched) -> tuple[Any, Read]:
    """Its watcher, and the read that gives the object."""
    return object.__getattribute__(watched, "_parts")  # type: ignore[no-any-return]


class Watched:
    __slots__ = ("__weakref__", "_parts")

    def __init__(self, watcher: Any, read: Read) -> None:
        object.__setattr__(self, "_parts", (watcher, read))

    def __getattribute__(self, name: str) -> Any:
        watcher, read = parts(self)
        if name == "__class__":
            # `isinstance` must get the class itself, and `self.__class__.gain` must be noted.
            caller = sys._getframe(1)
            is_named = refusals.is_users(caller) and code.is_reading_an_attribute(caller)
            return watcher.class_of(self) if is_named else type(read.value)
        if name in _WRITING and isinstance(read.value, _CONTAINERS):
            return lambda *args, **kwargs: watcher.write(read, f".{name}()", name, args, kwargs)
        return watcher.attribute(read, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        watcher, read = parts(self)
        return watcher.call(read, args, kwargs)

    def __setattr__(self, name: str, value: object) -> None:
        watcher, read = parts(self)
        watcher.write(read, f".{name}", "__setattr__", (name, value), {})

    def __delattr__(self, name: str) -> None:
        watcher, read = parts(self)
        watcher.write(read, f".{name}", "__delattr__", (name,), {})

    def __setitem__(self, key: object, value: object) -> None:
        watcher, read = parts(self)
        watcher.write(read, "[...]", "__setitem__", (key, value), {})

    def __delitem__(self, key: object) -> None:
        watcher, read = parts(self)
        watcher.write(read, "[...]", "__delitem__", (key,), {})

    def __iter__(self) -> Iterator[Any]:
        watcher, read = parts(self)
        return watcher.iterate(read)  # type: ignore[no-any-return]

    def __next__(self) -> Any:
        watcher, read = parts(self)
        return watcher.write(read, " by next()", "__next__", (), {})

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, parts(self)[1].value)

    def __subclasscheck__(self, kind: Any) -> bool:
        return issubclass(unwatched(kind), parts(self)[1].value)

    def __mro_entries__(self, _: object) -> tuple[type]:
        return (parts(self)[1].value,)


def unwatched(value: Any) -> Any:
    return parts(value)[1].value if isinstance(value, Watched) else value


@Sequence.register
class WatchedSequence(Watched):
    """A class of its own, since `match` goes by the real one."""

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if name == "copy" and type(parts(self)[1].value) is list:
            return lambda: [*self]
        return super().__getattribute__(name)


@Mapping.register
class WatchedMapping(Watched):
    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        mapping: Any = self
        kind = type(parts(self)[1].value)
        if name == "copy" and kind is dict:
            return lambda: dict(mapping.items())
        usual = (getattr(x, name, None) for x in _MAPPINGS)
        if name not in ("get", "keys", "values", "items") or getattr(kind, name) not in usual:
            return super().__getattribute__(name)
        if name == "get":
            return lambda key, default=None: mapping[key] if key in mapping else default  # noqa: SIM401
        if name == "keys":
            return dict.fromkeys(mapping).keys
        return getattr({key: mapping[key] for key in mapping}, name)


def _special(name: str, native: Callable[..., Any], result: Any = None) -> Callable[..., Any]:
    def method(self: Watched, *args: object) -> Any:
        watcher, read = parts(self)
        given = watcher.special(read, f"__{name}__", native, args)
        return given if result is None else result(given)

    return method


def _define_special_methods() -> None:
    def define(name: str, native: Callable[..., Any], result: Any = None) -> None:
        setattr(Watched, f"__{name}__", _special(name, native, result))

    for name in (*ARITHMETIC, *COMPARISONS, *UNARY, "matmul", "getitem"):
        define(name, getattr(operator, f"__{name}__"))
    for name in (*ARITHMETIC, "matmul"):
        native = getattr(operator, f"__{name}__")
        define(f"r{name}", lambda a, b, native=native: native(b, a))
    for kind in (bool, int, float, complex, str):
        define(kind.__name__, kind, kind)
    define("len", len, int)
    define("hash", hash, int)
    define("index", operator.index, int)
    define("contains", operator.contains, bool)
    define("repr", repr, str)
    define("format", format, str)
    define("reversed", lambda x: tuple(reversed(x)), iter)
    for name in ("enter", "exit"):
        define(name, operator.methodcaller(f"__{name}__"))


_define_special_methods()
