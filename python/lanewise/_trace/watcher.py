"""Runs a user's function so that all that it reads from outside itself is noted.

It runs a copy of the function, whose globals and closure give stand-ins in place of the objects
themselves. So it needs no source, and follows helpers, methods and attributes to any depth.
"""

from __future__ import annotations

import builtins
import collections
import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from lanewise import _core
from lanewise._base import libraries
from lanewise._trace import classes, code, frameworks, normal, origins, refusals
from lanewise._trace.reads import MISSING, Expect, Kind, Read, Reads, leaves, mapped
from lanewise._trace.watched import Watched, WatchedMapping, WatchedSequence, parts, unwatched

Function = Callable[..., Any]
#: A longer tuple is read only as far as it is used.
_LONGEST_OPEN_TUPLE = 32
_METHODS = (types.MethodType, types.BuiltinFunctionType, types.MethodWrapperType)


class _Globals(refusals.WatchedNames):
    def __init__(self, watcher: Watcher, function: types.FunctionType) -> None:
        # Python itself reads these, and does not ask for them by `__missing__`.
        real = function.__globals__
        #: A function that was defined under watch has such globals as these.
        self.real: dict[str, Any] = real.real if isinstance(real, _Globals) else real
        super().__init__({x: real[x] for x in ("__name__", "__package__", "__spec__") if x in real})
        self["__builtins__"] = vars(builtins) | {"__import__": watcher.import_module}
        self.watcher, self._function = watcher, function

    def __missing__(self, name: str) -> object:
        watcher = self.watcher
        read = watcher.reads.in_globals(self.real, name)
        if watcher.reads.value_of(read) is not MISSING:
            shown = watcher.show(read)
            # `case Point(x, y)` takes only a real class.
            return (
                unwatched(shown)
                if name in code.facts_of(self._function.__code__).matched
                else shown
            )
        read.expects(Expect.SAME)
        return watcher.builtin(name, self._function)

    def __contains__(self, name: object) -> bool:
        return self.get(str(name), MISSING) is not MISSING

    def get(self, name: str, default: object = None) -> object:
        read = self.watcher.reads.in_globals(self.real, name)
        if self.watcher.reads.value_of(read) is not MISSING:
            return self[name]
        read.expects(Expect.SAME)
        return default


class Watcher:
    """A subclass says what numbers and arrays become, and what a library may be asked to do."""

    def __init__(self, reads: Reads) -> None:
        self.reads = reads
        self._shown: dict[int, Any] = {}
        self._classes: dict[type, type] = {}

    # For a subclass.

    def refuse(self, words: str) -> NoReturn:
        raise TypeError(words)

    def number(self, read: Read, kind: type) -> Any:
        raise NotImplementedError

    def array(self, read: Read) -> Any:
        raise NotImplementedError

    def call_formula(self, formula: _core.Pointwise, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def call_library(self, read: Read, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def write(self, read: Read, how: str, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
        self.refuse(refusals.outside_write(read.path + how))

    def write_variable(self, name: str, place: str, store: Callable[[], None]) -> None:
        self.refuse(refusals.outside_write(f"the variable {name}") + place)

    def follows(self, function: types.FunctionType) -> bool:
        return not origins.is_library(function)

    def note_code(self, facts: code.Facts) -> None:
        """Of each function that is about to run."""

    def read_of(self, value: object) -> object:
        """The read that gives a stand-in, or else the value itself."""
        return parts(value)[1] if isinstance(value, Watched) else value

    # What is read.

    def show(self, read: Read) -> Any:
        """What the function gets for a read."""
        if id(read) not in self._shown:
            self._shown[id(read)] = read, self._stand_in(read, self.reads.value_of(read))
        return self._shown[id(read)][1]

    def _stand_in(self, read: Read, value: Any) -> Any:
        if isinstance(value, Watched):  # A formula that is defined in a prepared function has it.
            return self.show(self.reads.constant(unwatched(value), read.path))
        if origins.is_plain(value) and not frameworks.is_deferred(value):
            read.expects(Expect.EQUAL)
            return value
        if kind := frameworks.number_class(value):
            read.expects(Expect.TYPE)
            if frameworks.is_deferred(value):
                self.reads.pin(self.reads.attribute(read, "__class__"))
            return value if read.kind is Kind.CONSTANT else self.number(read, kind)
        if frameworks.is_array(value):
            return self.array(read)
        is_method = isinstance(value, _METHODS) and not isinstance(
            value.__self__, types.ModuleType | None
        )
        is_code = isinstance(value, types.ModuleType | type) or (
            callable(value)
            and hasattr(value, "__name__")
            and not isinstance(value, functools.partial)
        )
        read.expects(Expect.SAME if is_code and not is_method else Expect.TYPE)
        if type(value) is tuple and len(value) <= _LONGEST_OPEN_TUPLE:
            return tuple(self.iterate(read))
        return self.watch(read, value)

    def watch(self, read: Read, value: object) -> Any:
        if isinstance(value, Mapping):
            return WatchedMapping(self, read)
        return (WatchedSequence if isinstance(value, Sequence) else Watched)(self, read)

    def kind_of(self, value: object) -> type:
        return type(unwatched(value)) if isinstance(value, Watched) else value.__class__

    def class_of(self, value: object) -> Any:
        kind = self.kind_of(value)
        return self.show(self.reads.constant(kind, kind.__name__))

    def attribute(self, read: Read, name: str) -> Any:
        owner = read.value
        found = self.reads.attribute(read, name)
        if isinstance(owner, types.ModuleType) and origins.is_library(owner):
            value = getattr(owner, name)
            # A library's functions, and constants such as np.pi, are taken never to change.
            if (
                callable(value)
                or isinstance(value, types.ModuleType)
                or (
                    isinstance(value, float)
                    and owner.__name__ in ("cmath", "math", "numpy", "torch")
                )
                or (
                    origins.is_steady(owner) and origins.is_plain(value) and type(value) is not bool
                )
            ):
                found = self.reads.constant(value, found.path)
        if self.reads.value_of(found) is MISSING:
            found.expects(Expect.SAME)
            raise AttributeError(f"'{type(owner).__name__}' object has no attribute '{name}'")
        return self.show(found)

    def _own_method(self, read: Read, name: str) -> Any:
        """The object's special method, if that is written in Python and is followed."""
        found = inspect.getattr_static(type(read.value), name, None)
        is_own = isinstance(found, types.FunctionType) and self.follows(found)
        return self.attribute(read, name) if is_own and not isinstance(read.value, type) else None

    def special(self, read: Read, name: str, native: Function, args: Sequence[Any]) -> Any:
        if (method := self._own_method(read, name)) is not None:
            return method(*args)
        if name in ("__enter__", "__exit__"):
            return self.write(read, " by `with`", name, args, {})
        if name in ("__repr__", "__str__", "__format__"):
            return native(read.value, *args)
        if name == "__getitem__" and not isinstance(args[0], slice):
            key = self.read_of(args[0])
            path = f"{read.path}[{key.path if type(key) is Read else repr(key)}]"
            return self.show(self.reads.call(native, [read, key], path=path))
        return self.operate(read, name, native, args)

    def operate(self, read: Read, name: str, native: Function, args: Sequence[Any]) -> Any:
        return self.derive(native, [self.show(read), *args], {})

    def iterate(self, read: Read) -> Iterator[Any]:
        if (method := self._own_method(read, "__iter__")) is not None:
            return iter(method())  # type: ignore[no-any-return]
        if isinstance(read.value, Iterator):
            return self.write(read, " by a loop over it", "__iter__", (), {})  # type: ignore[no-any-return]
        if not isinstance(read.value, list | tuple):
            read = self.reads.call(tuple, [read], path=read.path)
        count = self.reads.pin(self.reads.call(len, [read], path=f"the length of {read.path}"))
        items = (
            self.reads.call(operator.getitem, [read, i], path=f"{read.path}[{i}]")
            for i in range(count)
        )
        return map(self.show, items)

    def opened(self, tree: Any) -> Any:
        """With real lists, dictionaries and classes in place of watched ones, for a library."""

        def open_one(value: Any) -> Any:
            real = unwatched(value)
            if real is value or isinstance(real, type):
                return real
            if isinstance(real, dict):
                return self.opened(dict(value.items()))
            is_list = isinstance(real, list | tuple | collections.deque)
            return self.opened([*value]) if is_list else value

        return mapped(open_one, tree)

    def read_of_call(self, function: Function, args: Any, kwargs: dict[str, Any]) -> Read:
        def kept(value: Any) -> Any:
            read = self.read_of(value)
            # An array that the function made may yet be changed by it.
            is_local = read is value and frameworks.is_array(value)
            return frameworks.copy_of(value) if is_local else read

        given, named = mapped(kept, (tuple(args), kwargs))
        simple = all(
            frameworks.number_class(x) or origins.is_plain(x) for x in leaves((args, kwargs))
        )
        is_pure = simple and bool(given) and not origins.has_state(function)
        called = parts(args[0])[1].path if function is operator.call else ""
        path = (
            f"{called}()"
            if called
            else f"{function.__name__}()"
            if origins.has_state(function)
            else ""
        )
        return self.reads.call(function, given, named, is_pure=is_pure, path=path)

    def derive(self, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        """Has the function called again before each call of the trace."""
        read = self.read_of_call(function, args, kwargs)
        if isinstance(self.reads.value_of(read), Iterator):
            return iter(self.show(self.reads.call(tuple, [read], path=read.path)))
        return self.show(read)

    # Calls.

    def call(self, read: Read, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        function = read.value
        if isinstance(function, _core.Pointwise):
            return self.call_formula(function, args, kwargs)
        if isinstance(function, origins.Followed):
            return self.attribute(read, "__wrapped__")(*args, **kwargs)
        if isinstance(function, functools.partial):
            inner, given, named = (self.attribute(read, x) for x in ("func", "args", "keywords"))
            return inner(*given, *args, **{**named, **kwargs})
        if isinstance(function, types.MethodType) and (
            isinstance(inner := function.__func__, _core.Pointwise) or self._has_users_code(inner)
        ):
            return self.attribute(read, "__func__")(self.owner_of(read), *args, **kwargs)
        if isinstance(function, types.FunctionType) and self._has_users_code(function):
            return self._run(read, args, kwargs)
        if isinstance(function, type) and not origins.is_library(function):
            return self._subclass_of(read)(*args, **kwargs)
        if (method := self._own_method(read, "__call__")) is not None:
            return method(*args, **kwargs)
        if libraries.is_instance(function, "torch.nn", "Module"):
            return self.call_module(read, args, kwargs)
        return self.call_library(read, args, kwargs)

    def operands_of_normal(self, method: Read, args: Any, kwargs: Any) -> tuple[str, Any]:
        """For a method of `scipy.stats.norm`. Every distribution has the same functions."""
        name = self.reads.pin(self.reads.call(normal.name_of, [method], path=method.path))
        frozen = self.show(self.reads.call(normal.frozen_parameters, [method], path=method.path))
        return name, normal.operands_of(name, tuple(frozen), args, kwargs)

    def owner_of(self, method: Read) -> Any:
        if not method.sources or method.sources[0].value is not method.value.__self__:
            return self.attribute(method, "__self__")
        # The attribute may later be set to the same method of another object.
        owners = [method.sources[0], self.reads.attribute(method, "__self__")]
        self.reads.pin(self.reads.call(operator.is_, owners, path=method.path))
        return self.show(method.sources[0])

    def _has_users_code(self, function: object) -> bool:
        """Itself, or beneath a library's decorators."""
        if not isinstance(function, types.FunctionType):
            return False
        return self.follows(function) or self._has_users_code(
            getattr(function, "__wrapped__", None)
        )

    def call_module(self, read: Read, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if self.reads.pin(self.reads.call(_has_hooks, [read], path=f"the hooks of {read.path}")):
            self.refuse(
                f"the module {read.path} has hooks, which a kernel would not run. Call the module "
                "outside the function, or call its forward"
            )
        forward = self.reads.attribute(read, "forward")
        if not isinstance(self.reads.value_of(forward), types.MethodType):
            return self.show(forward)(*args, **kwargs)
        forward.expects(Expect.TYPE)
        # PyTorch's own `forward` too, since it reads the module's settings.
        function = self.reads.attribute(forward, "__func__")
        shown = self.show(function)
        is_followed = self._has_users_code(function.value) or not inspect.isfunction(function.value)
        return (shown if is_followed else function.value)(self.owner_of(forward), *args, **kwargs)

    def _run(self, read: Read, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        function = read.value
        if isinstance(function.__globals__, _Globals) and function.__globals__.watcher is self:
            return function(*args, **kwargs)
        if not self.follows(function):
            return self._run_wrapper(function, args, kwargs)
        if read.kind is not Kind.CONSTANT:  # A notebook's reload puts new code in an old function.
            body = self.reads.attribute(read, "__code__")
            self.reads.value_of(body)
            body.expects(Expect.SAME)
        facts = code.facts_of(function.__code__)
        self.note_code(facts)
        names, cells = _Globals(self, function), []
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            content = self.reads.cell(cell, name)
            is_empty = self.reads.value_of(content) is MISSING
            cells.append(types.CellType() if is_empty else types.CellType(self.show(content)))
        before = [_content(cell) for cell in cells]

        copy = types.FunctionType(function.__code__, names, function.__name__, None, tuple(cells))
        # The extension has filled in those of the formula itself.
        if function.__defaults__ and len(args) < function.__code__.co_argcount:
            copy.__defaults__ = tuple(self.attribute(read, "__defaults__"))
        if (function.__kwdefaults__ or {}).keys() - kwargs.keys():
            copy.__kwdefaults__ = dict(self.attribute(read, "__kwdefaults__").items())
        copy.__qualname__ = function.__qualname__
        result = copy(*args, **kwargs)
        self._after_writes(function, names, cells, before)
        return result

    def _after_writes(self, function: Any, names: _Globals, cells: list[Any], before: Any) -> None:
        facts = code.facts_of(function.__code__)
        for name in facts.global_writes.keys() & names.keys():
            place = refusals.at_line(function.__code__, facts.global_writes[name])
            store = functools.partial(names.real.__setitem__, name, unwatched(names[name]))
            self.write_variable(name, place, store)
        for i, name in enumerate(function.__code__.co_freevars):
            if (now := _content(cells[i])) is not before[i]:
                place = refusals.at_line(function.__code__, facts.cell_writes.get(name))
                real = function.__closure__[i]
                store = functools.partial(setattr, real, "cell_contents", unwatched(now))
                self.write_variable(name, place, store)

    def _run_wrapper(self, wrapper: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """A library's decorator runs as it is, around a watched copy of what it wraps."""
        if hasattr(wrapper, "dispatch") and hasattr(wrapper, "registry"):
            chosen = wrapper.dispatch(unwatched(self.class_of(args[0])))
            return self.show(self.reads.constant(chosen))(*args, **kwargs)
        inner = self.show(self.reads.constant(wrapper.__wrapped__, wrapper.__name__))
        cells = tuple(
            types.CellType(inner) if _content(cell) is wrapper.__wrapped__ else cell
            for cell in wrapper.__closure__ or ()
        )
        copy = types.FunctionType(
            wrapper.__code__, wrapper.__globals__, None, wrapper.__defaults__, cells
        )
        copy.__kwdefaults__ = wrapper.__kwdefaults__
        return copy(*args, **kwargs)

    def _subclass_of(self, kind: Read) -> Any:
        if kind.value not in self._classes:
            self._classes[kind.value] = classes.watched_subclass(self, kind)
        return self._classes[kind.value]

    # Python's own functions.

    def import_module(self, *args: Any, **kwargs: Any) -> Any:
        module = builtins.__import__(*args, **kwargs)
        return self.show(self.reads.constant(module, module.__name__))

    def builtin(self, name: str, function: types.FunctionType) -> Any:
        real = vars(builtins)[name]
        own: dict[str, Any] = {
            "callable": lambda value: callable(unwatched(value)),
            "isinstance": self._isinstance,
            "issubclass": lambda kind, kinds: issubclass(unwatched(kind), _classes(kinds)),
            "super": self._super,
            "type": _TypeOf(self),
        }
        if name in own:
            return own[name]
        is_refused = callable(real) and not origins.is_steady(real, name)
        return self.show(self.reads.constant(real, name)) if is_refused else real

    def _isinstance(self, value: object, kinds: object) -> bool:
        real, kind = _classes(kinds), self.kind_of(value)
        return isinstance(value, real) if kind is value.__class__ else issubclass(kind, real)

    def _super(self, *args: Any) -> Any:
        if not args:
            frame = sys._getframe(1)
            args = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
        return classes.Super(self, unwatched(args[0]), args[1])

    def refuse_call(self, name: str, *, is_random: bool) -> NoReturn:
        self.refuse(refusals.not_repeatable(f"{name}()", is_random=is_random))


class _TypeOf:
    """Stands for `type`."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def __call__(self, *args: Any) -> Any:
        return self._watcher.class_of(args[0]) if len(args) == 1 else type(*args)


def _classes(kinds: Any) -> Any:
    return mapped(lambda x: type if isinstance(x, _TypeOf) else unwatched(x), kinds)


def _content(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _has_hooks(module: Any) -> bool:
    shared = sys.modules["torch.nn.modules.module"]
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or shared._global_forward_hooks
        or shared._global_forward_pre_hooks
        or shared._global_backward_hooks
        or shared._global_backward_pre_hooks
    )
