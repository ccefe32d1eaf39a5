"""A formula while it is being recorded, and the values that stand for its steps.

These know no dtype, so one trace of Lanewise's own ops serves them all. A user's function is run on
the stand-ins of `values.py`, which do.
"""

from __future__ import annotations

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from lanewise import _core


class Recording:
    def __init__(self, name: str, parameters: Sequence[str] = ()) -> None:
        self.name = name
        self.builder = _core.Builder(name, parameters)

    def step_of(self, value: object, role: str) -> int:
        """The step that a traced value or a number stands for. `role` names it in an error."""
        if isinstance(value, Tracer):
            if value._recording is not self:
                refuse_escaped(value)
            return value._step
        step = self.builder.constant(value)
        if step is None:
            raise TypeError(
                f"{self.name}: {role} is of type {value.__class__.__name__}; expected an array or "
                "a number"
            )
        return step

    def apply(self, op: str, operands: Sequence[object]) -> Tracer:
        role = f"an operand of {op}"
        steps = [_core.OMITTED if x is None else self.step_of(x, role) for x in operands]
        return Tracer(self, self.builder.apply(op, steps))

    def convert(self, value: object, dtype: object) -> Tracer:
        step = self.step_of(value, "the operand of cast")
        if isinstance(dtype, DTypeOf):
            return Tracer(self, self.builder.cast_like(step, self.step_of(dtype.value, "a dtype")))
        return Tracer(self, self.builder.cast(step, dtype_name(dtype)))

    def promote(self, values: Sequence[object], category: int) -> list[Tracer]:
        steps = [self.step_of(x, "an operand of promote") for x in values]
        return [Tracer(self, step) for step in self.builder.promote(steps, category)]


_active: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("trace", default=None)
R = TypeVar("R", bound=Recording | None)


@contextlib.contextmanager
def activating(started: R) -> Iterator[R]:
    token = _active.set(started)
    try:
        yield started
    finally:
        _active.reset(token)


def recording(name: str, parameters: Sequence[str]) -> contextlib.AbstractContextManager[Recording]:
    return activating(Recording(name, parameters))


def active_recording() -> Recording | None:
    return _active.get()


def refuse_escaped(value: Tracer) -> NoReturn:
    raise TypeError(
        f"a traced value of {value._recording.name} is used outside the call that traced it; "
        "return it from the formula"
    )


def _recording_for(*values: object) -> Recording:
    active = _active.get()
    if active is None:
        refuse_escaped(next(value for value in values if isinstance(value, Tracer)))
    return active


def apply(op: str, *operands: object) -> Any:
    """Records an op of the op table. None stands for an argument that is left out."""
    return _recording_for(*operands).apply(op, operands)


def convert(value: object, dtype: object) -> Any:
    """Records a cast."""
    return _recording_for(value).convert(value, dtype)


def inline(trace: _core.Trace, operands: Sequence[object]) -> list[Tracer]:
    """Records the steps of a finished trace, and returns its results."""
    active = _recording_for(*operands)
    steps = [active.step_of(x, f"an operand of {trace.name}") for x in operands]
    return [Tracer(active, step) for step in active.builder.call(trace, steps)]


def variant(op: str, keyword: str, value: object, choices: tuple[str, ...]) -> str:
    """The name in the op table of what a string selects. None and "none" select the op itself."""
    if value is None or (isinstance(value, str) and value == "none"):
        return op
    if not isinstance(value, str) or value not in choices:
        known = ", ".join(map(repr, choices))
        raise ValueError(f"{op}: '{keyword}' is {value!r}; expected None or one of {known}")
    return f"{op}/{keyword}={value}"


def dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str):
        is_code = re.fullmatch(r"[<=]?([iufc](1|2|4|8|16)|[?a-zA-Z])|float|int|double", dtype)
        return np.dtype(dtype).name if is_code else dtype
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"cast: argument 'dtype' is {dtype!r}; expected a dtype or its name")
    return str(np.dtype(dtype))


class DTypeOf:
    """The dtype of a value in a trace that serves every dtype. It can only be cast to."""

    def __init__(self, value: Tracer) -> None:
        self.value = value


#: Python's name for each operator of two operands that has an op, and that op.
ARITHMETIC = {
    **{name: name for name in ("add", "sub", "mul", "pow")},
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
}
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
UNARY = {"neg": "neg", "abs": "abs", "invert": "bitwise_not", "pos": "positive"}


class Tracer:
    """Stands for one element of an argument, or of something computed from them."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, recording: Recording, step: int) -> None:
        self._recording = recording
        self._step = step

    @property
    def dtype(self) -> Any:
        return DTypeOf(self)


def _define_operators() -> None:
    def forward(op: str) -> Callable[..., Any]:
        return lambda *operands: apply(op, *operands)

    def reflected(op: str) -> Callable[..., Any]:
        return lambda self, other: apply(op, other, self)

    for name, op in (ARITHMETIC | UNARY | {name: name for name in COMPARISONS}).items():
        setattr(Tracer, f"__{name}__", forward(op))
    for name, op in ARITHMETIC.items():
        setattr(Tracer, f"__r{name}__", reflected(op))


_define_operators()
