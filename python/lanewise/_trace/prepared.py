"""What `prepare` gives a function in place of its numbers, and what a formula sees of an array."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._trace.reads import leaves

_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow"]
_BITS = ["and", "or", "xor", "lshift", "rshift"]
_COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
_UNARY = ["neg", "pos", "abs", "invert"]
_CONVERSIONS = ["bool", "float", "int", "index", "complex", "array"]
_CONSTANTS = (int, float, complex, np.number, np.bool_)


class Tape:
    """The arithmetic on one program's numbers. What is computed twice is recorded once."""

    def __init__(self, recorder: _core.Recorder) -> None:
        self.recorder = recorder
        self.known: dict[Hashable, Any] = {}

    def call_torch(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def value_of(self, operand: object) -> int:
        if isinstance(operand, Number):
            if operand._tape is not self:
                raise TypeError(f"{operand._name} is a stand-in of another prepare")
            return operand._value
        # 1, 1.0 and True are equal, and so are 0.0 and -0.0.
        key = (type(operand), repr(operand), operand)
        if key not in self.known:
            self.known[key] = self.recorder.add_value(operand, [])
        return int(self.known[key])


class Number:
    """Stands for a number. Each launch does again what is done to it."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, tape: Tape, value: int, sample: object, name: str) -> None:
        self._tape, self._value, self._sample, self._name = tape, value, sample, name

    @functools.cached_property
    def _operand(self) -> _core.StandIn:
        return self._tape.recorder.add_number(self._value, self._name, self._sample)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance` take the branch that it would for the number itself."""
        return type(self._sample)

    real = property(lambda self: derive(getattr, self, "real"))
    imag = property(lambda self: derive(getattr, self, "imag"))

    def conjugate(self) -> Any:
        return derive(operator.methodcaller("conjugate"), self)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: object, **options: object) -> Any:
        if "out" in options or not only_numbers(inputs):
            return NotImplemented  # An array's stand-in takes the call.
        if method != "__call__" or options:
            self._refuse()
        return derive(ufunc, *inputs)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        first = next(x for x in leaves((args, kwargs or {})) if type(x) is Number)
        return first._tape.call_torch(function, args, kwargs or {})

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"{self._name} is a stand-in, and has no value until the program is launched. Use "
            "operators, such as ** 0.5, and Lanewise's ops, such as lw.sqrt, and lw.where for `if`."
        )

    def __repr__(self) -> str:
        return f"<stand-in for {self._name}>"


def only_numbers(values: Sequence[object]) -> bool:
    """Whether there is a stand-in number, and nothing that could be an array."""
    plain = (Number, *_CONSTANTS, str, type, type(None))
    return any(isinstance(x, Number) for x in values) and all(
        isinstance(x, plain) or not hasattr(x, "ndim") or isinstance(x, np.dtype) for x in values
    )


def derive(function: Callable[..., Any], *operands: object, key: Hashable = None) -> Any:
    """The Number, or the tuple of them, that `function` gives. `key` may say what it computes."""
    first = next(x for x in operands if isinstance(x, Number))
    tape = first._tape
    sample = function(*(x._sample if isinstance(x, Number) else x for x in operands))
    sources = [tape.value_of(x) for x in operands]
    known = (key or function, *sources)
    if known not in tape.known:
        name = "a number computed from " + first._name.removeprefix("a number computed from ")
        tape.known[known] = Number(tape, tape.recorder.add_value(function, sources), sample, name)
    result = tape.known[known]
    if isinstance(sample, tuple):
        return tuple(derive(operator.getitem, result, i) for i in range(len(sample)))
    return result


def _recorded(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")

    def method(*operands: object) -> Any:
        if not all(isinstance(x, (Number, *_CONSTANTS)) for x in operands):
            return NotImplemented
        return derive(function, *(reversed(operands) if reflected else operands))

    return method


class Array:
    """Stands for an array. The subclasses in `lanewise._launch.stand_ins` have the operations."""

    shape: Any
    ndim: int
    dtype: Any
    #: PyTorch's, for a tensor.
    device: Any


def _define_operators() -> None:
    binary = _ARITHMETIC + _BITS
    for name in binary + _COMPARISONS + _UNARY:
        setattr(Number, f"__{name}__", _recorded(name))
    for name in binary:
        setattr(Number, f"__r{name}__", _recorded(name, reflected=True))
    for name in [*_CONVERSIONS, "round", "trunc"]:
        setattr(Number, f"__{name}__", Number._refuse)


_define_operators()
