"""Decides what becomes of each thing that a user's function does to a stand-in.

It is recorded if it is elementwise. If not, and it needs no array among the arguments, the
framework does it before each call. Anything else is refused.
"""

from __future__ import annotations

import dataclasses
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._trace import (
    attributes,
    frameworks,
    items,
    library,
    lists,
    lookups,
    named_calls,
    numpy_calls,
    ops,
    series,
)
from lanewise._trace.library import Function
from lanewise._trace.powers import half_power
from lanewise._trace.reads import Reads, leaves
from lanewise._trace.recording import ARITHMETIC, COMPARISONS
from lanewise._trace.refusals import NOT_ELEMENTWISE, HandOver, NotElementwiseError
from lanewise._trace.traced import Gradients
from lanewise._trace.typed import TypedRecording
from lanewise._trace.values import Array, Number, Value
from lanewise._trace.watched import unwatched

_OPERATORS = {*ARITHMETIC.values(), *COMPARISONS}
_IN_KERNEL = (
    "Move it out of the formula, and pass its result as an argument. Or use @lw.fuse, which takes "
    "any array code"
)


@dataclasses.dataclass(frozen=True)
class Mode:
    """What a first run of the function can find that it needs."""

    #: Arithmetic on numbers is recorded, for one that has a gradient or no value yet.
    numbers_in_kernel: bool = False
    #: It has `is True` or `is False`, so a comparison of numbers gives a real bool.
    real_bools: bool = False
    #: It has another `is`, so an object has one stand-in however it is reached.
    one_stand_in_each: bool = False
    #: It writes through `contiguous()`, so it matters whether that copies.
    sees_contiguity: bool = False
    #: It computes with a whole DataFrame, and not just with its columns.
    frames_are_arrays: bool = False


class Restart(BaseException):
    def __init__(self, **changes: bool) -> None:
        self.changes = changes


class Tracing(TypedRecording):
    #: The `Watcher` that the function runs under.
    watcher: Any

    # The stand-ins call these as methods.
    attribute = attributes.attribute
    call_numpy = numpy_calls.call_numpy
    call_torch = named_calls.call_torch
    call_ufunc = numpy_calls.call_ufunc
    get_item = items.get_item
    set_item = items.set_item

    def __init__(self, name: str, reads: Reads, mode: Mode) -> None:
        super().__init__(name, reads)
        self.mode = mode
        #: The function itself has had NumPy raise at floating-point errors.
        self.sets_errstate = False
        self._callers_errstate = np.geterr()
        self.has_lookups = False
        #: Gives each random draw its ordinal.
        self.draws = itertools.count()
        #: Each is told of every op.
        self.listeners: list[Callable[[str, Sequence[object]], None]] = []

    def note_op(self, op: str, operands: Sequence[object]) -> None:
        for listener in self.listeners:
            listener(op, operands)
        if not self.form.is_tensor and (state := np.geterr()) != self._callers_errstate:
            self.sets_errstate |= not {*state.values()} <= {"ignore", "warn"}

    def gradient(self, outputs: Sequence[Any], inputs: Sequence[Any], seeds: Sequence[Any]) -> Any:
        if any(isinstance(x, Number) for x in inputs) and not self.mode.numbers_in_kernel:
            raise Restart(numbers_in_kernel=True)
        return super().gradient(outputs, inputs, seeds)

    def finish(
        self, results: Sequence[object], returns_tuple: bool
    ) -> tuple[_core.Trace, Gradients]:
        if self.has_lookups:
            lookups.check_arrays(list(self.arrays.values()))
        return super().finish(results, returns_tuple)

    def alias_of_number(self, number: Any) -> Any:
        made = self.copy(number)
        made._read = number._read
        return made

    def refuse(self, words: str, kind: type[Exception] = TypeError) -> NoReturn:
        if library.CONTIGUOUS in words and not self.mode.sees_contiguity:
            raise Restart(sees_contiguity=True)
        super().refuse(words, kind)

    def operand(self, given: Any, role: str) -> Any:
        self.check_pandas_object(unwatched(given))
        made = super().operand(lists.as_array(self, given), role)
        if isinstance(made, Array) and frameworks.is_masked(made._form.kind):
            raise HandOver("NumPy has its own rules for masked arrays")
        return made

    def check_pandas_object(self, value: object) -> None:
        """Of what the function computes with. A stand-in only poses as its class."""
        if not isinstance(value, Value) and series.has_own_arithmetic(value):
            if series.is_frame(value) and not self.mode.frames_are_arrays:
                raise Restart(frames_are_arrays=True)
            raise HandOver(f"pandas has its own rules for its {type(value).__name__}")

    def apply(self, op: str, operands: Sequence[object]) -> Any:
        base, exponent = (*operands, None)[:2]
        is_tensors = (
            isinstance(base, Array) and base._form.is_tensor and "float" in base._type.dtype
        )
        if (
            op == "pow"
            and is_tensors
            and not isinstance(exponent, Array)
            and not self.reads.unknown
        ):
            return self._power_of_tensor(base, exponent)
        return super().apply(op, operands)

    def _power_of_tensor(self, base: Any, exponent: Any) -> Any:
        is_float16 = base._type.dtype == "float16" and str(base._form.device) == "cpu"
        is_number = frameworks.number_class(exponent) and getattr(exponent, "_read", True)
        if is_number and (exponent == -0.5 or (is_float16 and exponent == 0.5)):
            return half_power(base, -0.5 if exponent == -0.5 else 0.5, is_float16)
        return super().apply("pow", [base, exponent])

    def is_known_to_be_contiguous(self, array: Array) -> bool:
        """It is, if all that it was computed from is."""
        reads = [read for bit, read in self.arrays.items() if bit & array._reach]
        asked = (self.reads.call(operator.methodcaller("is_contiguous"), [x]) for x in reads)
        return self.mode.sees_contiguity and self.form.is_tensor and all(map(self.reads.pin, asked))

    # What Python does with the value itself.

    def see(self, value: Value, construct: str) -> Any:
        """The number itself. The trace then holds only for that number."""
        if isinstance(value, Array) and value._read is not None and value._type.standing == "0-d":
            value = self.natively(construct, operator.methodcaller("item"), value)
        if not isinstance(value, Value):
            return value
        if isinstance(value, Array) or value._read is None:
            self.refuse(
                f"{construct} needs the value of a traced array, and a formula runs once for all "
                "elements. Use an elementwise op of NumPy, PyTorch or Lanewise, such as lw.exp for "
                "math.exp, or lw.cast for float()"
            )
        return self.reads.pin(value._read)

    def truth(self, value: Value) -> bool:
        if value._read is None:
            self.refuse(
                "a traced array has no truth value, because a formula runs once for all elements. "
                "In place of `if`, use lw.where(condition, a, b); in place of `and`, `or` and "
                "`not`, use &, | and ~; in place of min and max, use lw.minimum and lw.maximum"
            )
        is_bool = issubclass(value.__class__, bool)
        read = (
            value._read if is_bool else self.reads.call(bool, [value._read], path=value._read.path)
        )
        return bool(self.reads.pin(read))

    def natively(self, construct: str, function: Function, *args: object) -> Any:
        return self.dispatch(construct, function, None, args, {})

    def refuse_construct(self, construct: str, kind: type[Exception] = TypeError) -> NoReturn:
        self.refuse(f"{construct} {NOT_ELEMENTWISE}. {_IN_KERNEL}", kind)

    # Calls.

    def dispatch(
        self,
        name: str,
        native: Function,
        traced: Function | None,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        *,
        is_own: bool = False,
    ) -> Any:
        """`native` is what the function called, and `traced` records the same, if anything can."""
        if name not in _OPERATORS:
            args, kwargs = self.watcher.opened((tuple(args), kwargs))
        values = [x for x in leaves((args, kwargs)) if isinstance(x, Value)]
        arrays = [x for x in values if isinstance(x, Array)]
        writes = kwargs.get("out") is not None or kwargs.get("inplace")
        is_known = all(x._read is not None for x in values) and not writes
        if not is_own:
            series.check(name, args, arrays, is_traced=traced is not None)
        if traced is not None and (arrays or is_own or writes or self.mode.numbers_in_kernel):
            try:
                result = self._record(name, native, traced, args, kwargs, is_own)
            except NotElementwiseError as error:
                name = str(error)
            else:
                is_new = isinstance(result, Value) and result._read is None
                if is_new and is_known:
                    result._read = self.watcher.read_of_call(native, args, kwargs)
                    if isinstance(result, Array) and not self.follows_gradients:
                        result._read = self.reads.call(_DETACH, [result._read])
                return result
        if not is_known:
            self.refuse_construct(name if " " in name or "(" in name else f"'{name}'")
        result = self.watcher.derive(native, args, kwargs)
        return (
            result if self.follows_gradients or not isinstance(result, Array) else self.cut(result)
        )

    def _record(
        self,
        name: str,
        native: Function,
        traced: Function,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        is_own: bool,
    ) -> Any:
        options = dict(kwargs)
        out, in_place = options.pop("out", None), options.pop("inplace", False)
        if self.form.is_tensor and not is_own and not in_place and out is None:
            args, options = frameworks.load_pytorch().autocast(self, name, args, options)
        result = traced(*args, **options)
        if in_place:
            return result if result is args[0] else self.assign(args[0], result)
        return result if out is None else self.store(result, out)

    def store(self, result: Any, out: Any, where: object = True) -> Any:
        results, outs = (x if isinstance(x, tuple) else (x,) for x in (result, out))
        stored = [
            x if to is None else self.assign(to, x if where is True else ops.where(where, x, to))
            for x, to in zip(results, outs, strict=True)
        ]
        return tuple(stored) if isinstance(result, tuple) else stored[0]

    def operate(self, native: Function, op: str | None, operands: Sequence[Any]) -> Any:
        """One of Python's operators."""
        if any(isinstance(x, Array) for x in operands):
            operands = [lists.as_array(self, x) for x in operands]
        for x in operands:
            self.check_pandas_object(unwatched(x))
        if not all(map(self.watcher.is_operand, operands)):
            # Another class may have the reflected operator, and a list repeats by a number.
            others = [x for x in operands if not isinstance(x, Array)]
            if (
                len(others) == 2
                or op in ("eq", "ne")
                or not isinstance(others[0], list | tuple | None)
            ):
                return NotImplemented
        if op == "positive" and self.form.is_tensor and isinstance(operands[0], Array):
            return operands[0]
        traced = None if op is None else getattr(ops, op)
        result = self.dispatch(op or "`@`", native, traced, operands, {})
        if op in COMPARISONS and isinstance(result, Number) and self.mode.real_bools:
            return self.see(result, "`is`")
        return result

    def update(self, native: Function, op: str, target: Array, other: object) -> Any:
        """An operator such as `+=`, which for a NumPy scalar makes a new value."""
        result = self.operate(native, op, (target, other))
        is_scalar = issubclass(target._form.kind, np.generic)
        if is_scalar or result is NotImplemented:
            return result
        series.check_write(target, result)
        return self.assign(target, result)

    def call_own(self, formula: Any, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        """One of Lanewise's ops."""
        args = [lists.as_array(self, x) for x in args]
        return self.dispatch(formula.__name__, formula, function, args, kwargs, is_own=True)


_DETACH = operator.methodcaller("detach")
