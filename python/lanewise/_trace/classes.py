"""A user's classes under watch: the objects that a function makes, and `super()`."""

from __future__ import annotations

import dataclasses
import functools
import types
from collections.abc import Callable
from typing import Any

from lanewise._base import libraries
from lanewise._trace import origins
from lanewise._trace.reads import Read
from lanewise._trace.watched import Watched, parts, unwatched


def watched_subclass(watcher: Any, kind: Read) -> type:
    """Its methods and class attributes are those of the class, read and run under watch."""
    real = kind.value
    members: dict[str, object] = {
        "__class__": property(lambda _: real),
        "__module__": real.__module__,
        "__slots__": (),
    }
    for base in reversed([x for x in real.__mro__ if not origins.is_library(x)]):
        for name, member in vars(base).items():
            if (own := _member(watcher, kind, name, member)) is not None:
                members[name] = own
    return type(real)(real.__name__, (real,), members)  # type: ignore[no-any-return]


def _member(watcher: Any, kind: Read, name: str, member: object) -> object:
    def method(*path: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return functools.reduce(getattr, path, watcher.attribute(kind, name))(*args, **kwargs)

        return call

    if isinstance(member, types.FunctionType):
        # What a dataclass or a named tuple writes for itself reads nothing but default factories.
        is_written = member.__code__.co_filename == "<string>" and name.startswith("_")
        if is_written and not (name == "__init__" and _has_factories(kind.value)):
            return None
        return method()
    if isinstance(member, property) and member.fget is not None:
        return property(method("fget"), member.fset and method("fset"))
    is_bound = hasattr(member, "__get__") and not isinstance(member, staticmethod | classmethod)
    if name.startswith(("__", "_abc_", "_field")) or is_bound:
        return None
    return _ClassAttribute(lambda: watcher.attribute(kind, name))


def _has_factories(kind: type) -> bool:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return any(field.default_factory is not dataclasses.MISSING for field in fields)


class _ClassAttribute:
    def __init__(self, get: Callable[[], Any]) -> None:
        self._get = get

    def __get__(self, *_: object) -> Any:
        return self._get()


class Super:
    def __init__(self, watcher: Any, after: type, instance: object) -> None:
        object.__setattr__(self, "_parts", (watcher, after, instance))

    def __getattribute__(self, name: str) -> Any:
        watcher, after, instance = object.__getattribute__(self, "_parts")
        real = unwatched(instance)
        bases = (real if isinstance(real, type) and issubclass(real, after) else type(real)).__mro__
        base = next(x for x in bases[bases.index(after) + 1 :] if name in vars(x))
        member = vars(base)[name]
        is_module = isinstance(instance, Watched) and libraries.is_instance(
            real, "torch.nn", "Module"
        )
        if name == "__call__" and is_module and origins.is_library(base):
            return lambda *args, **kwargs: watcher.call_module(parts(instance)[1], args, kwargs)
        function = (
            member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        )
        if origins.is_library(base) and isinstance(function, types.FunctionType):
            called: Any = function
        elif origins.is_library(base) or isinstance(member, types.MemberDescriptorType):
            return getattr(super(after, real), name)
        else:
            called = watcher.attribute(watcher.reads.constant(base, base.__name__), name)
            called = called.fget if isinstance(member, property) else called
            called = called.__func__ if isinstance(member, classmethod) else called
        if isinstance(member, property):
            return called(instance)
        if isinstance(member, classmethod):
            return functools.partial(
                called, instance if isinstance(real, type) else watcher.class_of(instance)
            )
        is_bound = hasattr(member, "__get__") and not isinstance(member, staticmethod)
        return functools.partial(called, instance) if is_bound else called
