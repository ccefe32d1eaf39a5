"""The stand-in for a NumPy array. NumPy's functions are those that `fuse` has."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._fuse import functions, indexing, reductions, tables
from lanewise._fuse.handing import OF_THE_FORM
from lanewise._launch.stand_ins.base import (
    FOR_INDEXING,
    Call,
    Function,
    StandIn,
    is_number,
    launch,
    on_zeros,
)
from lanewise._launch.stand_ins.memory import Layout
from lanewise._launch.stand_ins.selections import FOR_OTHER_MASK, Selection, refuse_selections
from lanewise._trace import library, normal, prepared
from lanewise._trace.bare import recorded
from lanewise._trace.reads import leaves, mapped

#: These give a view of their first argument, or a fact about its form.
_VIEWING = (OF_THE_FORM | {"sliding_window_view", "view"}) - {"empty_like"}
_recorded = functools.cache(recorded)


class NumPyArray(StandIn):
    #: It stands for a NumPy scalar, which has no memory that a write or a view could share.
    _is_scalar = False
    __array_priority__ = 0.0

    shape = property(lambda self: self._layout.shape)
    strides = property(lambda self: self._layout.strides)
    itemsize = property(lambda self: self._layout.itemsize)
    dtype = property(lambda self: np.dtype(self._layout.dtype))
    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    nbytes = property(lambda self: self.size * self.itemsize)
    flags = property(lambda self: self._form().flags)
    device = "cpu"

    _dtype_named = staticmethod(np.dtype)  # type: ignore[assignment]

    @staticmethod
    def _has_kernels(real: Any) -> bool:
        is_plain = type(real) in (np.ndarray, np.memmap)
        return is_plain and real.dtype.isnative and real.dtype.name in _core.DTYPES

    @staticmethod
    def _layout_of(real: Any, whole: Any = None) -> Layout:
        offset = 0 if whole is None else real.ctypes.data - whole.ctypes.data
        form = real.dtype.name, real.itemsize, real.shape, real.strides
        return Layout(*form, offset, real.flags.writeable)

    @staticmethod
    def _device_of(real: Any) -> str:
        return "cpu"

    @staticmethod
    def _bytes(count: int, *, are_read: bool) -> Any:
        return np.zeros(max(count, 1), np.uint8)

    @staticmethod
    def _strided(layout: Layout, whole: Any) -> Any:
        made = np.ndarray(
            layout.shape, layout.dtype, whole.ravel("K"), layout.offset, layout.strides
        )
        made.flags.writeable = layout.writable
        return made

    def _viewed(self, form: Any, made: Any, viewing: Any) -> Any:
        if made is form:
            return self
        if not isinstance(made, np.ndarray | np.generic):
            return made
        if not self._has_kernels(made) or (made.size and not np.may_share_memory(made, form)):
            raise _NoViewError
        return super()._viewed(form, made, viewing)

    def _view_by(self, name: str, function: Function, call: Call) -> Any:
        """`function` takes it as its first argument."""
        args, kwargs = call
        _need_constants(self, name, call)
        try:
            return (self.copy() if self._is_scalar else self)._view(
                lambda real: function(real, *args, **kwargs)
            )
        except _NoViewError:
            self._refuse(name)

    def _operate(self, function: Function, *operands: object, out: object = None) -> Any:
        given = self._tape.lift(tuple(map(_as_array, operands)))
        out = None if self._is_scalar else out
        if function is operator.pow and self.dtype == bool and type(given[1]) is int:
            # NumPy's `**` takes shortcuts, whose dtypes differ among its releases.
            given = self.astype((np.ones(1, bool) ** given[1]).dtype), given[1]
        made = super()._operate(function, *given, out=out)
        return made if out is not None else _as_scalars(made)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: object, **kwargs: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        inputs, options = self._tape.lift((tuple(map(_as_array, self._tape.lift(args))), kwargs))
        if method == "reduce":
            reduce = functools.partial(reductions.of_ufunc, ufunc)
            return _written(self._tape, reduce, ufunc.reduce, (inputs, options))
        if method not in ("__call__", "outer") or library.for_ufunc(ufunc.__name__) is None:
            self._refuse("@" if name == "matmul" else name)
        with self._as_the_framework(getattr(ufunc, method), (inputs, dict(options))):
            if method == "outer" and isinstance(inputs[0], StandIn):
                inputs = inputs[0][(..., *[None] * getattr(inputs[1], "ndim", 0))], inputs[1]  # type: ignore[index]
            return self._call_ufunc(ufunc, inputs, options)

    def _call_ufunc(self, ufunc: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
        outs, where = options.pop("out", None), options.pop("where", True)
        casting, order = options.pop("casting", "same_kind"), options.pop("order", "K")
        if options.keys() - {"dtype", "subok"} or casting not in ("same_kind", "unsafe"):
            self._refuse(f"{ufunc.__name__} with these keywords")
        if outs is not None and where is True and casting == "same_kind":
            return self._elementwise(ufunc.__name__, ufunc, (inputs, options), outs)
        made = self._elementwise(ufunc.__name__, ufunc, (inputs, options))
        results = list(made) if isinstance(made, tuple) else [made]
        for i, (result, out) in enumerate(zip(results, outs or [None] * ufunc.nout, strict=True)):
            if out is None:
                results[i] = _as_scalars(result if order == "K" else result.copy(order))
            else:
                np.copyto(out, result.astype(out.dtype, casting=casting), where=where)
                results[i] = out
        return results[0] if len(results) == 1 else tuple(results)

    def __array_function__(self, function: Function, _: object, args: Any, kwargs: Any) -> Any:
        return call(self._tape, function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"{self._memory.name} is a stand-in, and has no '{name}'")
        if name == "imag" and self.dtype.kind != "c":
            return np.broadcast_to(np.zeros_like(self), self.shape)
        if name in ("T", "mT", "real", "imag"):
            made = self._view_by(name, operator.attrgetter(name), ((), {}))
            return _as_scalars(made) if self._is_scalar else made
        if not callable(getattr(np.ndarray, name)):
            self._refuse(f".{name}")
        return functools.partial(self._call_method, name)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            self._refuse(f"an assignment to .{name}", "Take a view, or assign to one with [...]")
        super().__setattr__(name, value)

    def _call_method(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        native, (args, kwargs) = getattr(np.ndarray, name), self._tape.lift((args, kwargs))
        if name in _VIEWING:
            return self._view_by(name, native, (args, kwargs))
        if name == "take":
            return call(self._tape, np.take, (self, *args), kwargs)
        if name not in _METHODS:
            self._refuse(name)
        return _written(self._tape, _METHODS[name], native, ((self, *args), kwargs))

    def __copy__(self, _: object = None) -> Any:
        made = self.copy("K")
        return _as_scalars(made) if self._is_scalar else made

    __deepcopy__ = __copy__

    def __getitem__(self, key: Any) -> Any:
        key = self._tape.lift(key)
        if not _is_basic(key):
            return self._index_by_arrays(self._tape.lift(tuple(map(_as_array, _parts_of(key)))))
        if not isinstance(self._form()[key], np.generic):
            return self._view_by("indexing", operator.getitem, ((key,), {}))
        element = self[(*_parts_of(key), ...)].copy()
        element._memory.name = f"an element of {self._memory.name}"
        return _as_scalars(element)

    def _index_by_arrays(self, parts: tuple[Any, ...]) -> Any:
        arrays = [x for x in parts if isinstance(x, StandIn)]
        if len(parts) == len(arrays) == 1 and (parts[0].dtype, parts[0].shape) == (
            bool,
            self.shape,
        ):
            return Selection(self.copy("K"), parts[0])
        rest = tuple(x for x in parts if not isinstance(x, StandIn))
        if not _is_basic(rest) or any(x.dtype == bool for x in arrays):
            self._refuse("indexing by a mask or a variable number", FOR_INDEXING)
        # NumPy raises its own errors, and lays the result out in a way of its own.
        model = np.asarray(on_zeros(operator.getitem, ((self, parts), {})))
        made = NumPyArray._new(self._tape, self._layout_of(model), "cpu")
        if model.size:
            made._store(self._loaded(parts))
        return _as_scalars(made) if all(x is not ... for x in parts) else made

    def _loaded(self, parts: tuple[Any, ...]) -> Any:
        """Beside an array, NumPy takes an integer for an array too."""
        are_arrays = [not (x is None or x is ... or type(x) is slice) for x in parts]
        pairs = list(zip(parts, are_arrays, strict=True))
        table = self[tuple(slice(None) if is_array else x for x, is_array in pairs)]
        arrays: list[Any] = []
        for x, is_array in pairs:
            count = table.ndim - len(parts) + 1 if x is ... else 1
            arrays += (
                [self._tape.lift(np.array(x)) if is_number(x) else x]
                if is_array
                else [None] * count
            )
        first = [x is not None for x in arrays].index(True)
        is_together = indexing.place_among(are_arrays) == are_arrays.index(True)
        try:
            return indexing.by_arrays(table, arrays, first if is_together else 0, np.broadcast_to)
        except (TypeError, ValueError):
            self._refuse("this indexing by an array")

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value = self._tape.lift((key, value))
        if self._is_scalar:
            raise TypeError(f"'numpy.{self.dtype}' object does not support item assignment")
        if not _is_basic(key):
            self._assign_by_mask(key, value)
            return
        is_element = isinstance(self._form()[key], np.generic)
        target = self[(*_parts_of(key), ...) if is_element else key]
        with self._as_the_framework(operator.setitem, ((self, key, value), {})):
            if is_number(value):
                value = functions.of_number(_as_stored, value, self.dtype)
            elif not isinstance(value, StandIn):
                value = self._tape.lift(np.array(value, self.dtype))
            while not is_element and getattr(value, "ndim", 0) > target.ndim and len(value) == 1:
                value = value[0, ...]
            target._store(value)

    def _assign_by_mask(self, mask: Any, value: Any) -> None:
        if type(value) is Selection:
            if not (isinstance(mask, StandIn) and value.is_by(mask) and mask.shape == self.shape):
                value.refuse_with(FOR_OTHER_MASK)
            call(self._tape, np.copyto, (self, value.whole, "unsafe", mask), {})
            return
        is_one_value = is_number(value) or (isinstance(value, StandIn) and value.ndim == 0)
        if not (isinstance(mask, StandIn) and mask.dtype == bool and is_one_value):
            self._refuse("an assignment by an array or a variable number", FOR_INDEXING)
        # A mask with no dimensions selects along a new axis of size 1.
        given: tuple[Any, Any] = self, mask
        if mask.ndim == 0:
            given = given[0][None], given[1][None]
        _written(self._tape, functions.store_where, operator.setitem, ((*given, value), {}))


class _NoViewError(Exception):
    """NumPy made a copy."""


class _Deferral(functions.Deferral):
    """Records each of the functions' steps, whatever its size."""

    kind = NumPyArray
    may_fail = True

    def __init__(self, tape: Any) -> None:
        self._tape = tape

    def defers(self, elements: int) -> bool:
        return True

    def defer(self, formula: _core.Trace, inputs: tuple[object, ...], out: object) -> Any:
        return launch(_recorded(formula), *self._tape.lift(inputs), out=out)

    def without_memory(self, array: Any) -> Any:
        is_taken = NumPyArray._has_kernels(array)
        return (
            NumPyArray._new(self._tape, NumPyArray._layout_of(array), "cpu") if is_taken else array
        )

    def on_form(self, name: str, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        if name == "reshape":
            return args[0]._view_by(name, function, (args[1:], kwargs))
        return function(*mapped(_form_of, args), **kwargs)

    def reshaped(self, array: Any, sizes: Any) -> Any:
        try:
            return array._view(operator.methodcaller("reshape", sizes))
        except _NoViewError:
            raise ValueError("only a copy can have that shape") from None


def _attempt(tape: Any, written: Function, call: Call) -> Any:
    token = functions.deferral.set(_Deferral(tape))
    try:
        return functions.attempt(written, *call)
    finally:
        functions.deferral.reset(token)


def _written(tape: Any, written: Function, native: Function, call: Call) -> Any:
    if (result := _attempt(tape, written, call)) is NotImplemented:
        _first_of(call)._hand_over(native.__name__, native, call)
    return result


def _first_of(call: Call) -> Any:
    """The array that a refusal names."""
    first = next(x for x in leaves(call) if isinstance(x, StandIn | prepared.Number))
    return first if isinstance(first, StandIn) else first._refuse()


def call(tape: Any, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    """One of NumPy's functions, with a stand-in among its arguments."""
    name, (args, kwargs) = function.__name__, tape.lift((tuple(args), kwargs))
    refuse_selections((args, kwargs))
    traced = None if name in ("copyto", "putmask") else library.for_numpy(function)
    if function in (np.meshgrid, np.outer):
        args = tuple(_attempt(tape, _array, ((x,), {})) if is_number(x) else x for x in args)
    if function in _TAKING_LISTS:
        args = tape.lift(tuple(map(_as_array, args)))
    if (written := _FUNCTIONS.get(function)) is not None:
        if function not in _ELEMENTWISE:
            return _written(tape, written, function, (args, kwargs))
        if (made := _attempt(tape, written, (args, kwargs))) is not NotImplemented:
            return made if name == "where" or "out" in kwargs else _as_scalars(made)
    first = _first_of((args, kwargs))
    if name in ("result_type", "can_cast"):
        return function(*mapped(_form_of, args), **kwargs)
    if name in _VIEWING and args and args[0] is first and function.__module__.startswith("numpy"):
        return first._view_by(name, function, (args[1:], kwargs))
    if traced is None:
        first._refuse(name)
    with first._as_the_framework(function, (args, dict(kwargs))):
        out = kwargs.pop("out", None)
        made = first._elementwise(name, function, (args, kwargs), out)
    return made if out is not None else _as_scalars(made)


def of_normal(name: str, *operands: Any) -> Any:
    """A method of `scipy.stats.norm`."""
    made = normal.apply(name, *operands)
    return _as_scalars(made.copy()) if isinstance(made, NumPyArray) else made[()]


def _need_constants(array: StandIn, name: str, call: Call) -> None:
    for value in leaves(call):
        if type(value) is prepared.Number:
            value._refuse()
        if isinstance(value, StandIn):
            array._refuse(name)


def _form_of(value: Any) -> Any:
    return value._form() if isinstance(value, StandIn) else value


def _parts_of(key: Any) -> tuple[Any, ...]:
    return key if type(key) is tuple else (key,)


def _is_basic(key: Any) -> bool:
    """Whether it selects a view or one element, if it is right at all."""
    others = (StandIn, prepared.Number, list, tuple, range, bool, np.bool_)
    return not any(issubclass(type(x), others) for x in (*_parts_of(key), *leaves(key)))


def _as_array(value: Any) -> Any:
    if type(value) not in (list, tuple, range):
        return value
    return _array(value) if any(isinstance(x, StandIn) for x in value) else np.asarray(value)


def _as_scalars(made: Any) -> Any:
    """NumPy gives a scalar for a result with no dimensions."""
    for result in made if isinstance(made, tuple) else (made,):
        if isinstance(result, NumPyArray) and result.ndim == 0:
            result._is_scalar = True
    return made


def _as_stored(number: Any, dtype: Any) -> Any:
    element = np.empty(1, dtype)
    element[0] = number
    return element[0]


def _array(object: Any, dtype: Any = None, *, copy: bool | None = True) -> Any:
    if type(object) in (list, tuple):
        return np.concatenate([x[None] for x in object], dtype=dtype).copy()
    if is_number(object):
        return functions.full((), object, dtype)
    return functions.array(object, dtype, copy=True if object._is_scalar else copy)


def _astype(x: Any, dtype: Any, order: Any = "K", casting: Any = "unsafe", **options: Any) -> Any:
    np.empty(0, x.dtype).astype(dtype, casting="no" if x.dtype == dtype else casting)
    made = functions.astype(x, dtype, order, **options)
    return _as_scalars(made) if x._is_scalar else made


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """NumPy skips a copy of an array onto itself, even if the array is read-only."""
    if isinstance(dst, StandIn) and not dst._layout.writable and _are_one_view(dst, src):
        return
    functions.copyto(dst, src, casting, where)


def _are_one_view(first: StandIn, second: object) -> bool:
    def identity(array: StandIn) -> object:
        real, layout = array._as_real(), array._layout._replace(writable=True)
        if real is array:
            return array._memory, layout
        return real.ctypes.data, layout._replace(offset=0)

    return isinstance(second, StandIn) and identity(first) == identity(second)


def _clip(x: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return np.clip(x, min, max, **({} if out is None else {"out": out}))


def _broadcast_arrays(*arrays: Any) -> Any:
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return tuple(x if x.shape == shape else np.broadcast_to(x, shape) for x in arrays)


def _digitize(x: Any, bins: Any, right: Any = False) -> Any:
    """NumPy checks that the bins are in order, which can be done only once, on constants."""
    if isinstance(bins, StandIn):
        if getattr(bins._memory, "is_written", True):
            bins._refuse("digitize", "Make the bins in the function, or use np.searchsorted")
        bins = bins._as_real().copy()
    return tables.FUNCTIONS[np.digitize](x, bins, right)


def _nan_to_num(x: Any, copy: bool = True, *args: Any, **kwargs: Any) -> Any:
    # NumPy works on a copy, whose strides can differ from a ufunc's if `x` is broadcast.
    target = x.copy("K") if copy else x
    target._elementwise("nan_to_num", np.nan_to_num, ((target, True, *args), kwargs), target)
    return target if target.ndim else target[()]


#: The tracer takes the dtypes and settings of these that `functions` lacks.
_ELEMENTWISE = (
    *(np.around, np.clip, np.fix, np.i0, np.isneginf, np.isposinf),
    *(np.round, np.select, np.sinc, np.where),
)
_TAKING_LISTS = (np.clip, np.meshgrid, np.outer, np.take, np.where)
_FUNCTIONS: dict[Function, Function] = {
    **tables.FUNCTIONS,
    np.array: _array,
    np.asanyarray: lambda a, dtype=None: _array(a, dtype, copy=None),
    np.asarray: lambda a, dtype=None: _array(a, dtype, copy=None),
    np.ascontiguousarray: lambda a: np.atleast_1d(a if a.flags.c_contiguous else a.copy()),
    np.broadcast_arrays: _broadcast_arrays,
    np.copyto: _copyto,
    np.digitize: _digitize,
    np.full: functions.full,
    np.nan_to_num: _nan_to_num,
}
_METHODS: dict[str, Function] = {
    **tables.METHODS,
    "astype": _astype,
    "clip": _clip,
    "round": np.round,
}


def is_written(function: object) -> bool:
    """Whether `call` has it, though NumPy may ask no argument about it."""
    return any(function is x for x in _FUNCTIONS)
