"""Decides what becomes of each thing that a user's function does to a stand-in.

It is recorded if it is elementwise. If not, and it needs no array among the arguments, the
framework does it before each call. Anything else is refused.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import operator
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._trace import byte_order, frameworks, library, lists, lookups, ops, series
from lanewise._trace.library import Function
from lanewise._trace.reads import Expect, Reads, leaves, mapped
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, dtype_name
from lanewise._trace.refusals import NOT_ELEMENTWISE, HandOver, NotElementwiseError
from lanewise._trace.traced import Gradients
from lanewise._trace.typed import TypedRecording
from lanewise._trace.values import Array, Number, Value
from lanewise._trace.watched import unwatched

_KEYWORDS = {"x": "input", "self": "input"}
#: These attributes read no element of an array.
_OF_THE_OBJECT = {"dim", "grad", "is_leaf", "ndim", "nelement", "numel", "shape", "size"}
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
        """PyTorch has its own ways to a half power, which show at -0 and -infinity."""
        is_float16 = base._type.dtype == "float16" and str(base._form.device) == "cpu"
        is_number = frameworks.number_class(exponent) and getattr(exponent, "_read", True)
        if is_number and is_float16 and abs(exponent) == 0.5:
            base = ops.where((base == 0) | (base == -np.inf), abs(base), base)
        elif is_number and exponent == -0.5:
            return ops.rsqrt(base)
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

    def call_ufunc(self, ufunc: Any, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
        function = library.for_ufunc(ufunc.__name__) if method == "__call__" else None
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        native = ufunc if method == "__call__" else getattr(ufunc, method)
        if function is None:
            return self.dispatch(name, native, None, args, kwargs)
        if any(isinstance(x, Array) for x in args):
            args = [lists.as_array(self, x) for x in args]
        out, where = kwargs.get("out"), kwargs.get("where", True)
        if out is not None and kwargs.get("casting") == "unsafe":
            function = _casting_to(function, out)

        def traced(*given: Any, dtype: object = None, **_: object) -> Any:
            given = self._as_its_loop_takes(ufunc, given, dtype)
            if where is not True:  # What is left out must not divide by zero.
                given = tuple(
                    ops.where(where, x, 1) if isinstance(x, Array) and "int" in x._type.dtype else x
                    for x in given
                )
            return function(*given)

        if out is None:
            return self.dispatch(name, native, traced, args, kwargs)
        options = {key: value for key, value in kwargs.items() if key != "out"}
        return self.store(self.dispatch(name, native, traced, args, options), out, where)

    def _as_its_loop_takes(self, ufunc: Any, args: Sequence[Any], dtype: Any) -> tuple[Any, ...]:
        """SciPy's ufuncs have loops for few dtypes, and `dtype=` picks a loop."""
        if dtype is None and (self.form.is_tensor or getattr(np, ufunc.__name__, None) is ufunc):
            return tuple(args)
        given = [self.operand(x, f"an operand of {ufunc.__name__}") for x in args]
        types = [
            x.dtype if hasattr(x, "dtype") else _WEAK.get(x.__class__, np.dtype(bool))
            for x in map(_sample, given)
        ]
        wanted = (*[None] * ufunc.nin, *[None if dtype is None else np.dtype(dtype)] * ufunc.nout)
        loop = ufunc.resolve_dtypes((*types, *[None] * ufunc.nout), signature=wanted)
        if not all(frameworks.is_supported(x.name) for x in loop):
            raise NotElementwiseError(f"{ufunc.__name__} in {loop[-1]}")
        return tuple(self.convert(x, to) for x, to in zip(given, loop, strict=False))

    def call_numpy(self, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        if function in (np.result_type, np.iscomplexobj, np.isrealobj, np.can_cast):
            return function(*mapped(_sample, args), **kwargs)
        if (
            function in (np.ndim, np.shape, np.size)
            and len(args) == 1
            and isinstance(args[0], Array)
        ):
            return getattr(args[0], function.__name__)
        found, name = library.for_numpy(function), function.__name__
        if getattr(np, name, None) is not function:
            name = f"{function.__module__}.{name}"
        if lookup := lookups.find(self, name, is_pytorchs=False):
            return self.dispatch(name, function, lookup, args, kwargs)
        series.check_function(name, leaves((args, kwargs)))
        if found is not None:
            byte_order.check(name, leaves((args, kwargs)))

        def traced(*given: Any, **options: Any) -> Any:
            assert found is not None
            result = found(*given, **options)
            wanted = None if self.form.is_tensor else _dtype_of(function, given, options)
            if isinstance(result, Array) and wanted not in (None, result._type.dtype):
                result = self.convert(
                    found(self.convert(given[0], wanted), *given[1:], **options), wanted
                )
            return series.as_plain_array(result)

        if name in ("copyto", "putmask") or (name == "nan_to_num" and not kwargs.get("copy", True)):
            return traced(*args, **kwargs)
        return self.dispatch(name, function, found and traced, args, kwargs)

    def call_torch(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = function.__name__
        is_method = getattr(sys.modules["torch"].Tensor, name, None) is function
        if name.startswith("__"):
            return self._call_dunder(name.strip("_"), function, args)
        plain = name.removeprefix("special_").removesuffix("_")
        found = library.for_method(plain) if is_method else library.for_torch(plain)
        found = found or lookups.find(self, name, is_pytorchs=True)
        return self._call_named(name, function, found, args, kwargs)

    def _call_dunder(self, name: str, function: Function, args: Sequence[Any]) -> Any:
        """An operator of a tensor that the function made of constants."""
        is_reflected = name not in ARITHMETIC and name.removeprefix("r") in ARITHMETIC
        op = ARITHMETIC.get(name.removeprefix("r") if is_reflected else name, name)
        if op not in ops.__all__:
            return self.dispatch(name, function, None, args, {})
        return self.dispatch(
            op,
            function,
            lambda a, b: getattr(ops, op)(*((b, a) if is_reflected else (a, b))),
            args,
            {},
        )

    def _call_named(
        self, name: str, native: Function, found: Function | None, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        def traced(*given: Any, **options: Any) -> Any:
            assert found is not None
            result = found(*given, **{_KEYWORDS.get(key, key): x for key, x in options.items()})
            if name == "Series.where":
                result._named_by = given[0]._named_by
            return result

        if found is None and frameworks.is_random(name):
            self.watcher.refuse_call(name, is_random=True)
        in_place = {"inplace": True} if name.endswith("_") or found is library.store else {}
        return self.dispatch(name, native, found and traced, args, kwargs | in_place)

    def call_own(self, formula: Any, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        """One of Lanewise's ops."""
        args = [lists.as_array(self, x) for x in args]
        return self.dispatch(formula.__name__, formula, function, args, kwargs, is_own=True)

    # Attributes and items.

    def attribute(self, value: Value, name: str) -> Any:
        if isinstance(value, Number):
            if value._read is not None and hasattr(value._kind, name):
                return self._native_attribute(value, name)
            if name in ("real", "imag") or name == "conjugate":
                found = getattr(ops, name.replace("conjugate", "conj"))
                return found(value) if name != "conjugate" else functools.partial(found, value)
            if name == "dtype" or library.for_method(name) is None:
                raise AttributeError(f"'{value._kind.__name__}' object has no attribute '{name}'")
        else:
            assert isinstance(value, Array)
            if name == "dtype" or (hasattr(np.ndarray, name) and library.for_method(name)):
                byte_order.check(name, [value])
            if (fact := self._fact(value, name)) is not NotImplemented:
                return fact
            is_its_own = (
                not hasattr(value._form.kind, name)
                and library.for_method(name.removesuffix("_")) is None
            )
            if value._origin is not None and (is_its_own or name in _OF_THE_OBJECT):
                return self.watcher.attribute(value._origin, name)
        kind = value._form.kind if isinstance(value, Array) else value.__class__
        method = None if name.startswith("_") else library.for_method(name.removesuffix("_"))
        if method is None and hasattr(kind, name):
            method = lookups.find(self, name, is_pytorchs=self.form.is_tensor)
        if method is not None:
            native = functools.partial(_call_method, name)
            label = f"Series.{name}" if series.is_pandas(kind) else name
            return lambda *args, **kwargs: self._call_named(
                label, native, method, (value, *args), kwargs
            )
        if not hasattr(kind, name):
            raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
        if isinstance(value, Array):
            series.check(f".{name}", [value], [value], is_traced=False)
        if frameworks.is_random(name):
            self.watcher.refuse_call(name, is_random=True)
        if value._read is None or name.endswith("_") or name in frameworks.WRITING_METHODS:
            if name in _OF_THE_OBJECT:
                words = (
                    f"a computed value has no '{name}' in a formula; ask an argument for its own"
                )
                self.refuse(words, AttributeError)
            self.refuse_construct(f"'{name}' of a traced array", AttributeError)
        return self._native_attribute(value, name)

    def _native_attribute(self, value: Value, name: str) -> Any:
        assert value._read is not None
        if not callable(
            getattr(value._form.kind if isinstance(value, Array) else value.__class__, name)
        ):
            return self.watcher.show(self.reads.attribute(value._read, name))
        native = functools.partial(_call_method, name)
        return lambda *args, **kwargs: self.dispatch(name, native, None, (value, *args), kwargs)

    def _fact(self, array: Array, name: str) -> Any:
        """What the signature says of it. NotImplemented for any other attribute."""
        if name in ("real", "imag", "dtype", "itemsize") and not hasattr(array._form.kind, name):
            series.check(f".{name}", [], [array], is_traced=False)
        if name in ("real", "imag"):
            return self.dispatch(
                name, operator.attrgetter(name), library.FUNCTIONS[name], [array], {}
            )
        if array._form.is_tensor:
            return frameworks.load_pytorch().fact(array, name)
        if name == "device" and hasattr(array._form.kind, name):
            return "cpu"
        if name not in ("dtype", "itemsize"):
            return NotImplemented
        dtype = np.dtype(array._type.dtype)
        return dtype if name == "dtype" else dtype.itemsize

    def get_item(self, array: Array, key: Any) -> Any:
        if _is_whole(key):
            return array
        if not _is_mask(key) or array._type.standing != "array":
            lookup = lookups.find(self, "getitem", is_pytorchs=self.form.is_tensor)
            return self.dispatch(lookups.INDEXING, operator.getitem, lookup, (array, key), {})
        series.check("[mask]", [array], [array], is_traced=False)
        # What is left out becomes 1, so that it raises nothing and gives no gradient a NaN.
        selected = self.convert(ops.where(self._fitted(key, array), array, True), array._type.dtype)
        selected._mask = self.copy_of_mask(key)
        return selected

    def copy_of_mask(self, mask: Array) -> Array:
        """With the same step, which a later write to the mask does not change."""
        return self.value(self.step_of(mask), "bool", [mask])  # type: ignore[no-any-return]

    def set_item(self, array: Array, key: Any, value: Any) -> None:
        series.check("[...] =", [array], [array], is_traced=False)
        if not _is_whole(key) and not _is_mask(key):
            self.refuse(
                "an assignment to part of an array, as in y[0] = 1, is not elementwise. Assign "
                "through a mask of its shape, as in y[y < 0] = 0, or use lw.where with lw.index. "
                "Or use @lw.fuse, which takes any array code"
            )
        given = self.operand(value, "the value that is stored")
        if isinstance(given, Array) and given._type.standing == "array" and not _is_whole(key):
            if given._mask is None or given._mask._step != self.step_of(key):
                self.refuse(
                    "it stores an array through a mask, and that array was not selected by the "
                    "same mask. Write y[mask] = x[mask], or use where(mask, x, y)"
                )
            given = self.copy(given)
            given._mask = None
        # A number must fit the dtype, and an array is cast to it whatever is lost.
        is_number = not isinstance(given, Array)
        stored = ops.fill(self.cut(array), given) if is_number and _fits(given, array) else given
        stored = self.convert(stored, array._type.dtype)
        self.assign(
            array, stored if _is_whole(key) else ops.where(self._fitted(key, array), stored, array)
        )

    def _fitted(self, mask: Array, array: Array) -> Array:
        self.need_one_shape(
            mask, array, "a mask must have the shape of the array that it selects from. Use where()"
        )
        return mask

    def need_one_shape(self, first: Array, second: Array, words: str) -> None:
        """Has each call check that, unless the two come from the same arrays."""
        if first._reach != second._reach:
            self.check_shapes(first._reach, second._reach, words)

    def check_shapes(self, first: int, second: int, words: str) -> None:
        groups = [[x for bit, x in self.arrays.items() if bit & reach] for reach in (first, second)]
        same = self.reads.call(
            functools.partial(_have_one_shape, len(groups[0])), groups[0] + groups[1]
        )
        if not self.reads.value_of(same):
            self.refuse(words, ValueError)
        same.expects(Expect.SAME)


_DETACH = operator.methodcaller("detach")
_WEAK: dict[type, Any] = {int: int, float: float, complex: complex}


def _call_method(name: str, owner: object, *args: object, **kwargs: object) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def _casting_to(function: Function, outs: Sequence[Any]) -> Function:
    return lambda *args: library.cast(function(*args), outs[0].dtype, copies=True)


def _is_whole(key: object) -> bool:
    return key is Ellipsis or (
        type(key) is slice and (key.start, key.stop, key.step) == (None,) * 3
    )


def _is_mask(key: object) -> bool:
    return isinstance(key, Array) and key._type == ("bool", "array")


def _fits(number: Any, array: Array) -> bool:
    """Whether `fill` takes it. A float that is stored among integers is truncated instead."""
    return array._type.is_inexact or issubclass(number.__class__, int | np.integer)


def _have_one_shape(count: int, *arrays: Any) -> bool:
    shapes = [tuple(x.shape) for x in arrays]
    if shapes.count(shapes[0]) == len(shapes):
        return True
    first, second = ([[*map(int, x)] for x in each] for each in (shapes[:count], shapes[count:]))
    return np.broadcast_shapes(*first) == np.broadcast_shapes(*second)


def _sample(value: Any) -> Any:
    """An array or a number of the same type."""
    if isinstance(value, Array):
        return np.ones((1,) * (value._type.standing == "array"), value._type.dtype)
    return value._kind(1) if isinstance(value, Number) else value


def _dtype_of(function: Function, args: Any, kwargs: dict[str, Any]) -> str | None:
    """What one of NumPy's functions gives for such arguments. Many first make integers float64."""
    if function in (np.piecewise, np.copyto, np.putmask):
        return None
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return dtype_name(function(*mapped(_sample, args), **mapped(_sample, kwargs)).dtype)
        except (TypeError, ValueError, OverflowError, AttributeError):
            return None
