"""Finds every array that a call can reach, before it runs.

Work on an array may be deferred only if every way to its memory goes through a stand-in. A way is
*open* if Lanewise can put a stand-in on it: an argument, a global of a function that runs as a
copy, or an item or attribute that can be swapped for the length of the call. An array that is also
reached in any other way stays real, as do all that overlap it.
"""

from __future__ import annotations

import dataclasses
import gc
import logging
import mmap
import sys
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.config import Config
from lanewise._fuse.code import Uses, uses_of
from lanewise._fuse.packages import Kind, kind_of, module_of
from lanewise._fuse.threads import has_rival_thread
from lanewise._trace import normal
from lanewise._trace.origins import Followed

#: Looking at more objects than this would cost more than most calls can gain.
_MOST_OBJECTS = 2000
_HAS_REFERENTS = 1 << 14  # Py_TPFLAGS_HAVE_GC
LEAVES = frozenset(
    {bool, bytes, complex, float, int, range, str, type(None), type(...), types.CodeType, Config}
    | {np.dtype(code).type for code in "?bhilqBHILQefdgFDGMm"}
)
#: Unless they are wrapped, these give a view of a stand-in where they would give the array itself.
_CONVERSIONS = frozenset(
    ("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "require")
)
_OTHER_LEAVES = (np.dtype, np.finfo, np.iinfo, logging.Logger)
#: The type of most of NumPy's functions that are no ufuncs.
DISPATCHER = type(np.concatenate)


class Obstacle(Exception):  # noqa: N818
    """Why the function must run as it is."""


@dataclasses.dataclass
class Group:
    """Arrays that may overlap, and the object that owns their memory."""

    arrays: list[Any]
    owner: object


class Reach:
    def __init__(self, function: Any, arguments: Iterable[object]) -> None:
        #: Every array, by its id.
        self.arrays: dict[int, Any] = {}
        #: CuPy's, which are not among those. Every way to each of them is open.
        self.gpu_arrays: dict[int, Any] = {}
        #: The packages whose code or objects it can reach.
        self.packages: set[str] = set()
        #: Lists, dictionaries and cells whose arrays can be swapped for stand-ins.
        self.holders: list[Any] = []
        #: Those in which a stand-in may be left.
        self.written: list[Any] = []
        self._unswappable: set[int] = set()
        self._hidden_bounds: list[tuple[int, int]] = []
        self._seen: dict[tuple[int, bool], object] = {}
        #: The attributes that its code names, and whether it may read others too.
        self.attributes: set[str] = set()
        self.reads_any_attribute = False
        #: The namespaces of the user's modules and classes, with the names not yet followed.
        self._namespaces: list[tuple[Any, set[str]]] = []
        self._home = str(getattr(function, "__module__", "")).partition(".")[0]
        self._may_swap = not has_rival_thread()
        is_open = is_copyable(function) or not _is_function(function)
        self._queue: list[tuple[Any, bool]] = [(function, is_open)]
        for argument in arguments:
            self._add_argument(argument)
        while self._queue:
            self._drain()
            self._follow_names()

    def kind_of(self, module: object) -> Kind:
        """The function's own package is the user's, even if it is installed."""
        kind, package = kind_of(name := str(module)), name.partition(".")[0]
        self.packages.add(package)
        return Kind.USERS if kind is Kind.OTHER and package == self._home else kind

    def objects(self) -> Iterator[object]:
        return iter(self._seen.values())

    def groups(self) -> Iterator[Group]:
        """Of the arrays that can have stand-ins."""
        spans = [(*_core.bounds_of(x), id(x)) for x in self.arrays.values() if x.size]
        spans += [(*bounds, 0) for bounds in self._hidden_bounds]
        for keys in overlapping(spans):
            if 0 in keys or not self._unswappable.isdisjoint(keys):
                continue
            arrays = [self.arrays[key] for key in keys]
            owners = [_owner_of(x) for x in arrays]
            # A file can be mapped twice, and written by other means.
            if {mmap.mmap, memoryview}.isdisjoint([type(x.base) for x in owners]):
                is_shared = all(x is owners[0] for x in owners)
                yield Group(arrays, owners[0] if is_shared else tuple(owners))

    def _add_argument(self, value: Any) -> None:
        if is_tuple(value):
            for item in value:
                self._add_argument(item)
            if type(value) is not tuple:
                self._queue.append((type(value), False))
        else:
            self._add_data([value], True)

    def _add_data(self, values: Iterable[Any], is_open: bool) -> None:
        """A function or a module that is passed around must keep its identity."""
        self._queue += [
            (x, is_open and not isinstance(x, types.ModuleType) and not _is_function(x))
            for x in values
            if type(x) not in LEAVES
        ]

    def _drain(self) -> None:
        while self._queue:
            value, is_open = self._queue.pop()
            if (key := (id(value), is_open)) in self._seen:
                continue
            self._seen[key] = value
            if len(self._seen) + len(self._queue) > _MOST_OBJECTS:
                raise Obstacle(f"it can reach more than {_MOST_OBJECTS} objects")
            self._visit(value, is_open)

    def _visit(self, value: Any, is_open: bool) -> None:
        kind = type(value)
        if kind is _core.LazyArray:  # It is of another thread's call.
            _core.release(value, "another thread")
            kind = np.ndarray
        if issubclass(kind, np.ndarray):
            self._visit_array(value, is_open)
        elif kind is types.FunctionType:
            self._visit_function(value, is_open)
        elif issubclass(kind, types.ModuleType):
            self._visit_module(value, is_open)
        elif kind is list or kind is dict or kind is types.CellType:
            self._visit_holder(value, is_open)
        elif issubclass(kind, type):
            self._visit_class(value)
        elif issubclass(kind, Followed):
            self._queue.append((value.__wrapped__, is_open))
        elif kind is _core.Pointwise:
            if not value._source.is_op:
                self._queue.append((value._source.function, False))
        elif kind is getattr(sys.modules.get("cupy"), "ndarray", None):
            if not is_open:
                raise Obstacle("an array of CuPy's can be reached without a stand-in")
            self.gpu_arrays[id(value)] = value
        elif normal.is_normal(value):
            self.packages.add("scipy")
            self._add_data([getattr(value, "args", None), getattr(value, "kwds", None)], False)
        elif kind is not DISPATCHER and not issubclass(kind, _OTHER_LEAVES):
            self._visit_object(value, is_open)

    def _visit_array(self, array: Any, is_open: bool) -> None:
        if array.dtype.hasobject:
            self._add_data(array.ravel().tolist(), False)
        plain = array if type(array) is np.ndarray else np.asarray(array)
        if plain is not array:
            self._add_data(gc.get_referents(array), False)
        self.arrays[id(plain)] = plain
        is_native = plain.dtype.isnative and plain.dtype.char in "?bhilBHILefdFD"
        if not (is_open and is_native and plain is array and plain.dtype.metadata is None):
            self._unswappable.add(id(plain))

    def _visit_holder(self, holder: Any, is_open: bool) -> None:
        if type(holder) is dict:
            self._add_data(holder, False)
        items = values_of(holder)
        if len(items) > 100 * _MOST_OBJECTS:
            raise Obstacle("it can reach a very long list or dictionary")
        if is_open:
            self.written.append(holder)
        if not LEAVES.issuperset(map(type, items)):
            if is_open and self._may_swap:
                self.holders.append(holder)
            self._add_data(items, is_open and self._may_swap)

    def _visit_function(self, function: Any, is_open: bool) -> None:
        names = function.__globals__
        kind = self.kind_of(names.get("__name__"))
        if kind is not Kind.USERS:
            self._check_library(kind, function.__qualname__, is_open)
            # Unless its module has it, it may be a decorator's wrapper of the user's function.
            module = sys.modules.get(function.__module__)
            is_listed = getattr(module, function.__name__, None) is function
            is_own = is_listed and self.kind_of(function.__module__) is kind
            if kind is not Kind.OTHER and not is_own:
                self._add_data(function.__closure__ or (), False)
            return
        uses = uses_of(function.__code__)
        is_copied = is_open and is_copyable(function)
        self._check_code(function, uses, is_copied)
        self.attributes |= uses.attributes
        self.reads_any_attribute |= not uses.globals.isdisjoint(("getattr", "vars"))
        self.reads_any_attribute |= not uses.attributes.isdisjoint(
            ("__dict__", "attrgetter", "methodcaller")
        )
        if uses.needs_own_globals:
            self.written.append(names)
        for name in uses.globals:
            if name in names and type(value := names[name]) not in LEAVES:
                self._queue.append((value, is_copied and is_replaceable(value, name, uses)))
        self._queue += [(cell, True) for cell in function.__closure__ or ()]
        if function.__defaults__ or function.__kwdefaults__ or function.__dict__:
            self._add_data(
                (function.__defaults__, function.__kwdefaults__, function.__dict__), False
            )
        for name in uses.imports:
            if name not in sys.modules:
                raise Obstacle(f"{function.__qualname__} imports '{name}'")
            self._add_data((sys.modules[name], sys.modules[name.partition(".")[0]]), False)

    def _check_code(self, function: Any, uses: Uses, is_copied: bool) -> None:
        if uses.obstacle:
            raise Obstacle(f"{function.__qualname__} {uses.obstacle}")
        if uses.asks_for_types and not (is_copied and "type" not in uses.not_only_called):
            raise Obstacle(f"{function.__qualname__} uses type(), which would show a stand-in")
        converts = uses.compares_identities and _CONVERSIONS & (uses.attributes | uses.globals)
        if converts and (uses.imports or not is_copied):
            raise Obstacle(f"{function.__qualname__} may test whether a conversion made a copy")

    def _check_library(self, kind: Kind, name: str, is_open: bool) -> None:
        """On an open way, the function gets a wrapper that passes real arrays."""
        if kind is Kind.UNFOLLOWED:
            raise Obstacle(f"it can reach {name}, whose work cannot be followed")
        if kind in (Kind.OTHER, Kind.LANEWISE) and not is_open:
            raise Obstacle(f"it can reach {name}, which may need real arrays")

    def _visit_module(self, module: Any, is_open: bool) -> None:
        name = getattr(module, "__name__", "")
        kind = self.kind_of(name)
        if kind is Kind.USERS:
            self._namespaces.append((vars(module), set(vars(module)) - {"__builtins__"}))
        elif kind is not Kind.LANEWISE:
            self._check_library(kind, name, is_open)

    def _visit_class(self, cls: type) -> None:
        kinds = [self.kind_of(module_of(base)) for base in cls.__mro__]
        # A library's class may call any method of a class that is derived from it.
        calls_any = any(
            kind is not Kind.USERS and base.__module__ not in ("builtins", "abc", "typing")
            for base, kind in zip(cls.__mro__, kinds, strict=True)
        )
        if type(cls) is not type:
            self._queue.append((type(cls), False))
        for base, kind in zip(cls.__mro__, kinds, strict=True):
            if kind is Kind.USERS:
                names = vars(base)
                called = [
                    x
                    for name, x in names.items()
                    if (callable(x) if name.startswith("__") else calls_any)
                ]
                self._add_data(called, False)
                self._namespaces.append((names, {x for x in names if not x.startswith("__")}))
            elif not issubclass(cls, BaseException) and base.__module__ != "inspect":
                self._check_library(kind, f"{base.__module__}.{base.__qualname__}", False)

    def _visit_object(self, value: Any, is_open: bool) -> None:
        cls = type(value)
        if cls is types.BuiltinFunctionType and not _is_method(value):
            kind = kind_of(str(value.__module__ or "builtins"))
            self._check_library(Kind.OTHER if kind is Kind.USERS else kind, value.__name__, is_open)
            return
        if module_of(cls).startswith("numpy.random"):  # Its lock is no sign of other threads.
            return
        kind = self.kind_of(module_of(cls))
        if kind is Kind.OTHER and is_open and _is_function(value):
            return
        self._queue.append((cls, False))
        if cls is weakref.ref:
            self._add_data([value()], False)
        elif cls in weakref.ProxyTypes or cls in (np.flatiter, np.nditer, np.broadcast, np.void):
            raise Obstacle(f"it can reach a {cls.__name__}, which may hide an array")
        elif cls in (memoryview, bytearray, mmap.mmap) or cls.__module__ == "array":
            self._hidden_bounds.append(_bounds_of_buffer(value))
        elif (
            kind is not Kind.STANDARD and not cls.__flags__ & _HAS_REFERENTS and cls is not np.ufunc
        ):
            raise Obstacle(f"it can reach a {cls.__name__}, which may hide an array")
        is_own = kind is Kind.USERS or cls is types.SimpleNamespace
        attributes = attributes_of(value) if is_own else None
        if type(attributes) is dict:
            self._queue.append((attributes, is_open))
        self._add_data([x for x in gc.get_referents(value) if x is not attributes], False)

    def _follow_names(self) -> None:
        """In a module or a class, only what some code names can be reached."""
        for names, left in self._namespaces:
            named = set(left) if self.reads_any_attribute else left & self.attributes
            left -= named
            self._add_data([names[name] for name in named if name in names], False)


def overlapping(spans: list[tuple[int, int, int]]) -> list[list[int]]:
    """Each span has its first address, the one past its last, and a key. Gives runs of keys."""
    runs: list[list[int]] = []
    end = 0
    for low, high, key in sorted(spans):
        if not runs or low >= end:
            runs.append([])
        runs[-1].append(key)
        end = max(end, high)
    return runs


def is_copyable(function: Any) -> bool:
    return type(function) is types.FunctionType and not uses_of(function.__code__).needs_own_globals


def is_replaceable(value: object, name: str, uses: Uses) -> bool:
    """Whether code that uses a global in this way cannot tell that it was replaced."""
    if isinstance(value, types.ModuleType) or normal.is_normal(value):
        return name not in uses.not_only_dotted
    return not _is_function(value) or name not in uses.not_only_called


def is_tuple(value: object) -> bool:
    """Whether it can be made again from other items."""
    kind = type(value)
    return kind is tuple or (
        issubclass(kind, tuple) and hasattr(kind, "_make") and not hasattr(value, "__dict__")
    )


def attributes_of(instance: object) -> Any:
    """Its `__dict__`, or None. No `__getattr__` of the user's is asked."""
    try:
        return object.__getattribute__(instance, "__dict__")
    except AttributeError:
        return None


def values_of(holder: Any) -> Any:
    if type(holder) is types.CellType:
        return gc.get_referents(holder)
    return holder.values() if isinstance(holder, dict) else holder


def _is_function(value: object) -> bool:
    """Whether it is there to be called. An instance of the user's own class is data."""
    kind = type(value)
    return callable(value) and (
        kind is types.FunctionType or kind_of(module_of(kind)) is not Kind.USERS
    )


def _is_method(function: Any) -> bool:
    owner = function.__self__
    return not (owner is None or isinstance(owner, types.ModuleType) or function.__module__)


def _owner_of(array: Any) -> Any:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _bounds_of_buffer(buffer: Any) -> tuple[int, int]:
    try:
        return _core.bounds_of(np.asarray(memoryview(buffer)))
    except (ValueError, TypeError, NotImplementedError) as error:
        raise Obstacle(f"it can reach a {type(buffer).__name__} that cannot be read") from error
