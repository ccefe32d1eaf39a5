"""What a user's function gets in place of its arrays and numbers.

Each knows its type, and hands all that is done to it to the trace that it belongs to.
"""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lanewise._trace.frameworks import Form, Type
from lanewise._trace.reads import Read
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, UNARY, Tracer


class Value(Tracer):
    _recording: Any
    _type: Type
    #: Where its step is, once it has one. A value that was read gets one when a kernel needs it.
    _scope: Any = None
    _step = -1
    #: How to get it with no kernel, if it depends on no array among the arguments.
    _read: Read | None = None
    #: Bit masks: the sources that its gradient reaches, and all the arrays that it depends on.
    _sources = 0
    _reach = 0
    #: It depends on a tensor that requires a gradient.
    _is_tracked = False

    def __init__(self, recording: Any, own_type: Type) -> None:
        self._recording, self._type = recording, own_type

    @property
    def dtype(self) -> Any:
        return self._recording.attribute(self, "dtype")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._recording.attribute(self, name)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: object, **kwargs: object) -> Any:
        return self._recording.call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        return self._recording.call_numpy(function, args, kwargs)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        given += [x for each in given if type(each) in (list, tuple) for x in each]
        first = next(x for x in given if isinstance(x, Value))
        return first._recording.call_torch(function, args, kwargs or {})

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        value = self._recording.see(self, "its conversion to a NumPy array")
        return np.array(value, *args, **kwargs)


class Number(Value):
    """Python computes with these at each call, so that the kernel gets what it would have got."""

    _kind: type

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind


@dataclasses.dataclass(eq=False)
class Memory:
    """What several stand-ins share, so that a write through one reaches the others."""

    #: The name of the caller's array, if it is one.
    owner: str | None = None
    #: Each, with a mark that is the same for those that share their gradient too.
    users: list[tuple[Array, object]] = dataclasses.field(default_factory=list)
    #: Other memory that may be the same, or that is a part of this, and the call that made it so.
    near: list[tuple[Memory, str]] = dataclasses.field(default_factory=list)


class Array(Value):
    _form: Form
    _memory: Memory | None = None
    #: The read that gives the caller's own array, if it is that.
    _origin: Read | None = None
    #: Why its value is no longer known.
    _spoiled: str | None = None
    #: For `x[mask]`: that mask.
    _mask: Array | None = None
    #: A part of `_reach`: the arrays whose name a Series gets, if they all have the same one.
    _named_by = 0

    def __getitem__(self, key: object) -> Any:
        return self._recording.get_item(self, key)

    def __setitem__(self, key: object, value: object) -> None:
        self._recording.set_item(self, key, value)

    def __len__(self) -> int:
        return int(self.shape[0] if self._origin else self._recording.natively("len()", len, self))

    def __iter__(self) -> Iterator[Any]:
        count = self._recording.natively("a loop over an array", len, self)
        return (self[i] for i in range(count))

    def __contains__(self, item: object) -> bool:
        return bool(self._recording.natively("`in`", operator.contains, self, item))

    def __copy__(self, _: object = None) -> Any:
        return self._recording.copy(self)

    __deepcopy__ = __copy__

    def __repr__(self) -> str:
        return f"<stand-in for an array of {self._type.dtype} in {self._recording.name}>"

    def __format__(self, _: str) -> str:
        return repr(self)


class PosingArray(Array):
    """For any array but a tensor, whose class PyTorch's own code would take at its word."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._form.kind


def _operator(name: str, op: str | None, *, reflected: bool = False) -> Callable[..., Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    order = -1 if reflected else 1
    return lambda *operands: operands[0]._recording.operate(function, op, operands[::order])


def _augmented(name: str, op: str) -> Callable[..., Any]:
    function = getattr(operator, f"__{name}__")
    return lambda self, other: self._recording.update(function, op, self, other)


def _conversion(function: Callable[..., Any], words: str) -> Callable[..., Any]:
    return lambda self, *rest: function(self._recording.see(self, words), *rest)


def _rounding(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *rest: self._recording.natively(
        f"{function.__name__}()", function, self, *rest
    )


def _define_operators() -> None:
    binary: dict[str, str | None] = {**ARITHMETIC, "divmod": "divmod", "matmul": None}
    for name, op in (binary | UNARY | {name: name for name in COMPARISONS}).items():
        setattr(Value, f"__{name}__", _operator(name, op))
    for name, op in binary.items():
        setattr(Value, f"__r{name}__", _operator(name, op, reflected=True))
    for name, own in ARITHMETIC.items():
        setattr(Array, f"__i{name}__", _augmented(name, own))
    Value.__bool__ = lambda self: self._recording.truth(self)  # type: ignore[attr-defined]
    for kind in (int, float, complex):
        setattr(Value, f"__{kind.__name__}__", _conversion(kind, f"{kind.__name__}()"))
    Value.__index__ = _conversion(operator.index, "its use as an index or a count")  # type: ignore[attr-defined]
    for function in (round, math.floor, math.ceil, math.trunc):
        setattr(Value, f"__{function.__name__}__", _rounding(function))
    for text in (hash, repr, str, format):
        setattr(Number, f"__{text.__name__}__", _conversion(text, ""))


_define_operators()
