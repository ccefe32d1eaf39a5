"""The traced values that a formula is run on, and the recording of what is done to them."""

from __future__ import annotations

import contextlib
import contextvars
import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core


class Recording:
    """One formula while it is being traced."""

    def __init__(self, name: str, parameters: list[str]) -> None:
        self.name = name
        self.builder = _core.Builder(name, parameters)

    def step_of(self, value: object, role: str) -> int:
        """The step that a traced value or a number stands for. `role` names it in an error."""
        if isinstance(value, Tracer):
            if value._recording is not self:
                _refuse_escaped(value)
            return value._step
        step = self.builder.constant(value)
        if step is None:
            raise TypeError(
                f"{self.name}: {role} is of type {type(value).__name__}; expected a traced value "
                "or a number. Pass an array to the formula as an argument."
            )
        return step


_active: contextvars.ContextVar[Recording | None] = contextvars.ContextVar("trace", default=None)


@contextlib.contextmanager
def recording(name: str, parameters: list[str]) -> Iterator[Recording]:
    started = Recording(name, parameters)
    token = _active.set(started)
    try:
        yield started
    finally:
        _active.reset(token)


def active_recording() -> Recording | None:
    return _active.get()


def _refuse_escaped(value: Tracer) -> NoReturn:
    raise TypeError(
        f"a traced value of {value._recording.name} is used outside the call that traced it"
    )


def _recording_for(*values: object) -> Recording:
    active = _active.get()
    if active is None:
        _refuse_escaped(next(value for value in values if isinstance(value, Tracer)))
    return active


def apply(op: str, *operands: object) -> Tracer:
    """Records an op of the op table. None stands for an argument that is left out."""
    active = _recording_for(*operands)
    role = f"an operand of {op}"
    steps = [_core.OMITTED if x is None else active.step_of(x, role) for x in operands]
    return Tracer(active, active.builder.apply(op, steps))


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


def convert(value: object, dtype: object) -> Tracer:
    """Records a cast."""
    active = _recording_for(value)
    step = active.step_of(value, "the operand of cast")
    if isinstance(dtype, TracedDType):
        return Tracer(active, active.builder.cast_like(step, active.step_of(dtype.of, "a dtype")))
    return Tracer(active, active.builder.cast(step, _dtype_name(dtype)))


def alias(value: Tracer) -> Tracer:
    """The same value, with a gradient of its own, and out of reach of an op in place."""
    active = _recording_for(value)
    return Tracer(active, active.builder.alias(active.step_of(value, "an argument")))


def detach(value: Tracer) -> Tracer:
    active = _recording_for(value)
    return Tracer(active, active.builder.detach(active.step_of(value, "an argument")))


def assign(target: Tracer, value: Tracer) -> Tracer:
    """Changes the value for each name that it has. No array is written."""
    if isinstance(target, _Part):
        raise TypeError("a formula cannot change the .real or .imag of a value in place")
    active = _recording_for(target)
    target._step = active.builder.assign(*(active.step_of(x, "a value") for x in (target, value)))
    return target


def _dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str):
        is_code = re.fullmatch(r"[<=]?[iufc](1|2|4|8|16)", dtype)
        return np.dtype(dtype).name if is_code else dtype
    if not isinstance(dtype, np.dtype | type):
        raise TypeError(f"cast: argument 'dtype' is {dtype!r}; expected a dtype or its name")
    return str(np.dtype(dtype))


class TracedDType:
    """The dtype of a traced value. One trace serves every dtype, so it can only be cast to."""

    def __init__(self, of: Tracer) -> None:
        self.of = of

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError(
            "the dtype of a traced value is not known while tracing; to choose by dtype, pass the "
            "dtype to the formula as an argument"
        )

    __hash__ = None  # type: ignore[assignment]


def _unary(op: str) -> Callable[[Tracer], Tracer]:
    return lambda self: apply(op, self)


def _part(op: str) -> property:
    return property(lambda self: _Part(self._recording, apply(op, self)._step))


def _binary(op: str) -> Callable[[Tracer, object], Tracer]:
    return lambda self, other: apply(op, self, other)


def _reflected(op: str) -> Callable[[Tracer, object], Tracer]:
    return lambda self, other: apply(op, other, self)


def _augmented(op: str) -> Callable[[Tracer, object], Tracer]:
    def update(self: Tracer, other: object) -> Tracer:
        active = _recording_for(self)
        steps = (active.step_of(x, f"an operand of {op}") for x in (self, other))
        return Tracer(active, active.builder.update(op, *steps))

    return update


def _forms(op: str) -> tuple[Callable[[Tracer, object], Tracer], ...]:
    return _binary(op), _reflected(op), _augmented(op)


def _interop() -> Any:
    """It imports the ops, which import this module."""
    return importlib.import_module("lanewise._interop")


class Tracer:
    """Stands for one element of an argument, or of something computed from them."""

    __slots__ = ("_recording", "_step")

    def __init__(self, recording: Recording, step: int) -> None:
        self._recording = recording
        self._step = step

    __add__, __radd__, __iadd__ = _forms("add")
    __sub__, __rsub__, __isub__ = _forms("sub")
    __mul__, __rmul__, __imul__ = _forms("mul")
    __truediv__, __rtruediv__, __itruediv__ = _forms("div")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms("floor_divide")
    __mod__, __rmod__, __imod__ = _forms("remainder")
    __pow__, __rpow__, __ipow__ = _forms("pow")
    __lshift__, __rlshift__, __ilshift__ = _forms("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _forms("bitwise_right_shift")
    __and__, __rand__, __iand__ = _forms("bitwise_and")
    __or__, __ror__, __ior__ = _forms("bitwise_or")
    __xor__, __rxor__, __ixor__ = _forms("bitwise_xor")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__, __ne__ = _binary("eq"), _binary("ne")  # type: ignore[assignment]
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("bitwise_not")
    __hash__ = None  # type: ignore[assignment]

    def __pos__(self) -> Tracer:
        return self

    @property
    def dtype(self) -> TracedDType:
        return TracedDType(self)

    real, imag = _part("real"), _part("imag")

    def to(self, dtype: object, *, copy: bool = False, non_blocking: bool = False) -> Tracer:
        return convert(self, dtype.dtype if isinstance(dtype, Tracer) else dtype)

    astype = type_as = to

    def __divmod__(self, other: object) -> tuple[Tracer, Tracer]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple[Tracer, Tracer]:
        return apply("floor_divide", other, self), apply("remainder", other, self)

    def __getattr__(self, name: str) -> Any:
        return _interop().method(self, name)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: object, **kwargs: object) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _interop().call(name, args, kwargs)

    def __array_function__(self, function: Any, _: object, args: Any, kwargs: Any) -> Any:
        return _interop().call_numpy(function, args, kwargs)

    @classmethod
    def __torch_function__(
        cls, function: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _interop().call_torch(function.__name__, args, kwargs or {})

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self._recording.name}: a traced value has no truth value, because a formula runs "
            "once for all elements. In place of `if`, use lw.where(condition, a, b); in place of "
            "`and`, `or` and `not`, use &, | and ~; in place of min and max, use lw.minimum and "
            "lw.maximum."
        )

    def _refuse_value(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            f"{self._recording.name}: a traced value has no number to give, because a formula runs "
            "once for all elements. Use Lanewise's ops, such as lw.exp, lw.where and lw.cast."
        )

    __float__ = __int__ = __index__ = __complex__ = __array__ = _refuse_value

    def __repr__(self) -> str:
        return f"<traced value {self._step} of {self._recording.name}>"


class _Part(Tracer):
    """What the frameworks give as a view."""

    __slots__ = ()
