"""Records the steps of a user's function, and keeps track of what each value is.

That is its dtype, the memory that it shares with other values, and where its gradient goes.
"""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._trace import frameworks, refusals, series
from lanewise._trace.bare import bare
from lanewise._trace.frameworks import Form, Type
from lanewise._trace.reads import Read, Reads
from lanewise._trace.recording import Recording, dtype_name, refuse_escaped
from lanewise._trace.traced import (
    NO_SECOND_DERIVATIVE,
    CustomGradient,
    Gradients,
    Sink,
    gradients_of,
)
from lanewise._trace.values import Array, Memory, Number, PosingArray, Value
from lanewise._trace.watched import Watched, parts

#: Past this many operands, a number is built into the kernel, which leaves room for the arrays.
_MOST_NUMBERS = 128
_PYTHON_NUMBERS = {"bool": bool, "int64": int, "uint64": int, "float64": float}


@functools.lru_cache(4096)
def _dtypes(
    record: Callable[..., list[int]], how: Hashable, types: tuple[Type | None, ...], default: str
) -> list[str]:
    """Of the steps that `record` makes. `default` is PyTorch's default dtype, or "" for NumPy."""
    given = [x for x in types if x is not None]
    builder, steps = _core.Builder("", [""] * len(given)), iter(range(len(given)))
    results = record(builder, how, [_core.OMITTED if x is None else next(steps) for x in types])
    trace = builder.finish(results, True)
    return _core.result_dtypes(trace, given, bool(default), default or "float64")


def _apply(builder: _core.Builder, op: str, steps: list[int]) -> list[int]:
    return [builder.apply(op, steps)]


def _assign(builder: _core.Builder, _: None, steps: list[int]) -> list[int]:
    return [builder.assign(*steps)]


def _promote(builder: _core.Builder, category: int, steps: list[int]) -> list[int]:
    return builder.promote(steps, category)


def _gradient(builder: _core.Builder, _: None, steps: list[int]) -> list[int]:
    return [builder.gradient(steps[0], steps[1], steps[0])]


@functools.cache
def _identity() -> _core.Trace:
    return _core.Builder("identity", ["gradient"]).finish([0], True)


@dataclasses.dataclass(eq=False)
class Scope:
    """The steps of the function itself, or of a custom backward, which has a trace of its own."""

    builder: _core.Builder
    outer: Scope | None = None
    #: For each step of the outer scope that it uses, its own parameter.
    captured: dict[int, int] = dataclasses.field(default_factory=dict)
    #: Each is traced when it is first needed.
    customs: list[Callable[[], CustomGradient]] = dataclasses.field(default_factory=list)
    #: Conditions that were computed, so that `y[y < 0] *= 2` and the like see one mask.
    conditions: dict[Hashable, int] = dataclasses.field(default_factory=dict)


class TypedRecording(Recording):
    def __init__(self, name: str, reads: Reads) -> None:
        super().__init__(name)
        self.reads = reads
        self.scope = Scope(self.builder)
        #: The read that gives each parameter, and its step and its bit.
        self.operands: list[Read] = []
        self._parameters: list[Sink] = []
        #: The read behind each of the function's steps that is a parameter, or a name for one.
        self._whole: dict[int, Read] = {}
        #: The array that each bit of a `_reach` stands for.
        self.arrays: dict[int, Read] = {}
        self._bits = 0
        #: Of the first array, which decides whose rules hold.
        self.form = Form(np.ndarray, Type("float64", "0-d"))
        #: False once a gradient has been stopped or redirected by anything but `detach`.
        self.has_tangents = True
        #: The bit of a source that stands for each result of `lw.grad` of a custom gradient.
        self._final = self.new_bit()
        #: The first refusal, which stands even if the function catches it.
        self.refusal: Exception | None = None

    def refuse(self, words: str, kind: type[Exception] = TypeError) -> NoReturn:
        error = kind(words)
        self.refusal = self.refusal or error
        raise error

    def new_bit(self) -> int:
        self._bits += 1
        return 1 << self._bits

    @property
    def follows_gradients(self) -> bool:
        return not self.form.is_tensor or bool(sys.modules["torch"].is_grad_enabled())

    def dtypes(self, record: Any, how: Hashable, operands: Sequence[object]) -> list[str]:
        default = (
            dtype_name(sys.modules["torch"].get_default_dtype()) if self.form.is_tensor else ""
        )
        return _dtypes(record, how, tuple(map(type_of, operands)), default)

    # Values that are read.

    def new_number(self, read: Read | None, kind: type) -> Number:
        number = Number(self, frameworks.number_type(kind))
        number._read, number._kind = read, kind
        if read is not None:
            self._check_dtype(read, number._type)
        return number

    def _check_dtype(self, read: Read, own_type: Type) -> None:
        if not frameworks.is_supported(own_type.dtype):
            if isinstance(read.value, np.ndarray | np.generic):  # The extension says more.
                bare(_core.Builder(self.name, [read.path]).finish([0], False))(read.value)
            self.refuse(
                f"argument '{read.path}' has dtype {own_type.dtype}, which is not supported"
            )

    def _new_array(self, form: Form) -> Array:
        make = frameworks.load_pytorch().new_stand_in if form.is_tensor else PosingArray
        array: Array = make(self, form.type)
        array._form = form
        return array

    def read_array(self, read: Read, form: Form, owner: str | None) -> Array:
        if not self.arrays:
            self.form = form
        self._check_dtype(read, form.type)
        array = self._new_array(form)
        array._read, array._reach, array._is_tracked = read, self.new_bit(), form.requires_grad
        array._named_by = array._reach if series.is_pandas(form.kind) else 0
        array._sources = array._reach if form.type.is_inexact else 0
        self.memory_of(array).owner, array._origin = owner, read
        self.arrays[array._reach] = read
        return array

    def operand(self, given: Any, role: str) -> Any:
        """A stand-in, or a number that is built into the kernel."""
        if isinstance(given, Value):
            if given._recording is not self:
                refuse_escaped(given)
            if isinstance(given, Array) and given._spoiled:
                self.refuse(given._spoiled)
            is_spare = given._scope is None and len(self.operands) >= _MOST_NUMBERS
            return self.reads.pin(given._read) if is_spare and type(given) is Number else given
        if frameworks.number_class(given):
            return given
        if not frameworks.is_array(given):
            kind = given.__class__.__name__
            role = f"'{parts(given)[1].path}'" if isinstance(given, Watched) else role
            self.refuse(f"{role} is of type {kind}; expected an array or a number")
        # The function made it of constants, and may yet change it.
        form = frameworks.form_of(given)
        if form.type.standing == "0-d" and not form.requires_grad:
            return self.convert(given.item() if form.is_tensor else given[()], form.type.dtype)
        read = self.reads.constant(frameworks.copy_of(given), "an array that it makes")
        self.reads.value_of(read)
        return self.read_array(read, form, None)

    def step_of(self, value: object, role: str = "a value") -> int:
        given = self.operand(value, role)
        if isinstance(given, Value):
            return self._step_in(self.scope, given)
        step = self.scope.builder.constant(given)
        assert step is not None
        return step

    def _step_in(self, scope: Scope, value: Value) -> int:
        if value._scope is scope:
            return value._step
        if scope.outer is not None:
            outer = self._step_in(scope.outer, value)
            if outer not in scope.captured:
                scope.captured[outer] = scope.builder.add_parameter("a saved value")
            return scope.captured[outer]
        if value._scope is not None or value._read is None:
            refuse_escaped(value)
        self.reads.value_of(value._read)
        value._scope, value._step = scope, scope.builder.add_parameter(value._read.path)
        self.operands.append(value._read)
        self._whole[value._step] = value._read
        self._parameters.append(Sink(value._step, value._sources))
        return value._step

    def read_behind(self, array: Array) -> Read | None:
        """None unless the array is an operand, or another name for one."""
        if array._scope is None:
            return array._read
        return self._whole.get(array._step) if array._scope.outer is None else None

    def _rename(self, old: Value, new: Value) -> None:
        if self.scope.outer is None and old._step in self._whole:
            self._whole[new._step] = self._whole[old._step]

    # Values that are computed.

    def value(self, step: int, dtype: str, parents: Sequence[object], least: str = "weak") -> Any:
        """The stand-in for a step that was computed from these, with at least that standing."""
        types = [x for x in map(type_of, parents) if x is not None]
        standings = {least} | {x.standing for x in types}
        arrays = [x for x in parents if isinstance(x, Array)]
        made: Value
        if standings <= ({"weak", "typed"} if self.form.is_tensor else {"weak"}):
            made = self.new_number(None, _PYTHON_NUMBERS.get(dtype, complex))
        else:
            own = Type(dtype, "array" if "array" in standings else "0-d")
            made = self._new_array(self._form_from(arrays, own))
            made._mask = self._common_mask(arrays)
            flows = own.is_inexact and self.follows_gradients
            for x in arrays:
                made._reach |= x._reach
                made._named_by |= x._named_by
                made._sources |= x._sources * flows
                made._is_tracked |= x._is_tracked and flows
            if own.is_inexact and not flows:
                step, self.has_tangents = self.scope.builder.detach(step), False
        made._scope, made._step = self.scope, step
        return made

    def _form_from(self, arrays: Sequence[Array], own: Type) -> Form:
        forms = [x._form for x in arrays] or [self.form]
        # A container outranks the plain arrays beside it, and a device the CPU.
        model = max(forms, key=lambda x: (x.type.standing == "array", str(x.device) != "cpu"))
        if self.form.is_tensor:
            return Form(sys.modules["torch"].Tensor, own, model.device, True)
        others = [x.kind for x in forms if not issubclass(x.kind, np.ndarray | np.generic)]
        if others or own.standing == "array":
            return Form(others[0] if others else np.ndarray, own)
        return Form(np.dtype(own.dtype).type, own)

    def _common_mask(self, arrays: Sequence[Array]) -> Array | None:
        masks = [x._mask for x in arrays if x._type.standing == "array"]
        if len({None if x is None else x._step for x in masks}) > 1:
            self.refuse(
                "it combines `x[mask]` with a value that was not selected by the same mask. Use "
                "where(mask, a, b)"
            )
        return masks[0] if masks else None

    def apply(self, op: str, operands: Sequence[object]) -> Any:
        role = f"an operand of {op}"
        given = [None if x is None else self.operand(x, role) for x in operands]
        steps = [_core.OMITTED if x is None else self.step_of(x) for x in given]
        step = self.scope.builder.apply(op, steps)
        (dtype,) = self.dtypes(_apply, op, given)
        if dtype == "bool":
            pairs = zip(given, steps, strict=True)
            key = op, *(at if isinstance(x, Value) else repr(x) for x, at in pairs)
            step = self.scope.conditions.setdefault(key, step)
        self.note_op(op, given)
        return self.value(step, dtype, given)

    def note_op(self, op: str, operands: Sequence[object]) -> None:
        """For a subclass, which may follow what is recorded."""

    def convert(self, value: object, dtype: object) -> Any:
        given, name = self.operand(value, "the operand of cast"), dtype_name(dtype)
        return self.value(self.scope.builder.cast(self.step_of(given), name), name, [given], "0-d")

    def promote(self, values: Sequence[object], category: int) -> list[Any]:
        given = [self.operand(x, "an operand of promote") for x in values]
        steps = self.scope.builder.promote([self.step_of(x) for x in given], category)
        found = zip(steps, self.dtypes(_promote, category, given), given, strict=True)
        return [self.value(step, dtype, [x], "0-d") for step, dtype, x in found]

    def index(self, dimension: int | None) -> Any:
        made = self.value(self.scope.builder.index(dimension), "int64", [], "array")
        made._reach = sum(self.arrays)
        return made

    def copy(self, value: Any) -> Any:
        """The same value, in memory of its own and with a gradient of its own."""
        made = self.value(self.scope.builder.alias(self.step_of(value)), value._type.dtype, [value])
        self._rename(value, made)
        if isinstance(made, Number):
            made._type, made._kind = value._type, value._kind
        elif isinstance(value, Array):
            made._form = made._form._replace(is_swapped=value._form.is_swapped)
        return made

    def snapshot(self, array: Array) -> Array:
        """The same step, which a later write to the array does not change."""
        made = self._new_array(array._form)
        self.step_of(array)
        become(made, array)
        return made

    # Memory.

    def memory_of(self, array: Array) -> Memory:
        if array._memory is None:
            array._memory = Memory(users=[(array, object())])
        return array._memory

    def share(self, array: Array, view: Array, *, with_gradient: bool = True) -> Array:
        """Makes `view`, which has the same value, another name for the array's memory."""
        memory = view._memory = self.memory_of(array)
        family = next(mark for user, mark in memory.users if user is array)
        memory.users.append((view, family if with_gradient else object()))
        view._read = array._read if with_gradient else None
        view._origin = array._origin if with_gradient else None
        return view

    def may_share(self, array: Array, view: Array, call: str) -> Array:
        """As `share`, for a view whose memory may or may not be the array's, or is a part of it."""
        self.memory_of(array).near.append((self.memory_of(view), call))
        self.memory_of(view).near.append((self.memory_of(array), call))
        return view

    def cut(self, value: Array) -> Array:
        """A new value that no gradient passes through."""
        step = self.scope.builder.detach(self.step_of(value))
        made: Array = self.value(step, value._type.dtype, [value])
        made._sources, made._is_tracked = 0, False
        self._rename(value, made)
        return made

    def assign(self, target: object, value: object) -> Array:
        """Changes the value for each name that it has."""
        if not isinstance(target, Array):
            self.refuse(
                "it writes a traced value into an array that is not one. Make the target with "
                "zeros_like or empty_like of an argument, or write `a = a + b`"
            )
        memory = self.memory_of(target)
        near = [(memory, "")]
        for each, _ in near:
            near += [x for x in each.near if all(x[0] is not known for known, _ in near)]
        for each, _ in near:
            if each.owner is not None:
                self.refuse(refusals.argument_write(each.owner))
        given = self.operand(value, "the value that is stored")
        self.dtypes(_assign, None, [target, given])
        step = self.scope.builder.assign(self.step_of(target), self.step_of(given))
        new = self.value(step, target._type.dtype, [given, self.cut(target)])
        if self.follows_gradients:  # What is overwritten gets a gradient of 0, and not None.
            new._sources |= target._sources
            new._is_tracked |= target._is_tracked
        family = next(mark for user, mark in memory.users if user is target)
        for user, mark in memory.users:
            is_recorded = mark is family and self.follows_gradients
            become(user, new if is_recorded else self._unseen_change(user, new))
        for each, call in near[1:]:
            for user, _ in each.users:
                user._spoiled = (
                    f"it uses a value after a write in place that may have reached it through "
                    f"{call}. Take a copy before the write, or make a new value"
                )
        return target

    def _unseen_change(self, old: Array, new: Array) -> Array:
        """The new value, whose gradient goes to the old one, since autograd saw no write."""
        made = self.cut(new)
        if old._sources:
            self.has_tangents = False
            made._sources, made._is_tracked = self.new_bit(), old._is_tracked
            custom = CustomGradient((self.sink(made),), (self.sink(old),), _identity(), ())
            self.scope.customs.append(lambda: custom)
        return made

    # Gradients.

    def sink(self, value: Value) -> Sink:
        return Sink(self.step_of(value), value._sources)

    def gradient(self, outputs: Sequence[Any], inputs: Sequence[Any], seeds: Sequence[Any]) -> Any:
        """For `lw.grad`."""
        given = [self.operand(x, "an operand of grad") for x in (*outputs, *seeds)]
        seeded = [
            (Sink(self.step_of(output), -1), self.step_of(seed))
            for output, seed in zip(given[: len(outputs)], given[len(outputs) :], strict=True)
        ]
        wanted = [Sink(self.step_of(x), -1) for x in inputs]
        customs = [custom() for custom in self.scope.customs]
        if self._is_final(given[: len(outputs)], customs):
            self.refuse(f"grad: {NO_SECOND_DERIVATIVE}")
        steps = gradients_of(self.scope.builder, customs, seeded, wanted)
        found = [
            self.value(step, self.dtypes(_gradient, None, [given[0], x])[0], [x, *given])
            for step, x in zip(steps, inputs, strict=True)
            if step is not None
        ]
        if _passes_through(customs, given[: len(outputs)]):
            for x in found:
                x._sources |= self._final
        return found

    def _is_final(self, values: Sequence[object], customs: Sequence[CustomGradient]) -> bool:
        """Whether a gradient of these may reach a result of `lw.grad` of a custom gradient."""
        sources = [x._sources for x in values if isinstance(x, Value)]
        sources += [x.sources for custom in customs for x in custom.inputs]
        return any(x & self._final for x in sources)

    @contextlib.contextmanager
    def inner_scope(self, name: str, outer: Scope, parameters: Sequence[str]) -> Iterator[Scope]:
        last, self.scope = self.scope, Scope(_core.Builder(name, parameters), outer)
        try:
            yield self.scope
        finally:
            self.scope = last

    def finish(
        self, results: Sequence[object], returns_tuple: bool
    ) -> tuple[_core.Trace, Gradients]:
        given = [self.operand(x, "a result") for x in results]
        if any(isinstance(x, Array) and x._mask is not None for x in given):
            self.refuse(
                "it returns `x[mask]`, whose size depends on the data. Use where(mask, x, 0)"
            )
        steps = [self.step_of(x) for x in given]
        are_tracked = tuple(isinstance(x, Value) and x._is_tracked for x in given)
        customs = [custom() for custom in self.scope.customs] if any(are_tracked) else []
        late = [x.step for x in self._parameters]

        def moved(step: int) -> int:
            """The builder puts the parameters first."""
            before = bisect.bisect_left(late, step)
            is_parameter = before < len(late) and late[before] == step
            return before if is_parameter else step + len(late) - before

        gradients = Gradients(
            tuple(x.sources for x in self._parameters),
            tuple(x._sources if isinstance(x, Value) else 0 for x in given),
            are_tracked,
            tuple(custom.moved(moved) for custom in customs),
            self.has_tangents,
            self._is_final(given, customs),
        )
        return self.builder.finish(steps, returns_tuple), gradients


def _passes_through(customs: Sequence[CustomGradient], outputs: Sequence[object]) -> bool:
    sources = [x._sources for x in outputs if isinstance(x, Value)]
    return any(x & sink.sources for x in sources for each in customs for sink in each.outputs)


def type_of(operand: object) -> Type | None:
    if isinstance(operand, Value):
        return operand._type
    return None if operand is None else frameworks.number_type(type(operand))


def become(array: Array, new: Array) -> None:
    array._scope, array._step, array._read = new._scope, new._step, None
    array._sources, array._reach, array._is_tracked = new._sources, new._reach, new._is_tracked
