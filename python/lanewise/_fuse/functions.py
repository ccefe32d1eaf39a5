"""NumPy's functions, written over ufuncs, views and assignments, so that they are deferred too.

Each is right for real arrays as well. One that raises, or meets a case that it lacks, has written
to no array but its own, and NumPy's function is called in its place. So every error is NumPy's.
They serve the stand-ins of both `fuse` and `prepare`, through a `Deferral`.
"""

from __future__ import annotations

import contextvars
import functools
import itertools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from lanewise import _core
from lanewise._core import LazyArray, Session, Use
from lanewise._fuse import formulas
from lanewise._fuse.handing import Function, on_form, to_numpy
from lanewise._trace import prepared

#: Zeros past this size come from the system, which spends no memory on those that are never used.
_MOST_FILLED_BYTES = 256 << 20
_REALS = (int, float, np.float32, np.float64)
_NUMBERS = (bool, int, float, complex, np.number, np.bool_, prepared.Number)


class Deferral:
    """All that the functions need beyond a stand-in's operators. This one is for lazy arrays."""

    #: The class of the stand-ins.
    kind: type = LazyArray
    #: Whether a kernel may raise an error, as for an index. A lazy array's would come too late.
    may_fail = False
    defers: Function = staticmethod(Session.defers)
    defer: Function = staticmethod(_core.defer)
    without_memory: Function = staticmethod(_core.without_memory)
    on_form: Function = staticmethod(on_form)

    def reshaped(self, array: Any, sizes: Any) -> Any:
        """A view, or else a ValueError. NumPy 2.0 lacks `copy`, and so raises a TypeError."""
        options = {"copy": False}
        return _core.hand_over("reshape", Use.FORM, np.ndarray.reshape, (array, sizes), options)


_FOR_LAZY_ARRAYS = Deferral()
deferral = contextvars.ContextVar("deferral", default=_FOR_LAZY_ARRAYS)


class _Lacking(Exception):  # noqa: N818
    """This case is left to NumPy."""


def _need(condition: object) -> None:
    if not condition:
        raise _Lacking


def call(
    written: Function, name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Calls `written`, which is one of this module's, or else NumPy's `function`."""
    result = attempt(written, args, kwargs)
    return to_numpy(name, function, args, kwargs) if result is NotImplemented else result


def attempt(written: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return written(*args, **kwargs)
    except (_Lacking, TypeError, ValueError, IndexError, OverflowError, AttributeError):
        return NotImplemented


def is_array(x: object) -> bool:
    return type(x) is deferral.get().kind or (type(x) is np.ndarray and x.dtype.kind in "biufc")


def is_number(x: object) -> bool:
    return issubclass(type(x), _NUMBERS)


def of_number(function: Function, number: object, *rest: object) -> Any:
    """For the stand-in of a prepared program's number, each launch calls the function again."""
    if type(number) is prepared.Number:
        return prepared.derive(function, number, *rest)
    return function(number, *rest)


def _as_scalar(number: object) -> Any:
    return np.array(number)[()]


def _need_large(x: Any) -> None:
    _need(is_array(x) and deferral.get().defers(x.size))


def apply(name: str, *inputs: object, out: object = None) -> Any:
    return _deferred(formulas.of_op(name, len(inputs)), inputs, out)


def _deferred(formula: _core.Trace, inputs: tuple[object, ...], out: object) -> Any:
    result = deferral.get().defer(formula, inputs, out)
    _need(result is not None)
    return result


def _along(axis: int, index: int | slice | None) -> tuple[Any, ...]:
    return (*[slice(None)] * axis, index)


# New arrays. NumPy's `empty` checks the arguments and chooses the strides, and touches no memory.


def empty(*args: Any, **kwargs: Any) -> Any:
    return deferral.get().without_memory(np.empty(*args, **kwargs))


def empty_like(*args: Any, **kwargs: Any) -> Any:
    return deferral.get().without_memory(
        deferral.get().on_form("empty_like", np.empty_like, args, kwargs)
    )


def _filled(made: Any, value: object) -> Any:
    _need(type(made) is deferral.get().kind)
    copyto(made, value, "unsafe")
    return made


def zeros(*args: Any, **kwargs: Any) -> Any:
    made = empty(*args, **kwargs)
    _need(made.nbytes <= _MOST_FILLED_BYTES)
    return _filled(made, 0)


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    _need(is_number(fill_value))
    dtype = of_number(_as_scalar, fill_value).__class__ if dtype is None else dtype
    return _filled(empty(shape, dtype, order), fill_value)


def full_like(a: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    return _filled(empty_like(a, *args, **kwargs), fill_value)


# Copies and stores.


def astype(x: Any, dtype: Any, order: Any = "K", *, copy: bool = True) -> Any:
    _need_large(x)
    _need(order in ("K", "C", "F") and type(copy) is bool)
    if not copy and np.dtype(dtype) == x.dtype:
        _need(order == "K")
        return x
    return _filled(empty_like(x, dtype, order), x)


def copy(a: Any, order: Any = "K") -> Any:
    _need(type(a) is deferral.get().kind)
    if order == "K" or (order == "C" and is_row_major(a)):  # The kernel's own order.
        return _deferred(formulas.of_cast(a.dtype), (a,), None)
    return astype(a, a.dtype, order)


def array(object: Any, dtype: Any = None, *, copy: bool | None = True) -> Any:
    _need(type(object) is deferral.get().kind)
    if copy is None and (dtype is None or np.dtype(dtype) == object.dtype):
        return object
    _need(copy is not False)
    return astype(object, object.dtype if dtype is None else dtype)


def _as_element(value: object, dtype: np.dtype[Any], casting: Any) -> Any:
    element = np.empty((), dtype)
    np.copyto(element, value, casting)  # type: ignore[arg-type]
    return element[()]


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    _need_large(dst)
    if is_number(src):
        src = of_number(_as_element, src, dst.dtype, casting)
    else:
        _need(is_array(src) and np.can_cast(src.dtype, dst.dtype, casting))
    if where is True:
        dst[...] = src
    else:
        _need(is_array(where) and where.dtype == bool)
        src = src if is_number(src) or src.dtype == dst.dtype else astype(src, dst.dtype)
        apply("where", where, src, dst, out=dst)


def fill(x: Any, value: object, /) -> None:
    _need(is_number(value))
    x[...] = value


def _as_masked_element(number: object, dtype: np.dtype[Any]) -> Any:
    element = np.empty(1, dtype)
    element[np.ones(1, bool)] = number
    return element[0]


def store_where(x: Any, mask: Any, value: Any) -> None:
    """`x[mask] = value`, for one value."""
    _need_large(x)
    _need(is_array(mask) and mask.dtype == bool and mask.ndim)
    _need(mask.shape == x.shape[: mask.ndim])
    if is_number(value):
        value = of_number(_as_masked_element, value, x.dtype)
    else:
        _need(is_array(value) and value.ndim == 0)
    copyto(x, value, "unsafe", mask[(..., *[None] * (x.ndim - mask.ndim))])


def putmask(a: Any, /, mask: Any, values: Any) -> None:
    _need(is_array(mask) and mask.shape == a.shape and a.dtype.kind == "f")
    _need(values.__class__ in (int, float))
    store_where(a, mask, values)


# Views, where the strides allow.


def is_row_major(x: Any) -> bool:
    step = x.itemsize
    for size, stride in zip(reversed(x.shape), reversed(x.strides), strict=True):
        if size != 1 and stride != step:
            return False
        step *= size
    return True


def reshape(a: Any, /, *shape: Any) -> Any:
    _need(type(a) is deferral.get().kind)
    if is_row_major(a):
        return deferral.get().on_form("reshape", np.ndarray.reshape, (a, *shape), {})
    _need_large(a)
    sizes = shape[0] if len(shape) == 1 and type(shape[0]) in (tuple, list) else shape
    _need(all(type(size) is int for size in sizes))
    try:
        return deferral.get().reshaped(a, sizes)
    except ValueError:
        pass
    return reshape(copy(a, "C"), sizes)


def ravel(a: Any) -> Any:
    return reshape(a if is_row_major(a) else copy(a, "C"), -1)


# Elementwise functions that are no ufuncs.


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    _need(is_array(a) and a.dtype != bool and not (a_min is None and a_max is None))
    if a_min is None or a_max is None:
        name, bound = ("minimum", a_max) if a_min is None else ("maximum", a_min)
        return apply(name, a, bound, out=out)
    return apply("clip", a, a_min, a_max, out=out)


def of_floats(name: str, x: Any) -> Any:
    _need(is_array(x) and x.dtype.char in "fd")
    return apply(name, x)


def where_numpy_agrees(ufunc: np.ufunc, *inputs: Any) -> Any:
    """For a ufunc whose op may take other dtypes. NumPy is asked about arrays with no elements."""
    _need(all(is_array(x) or is_number(x) for x in inputs))
    sample = ufunc(*(np.empty(0, x.dtype) if is_array(x) else x for x in inputs))
    result = apply(ufunc.__name__, *inputs)
    _need(result.dtype == sample.dtype)
    return result


def special(ufunc: np.ufunc, *inputs: Any) -> Any:
    """One of SciPy's, on floats."""
    _need(all(x.dtype.char in "fd" if is_array(x) else x.__class__ in _REALS for x in inputs))
    return where_numpy_agrees(ufunc, *inputs)


def round_(a: Any, decimals: int = 0) -> Any:
    _need(type(decimals) is int and decimals == 0)
    return of_floats("rint", a)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    _need(condlist and all(is_array(x) and x.dtype == bool for x in condlist))
    _need(all(is_array(x) and x.dtype == choicelist[0].dtype for x in choicelist))
    _need(type(default) in (int, float) and choicelist[0].dtype.kind == "f")
    chosen = default
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        chosen = apply("where", condition, choice, chosen)
    return copy(chosen, "C")


def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    _need_large(a)
    _need(type(n) is int and n > 0)
    axis = normalize_axis_index(axis, a.ndim)
    difference = np.not_equal if a.dtype == bool else np.subtract
    for _ in range(n):
        a = difference(a[_along(axis, slice(1, None))], a[_along(axis, slice(-1))])
    return a


def outer(a: Any, b: Any) -> Any:
    _need(is_array(a) and is_array(b))
    return apply("multiply", a.ravel()[:, None], b.ravel()[None, :])


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    _need(copy and not sparse and indexing in ("xy", "ij") and all(map(is_array, xi)))
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    shape = [xi[axis].size for axis in axes]
    lines = (
        x.ravel()[(..., *[None] * (len(xi) - 1 - axis))] for x, axis in zip(xi, axes, strict=True)
    )
    return tuple(_filled(empty(shape, line.dtype), line) for line in lines)


# Arrays that are put together from pieces.


def concatenate(arrays: Any, /, axis: int = 0, *, dtype: Any = None) -> Any:
    _need(type(arrays) in (list, tuple) and all(map(is_array, arrays)))
    _need(deferral.get().defers(max(x.size for x in arrays)))
    axis = normalize_axis_index(axis, arrays[0].ndim)
    (others,) = {(*x.shape[:axis], None, *x.shape[axis + 1 :]) for x in arrays}
    ends = list(itertools.accumulate((x.shape[axis] for x in arrays), initial=0))
    # NumPy's dtype and order of dimensions, from arrays of few elements that are laid out alike.
    sample = np.concatenate([_sample_of(x) for x in arrays], axis, dtype=dtype)
    made = empty_like(sample, shape=[ends[-1] if size is None else size for size in others])
    _need(type(made) is deferral.get().kind)
    for x, (start, stop) in zip(arrays, itertools.pairwise(ends), strict=True):
        made[_along(axis, slice(start, stop))] = x
    return made


def _sample_of(x: Any) -> Any:
    order = sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))
    sample = np.zeros([min(x.shape[axis], 2) for axis in order], x.dtype)
    return sample.transpose(np.argsort(order))


def _arrays(given: Any) -> Any:
    _need(type(given) in (list, tuple) and given and all(is_array(x) and x.ndim for x in given))
    return given


def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    (shape,) = {x.shape for x in _arrays(arrays)}
    axis = normalize_axis_index(axis, len(shape) + 1)
    return concatenate([x[_along(axis, None)] for x in arrays], axis, dtype=dtype)


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    _need_large(a)
    if axis is None:
        return reshape(roll(ravel(a), shift, 0), a.shape)
    shifts = [0] * a.ndim
    for step, along in np.broadcast(shift, axis):
        shifts[normalize_axis_index(along, a.ndim)] += operator.index(step)
    _need(np.ndim(shift) <= 1 and np.ndim(axis) <= 1)
    # For each dimension, the slices to copy from and to.
    moves = [
        [(slice(-k), slice(k, None)), (slice(-k, None), slice(k))] if k else [(slice(None),) * 2]
        for k in (step % max(size, 1) for step, size in zip(shifts, a.shape, strict=True))
    ]
    made = empty_like(a)
    for pieces in itertools.product(*moves):
        source, target = zip(*pieces, strict=True)
        made[target] = a[source]
    return made


def _repeated(a: Any, counts: Any, *, is_tiled: bool) -> Any:
    """Each dimension is split in two, and `a` is broadcast along the outer or the inner part."""
    _need(type(a) is deferral.get().kind and all(type(x) is int and x >= 0 for x in counts))
    made = empty([size * count for size, count in zip(a.shape, counts, strict=True)], a.dtype)
    _need(type(made) is deferral.get().kind)
    step = -1 if is_tiled else 1
    sizes = [size for pair in zip(a.shape, counts, strict=True) for size in pair[::step]]
    reshape(made, sizes)[...] = a[(slice(None), None)[::step] * a.ndim + (...,)]
    return made


def tile(A: Any, reps: Any) -> Any:  # noqa: N803
    counts = tuple(reps) if type(reps) in (list, tuple) else (reps,)
    whole = A[(*[None] * (len(counts) - A.ndim), ...)]
    if all(type(x) is int and x == 1 for x in counts):
        return copy(whole)
    return _repeated(whole, (1,) * (whole.ndim - len(counts)) + counts, is_tiled=True)


def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    _need(type(a) is deferral.get().kind and type(repeats) is int)
    a, axis = (ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    return _repeated(a, [repeats if i == axis else 1 for i in range(a.ndim)], is_tiled=False)


def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    _need_large(array)
    value = options.pop("constant_values", 0) if mode == "constant" else 0
    _need(mode in ("constant", "edge", "wrap", "reflect", "symmetric") and not options)
    widths = np.asarray(pad_width)
    _need(is_number(value) and widths.dtype.kind == "i" and widths.min() >= 0)
    pairs = np.broadcast_to(widths, (array.ndim, 2)).tolist()
    inner = [slice(low, low + size) for size, (low, _) in zip(array.shape, pairs, strict=True)]
    shape = [part.stop + high for part, (_, high) in zip(inner, pairs, strict=True)]
    is_column_major = is_row_major(array.T) and not is_row_major(array)
    made = empty(shape, array.dtype, "F" if is_column_major else "C")
    made[tuple(inner)] = array
    for axis, (low, high) in enumerate(pairs):
        # Whole in the dimensions that are padded already, so that the corners get filled.
        region = np.moveaxis(made[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])], axis, 0)
        middle = region[inner[axis]]
        _need(mode in ("constant", "edge") or max(low, high) < len(middle))
        if mode == "constant":
            before = after = of_number(_as_scalar, value)
        elif mode == "edge":
            before, after = middle[:1], middle[-1:]
        elif mode == "wrap":
            before, after = middle[len(middle) - low :], middle[:high]
        else:
            skip = int(mode == "reflect")
            before, after = middle[skip : skip + low][::-1], middle[::-1][skip : skip + high]
        region[:low], region[inner[axis].stop :] = before, after
    return made


FUNCTIONS: dict[Function, Function] = {
    np.around: round_,
    np.astype: lambda x, dtype, /, *, copy=True: astype(x, dtype, copy=copy),
    np.clip: clip,
    np.column_stack: lambda tup: concatenate(
        [x[:, None] if x.ndim == 1 else x for x in _arrays(tup)], 1
    ),
    np.concatenate: concatenate,
    np.copy: copy,
    np.copyto: copyto,
    np.diff: diff,
    np.empty_like: empty_like,
    np.full_like: full_like,
    np.hstack: lambda tup: concatenate(tup, int(_arrays(tup)[0].ndim > 1)),
    np.meshgrid: meshgrid,
    np.ones_like: lambda a, *args, **kwargs: full_like(a, 1, *args, **kwargs),
    np.outer: outer,
    np.pad: pad,
    np.putmask: putmask,
    np.ravel: ravel,
    np.repeat: repeat,
    np.reshape: lambda a, /, shape: reshape(a, shape),
    np.roll: roll,
    np.round: round_,
    np.select: select,
    np.stack: stack,
    np.tile: tile,
    np.vstack: lambda tup: concatenate([x[None] if x.ndim == 1 else x for x in _arrays(tup)]),
    np.where: lambda condition, x, y, /: apply("where", condition, x, y),
    np.zeros_like: lambda a, *args, **kwargs: full_like(a, 0, *args, **kwargs),
    **{
        getattr(np, name): functools.partial(of_floats, name)
        for name in ("fix", "i0", "isneginf", "isposinf", "nan_to_num", "sinc")
    },
    # NumPy asks no argument about these, so they serve only where its module is replaced.
    np.array: array,
    np.asanyarray: lambda a, dtype=None: array(a, dtype, copy=None),
    np.asarray: lambda a, dtype=None: array(a, dtype, copy=None),
    np.empty: empty,
    np.full: full,
    np.ones: lambda *args, **kwargs: _filled(empty(*args, **kwargs), 1),
    np.zeros: zeros,
}
METHODS: dict[str, Function] = {
    "__copy__": copy,
    "astype": astype,
    "clip": lambda self, min=None, max=None, out=None: clip(self, min, max, out),
    "conj": lambda self: self if self.dtype.kind != "c" else np.conjugate(self),
    "conjugate": lambda self: self if self.dtype.kind != "c" else np.conjugate(self),
    "copy": lambda self, order="C": copy(self, order),
    "fill": fill,
    "flatten": lambda self: reshape(copy(self, "C"), -1),
    "ravel": ravel,
    "repeat": repeat,
    "reshape": reshape,
    "round": round_,
}
