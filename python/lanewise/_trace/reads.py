"""What a function read of its arguments and of the world outside, as steps that can be taken again.

The extension takes the steps before each call, and uses the trace only if each gives what is
expected of it. Some steps also give the kernel its operands.
"""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lanewise import _core

MISSING = _core.MISSING


class Kind(enum.IntEnum):
    """The extension has these two enumerations in the same order."""

    ARGUMENT = 0
    CONSTANT = 1
    GLOBAL = 2
    CELL = 3
    ATTRIBUTE = 4
    CALL = 5
    #: A call whose result depends only on its arguments, so it is not repeated for the same ones.
    PURE_CALL = 6


class Expect(enum.IntEnum):
    NOTHING = 0
    SAME = 1
    EQUAL = 2
    TYPE = 3
    #: An array of the same class, dtype and device.
    FORM = 4
    #: Anything but a string, None or a dtype.
    OPERAND = 5


class Step(NamedTuple):
    """A read, as the extension takes it."""

    kind: Kind
    expect: Expect
    #: The constant, the dictionary, the cell or the function; and a name within it.
    owner: Any
    key: Any
    expected: Any
    #: An argument's place, and an array's form.
    place: int
    form: int
    sources: Sequence[int]


class UnknownValueError(Exception):
    """The function must see a number that has no value yet."""


class Read:
    """One step. It is taken, and so becomes part of each call, only if its value is asked for."""

    def __init__(
        self, kind: Kind, path: str, owner: Any = None, key: Any = None, *sources: Read
    ) -> None:
        self.kind, self.owner, self.key, self.sources = kind, owner, key, sources
        #: How a message names it.
        self.path = path
        self.expect = Expect.NOTHING
        self.expected: Any = None
        #: Its place among the steps, and what it gave, once it is taken.
        self.place: int | None = None
        self.value: Any = None

    def expects(self, expect: Expect) -> None:
        """A step keeps the strictest thing that is expected of it."""
        if self.kind is not Kind.CONSTANT and self.expect not in (Expect.SAME, Expect.EQUAL):
            is_exact = expect in (Expect.SAME, Expect.EQUAL)
            self.expect, self.expected = expect, self.value if is_exact else type(self.value)

    @property
    def is_fixed(self) -> bool:
        """Whether it gives the same object in each call that the trace serves."""
        return self.kind is Kind.CONSTANT or self.expect is Expect.SAME

    def as_step(self) -> Step:
        place = self.key if self.kind is Kind.ARGUMENT else 0
        form = _core.form_of(self.value) if self.expect is Expect.FORM else 0
        sources = [source.place or 0 for source in self.sources]
        head = self.kind, self.expect, self.owner, self.key, self.expected
        return Step(*head, place, form, sources)


def leaves(tree: Any) -> Iterator[Any]:
    """What is in nested lists, tuples, dictionaries and slices."""
    kind = type(tree)
    if kind is slice:
        tree = (tree.start, tree.stop, tree.step)
    if kind in (list, tuple, dict, slice):
        for item in tree.values() if kind is dict else tree:
            yield from leaves(item)
    else:
        yield tree


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with the function applied to each leaf."""
    kind = type(tree)
    if kind is dict:
        return {key: mapped(function, item) for key, item in tree.items()}
    if kind is slice:
        return slice(*mapped(function, (tree.start, tree.stop, tree.step)))
    return kind(mapped(function, x) for x in tree) if kind in (list, tuple) else function(tree)


class _Spread:
    """Calls a function whose arguments are nested or have keywords, from their leaves."""

    def __init__(self, function: Callable[..., Any], shape: object) -> None:
        self.function, self.shape = function, mapped(lambda _: None, shape)

    def __call__(self, *given: object) -> Any:
        each = iter(given)
        args, kwargs = mapped(lambda _: next(each), self.shape)
        return self.function(*args, **kwargs)


class _ErrorOf:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *args: object) -> type | None:
        try:
            self.function(*args)
        except Exception as error:
            return type(error)
        return None


class Reads:
    """The steps of one trace, in the order in which the function came to need them."""

    def __init__(self, arguments: Sequence[object] = ()) -> None:
        self.taken: list[Read] = []
        #: The places of the arguments that have a type, and no value yet.
        self.unknown: frozenset[int] = frozenset()
        #: Undoes, for a step, the modes that the function has entered.
        self.as_the_caller: Callable[[], Any] = contextlib.nullcontext
        self._arguments = arguments
        self._known: dict[Hashable, Read] = {}

    def _find(self, kind: Kind, path: str, owner: Any, key: Any, *sources: Read) -> Read:
        identity = kind, id(owner), key, *map(id, sources)
        if identity not in self._known:
            self._known[identity] = Read(kind, path, owner, key, *sources)
        return self._known[identity]

    def forget(self) -> None:
        """After a write, what is read again may differ."""
        self._known = {}

    def argument(self, place: int, name: str) -> Read:
        return self._find(Kind.ARGUMENT, name, None, place)

    def constant(self, value: object, path: str = "a constant") -> Read:
        return self._find(Kind.CONSTANT, path, value, None)

    def in_globals(self, names: dict[str, Any], name: str) -> Read:
        return self._find(Kind.GLOBAL, name, names, name)

    def cell(self, cell: object, name: str) -> Read:
        return self._find(Kind.CELL, name, cell, None)

    def attribute(self, source: Read, name: str) -> Read:
        return self._find(Kind.ATTRIBUTE, f"{source.path}.{name}", None, name, source)

    def call(
        self,
        function: Callable[..., Any],
        args: Sequence[object],
        kwargs: Mapping[str, object] | None = None,
        *,
        is_pure: bool = False,
        path: str = "",
    ) -> Read:
        """Each leaf of the arguments is a Read, or else a constant."""
        shape = tuple(args), dict(kwargs or {})
        sources = [x if type(x) is Read else self.constant(x) for x in leaves(shape)]
        if kwargs or any(type(x) in (list, tuple, dict, slice) for x in args):
            function = _Spread(function, shape)
        first = next((x.path for x in sources if x.kind is not Kind.CONSTANT), "constants")
        path = path or "a value computed from " + first.removeprefix("a value computed from ")
        return self._find(Kind.PURE_CALL if is_pure else Kind.CALL, path, function, None, *sources)

    def value_of(self, read: Read) -> Any:
        """Takes the step, after those that it needs."""
        pending = [read]
        while pending:
            last = pending[-1]
            needed = [x for x in last.sources if x.place is None] if last.place is None else []
            pending += needed
            if not needed and pending.pop().place is None:
                self._take_and_note(last)
        return read.value

    def _take_and_note(self, read: Read) -> None:
        if any(map(self.is_unknown, read.sources)):
            raise UnknownValueError
        try:
            with self.as_the_caller():
                self._note(read, self._take(read))
        except Exception as error:
            # The function may catch it, and the trace then holds only while it is raised.
            if read.kind in (Kind.CALL, Kind.PURE_CALL):
                raises = Read(Kind.CALL, read.path, _ErrorOf(read.owner), None, *read.sources)
                self._note(raises, type(error))
                raises.expects(Expect.SAME)
            raise

    def _note(self, read: Read, value: object) -> None:
        read.value, read.place = value, len(self.taken)
        self.taken.append(read)

    def is_unknown(self, read: Read) -> bool:
        return read.kind is Kind.ARGUMENT and read.key in self.unknown

    def pin(self, read: Read) -> Any:
        """Its value, which the trace from now on holds only for."""
        if self.is_unknown(read):
            raise UnknownValueError
        value = self.value_of(read)
        # -0.0 equals 0.0 and a NaN nothing, so other numbers are compared by their text.
        is_loose = isinstance(value, complex) or hasattr(value, "dtype")
        exact = self.call(repr, [read], is_pure=True, path=read.path) if is_loose else read
        self.value_of(exact)
        exact.expects(Expect.EQUAL)
        return value

    def _take(self, read: Read) -> Any:
        given = [source.value for source in read.sources]
        match read.kind:
            case Kind.ARGUMENT:
                return self._arguments[read.key]
            case Kind.CONSTANT:
                return read.owner
            case Kind.GLOBAL:
                return dict.get(read.owner, read.key, MISSING)
            case Kind.CELL:
                try:
                    return read.owner.cell_contents
                except ValueError:
                    return MISSING
            case Kind.ATTRIBUTE:
                return getattr(given[0], read.key, MISSING)
        return read.owner(*given)

    def release(self) -> None:
        """Lets go of the caller's arrays now. The stand-ins are in cycles, which go much later."""
        self._arguments = ()
        for read in self.taken:
            read.value = None

    def as_steps(self) -> list[Step]:
        return [read.as_step() for read in self.taken]
