"""Reads of a table at computed indices: `table[i]`, and the functions that are built on it.

Each takes the trace, and then the framework's own arguments. What a kernel would do otherwise than
the framework is handed over to it.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise._trace import frameworks, lists, ops
from lanewise._trace.reads import Read, leaves
from lanewise._trace.refusals import HandOver, NotElementwiseError
from lanewise._trace.values import Array, Value

INDEXING = "indexing, as in x[0] or with fewer indices than a table has dimensions,"
_MOST_DIMENSIONS = 5
_COUNTS = {"uint8": 1 << 8, "uint16": 1 << 16}


class _Table:
    """An array that the kernel is given whole."""

    def __init__(self, tracing: Any, given: object, name: str, rank: int | None = None) -> None:
        array = tracing.operand(given, f"the table of {name}")
        read = tracing.read_behind(array) if isinstance(array, Array) else None
        if read is None and isinstance(array, Array) and array._read is not None:
            # The steps that computed it have made their arrays broadcast with the arguments.
            raise HandOver("it reads a table that it has computed")
        if read is None or not isinstance(array, Array):
            raise NotElementwiseError("a lookup in a table that is computed from an argument")
        self._tracing, self._array, self.read = tracing, array, read
        self.dtype = array._type.dtype
        self.rank = int(tracing.reads.pin(tracing.reads.attribute(read, "ndim")))
        if not 0 < self.rank <= _MOST_DIMENSIONS or rank not in (None, self.rank):
            raise NotElementwiseError(name)
        if tracing.scope.outer is not None:
            raise HandOver("a custom backward reads a table")
        tracing.has_lookups = True

    def ask(self, function: Callable[..., Any], *args: object) -> Any:
        """The answer, which the trace then holds only for."""
        return self._tracing.reads.pin(self._tracing.reads.call(function, args))

    def detach(self) -> None:
        """For a table that is only searched, so that a backward has nothing to add to it."""
        self._array = self._tracing.cut(self._array)

    def size(self, dim: int = 0) -> Any:
        """A number that the kernel is given, so that one kernel serves every size."""
        reads = self._tracing.reads
        shape = reads.attribute(self.read, "shape")
        return self._tracing.watcher.show(reads.call(operator.getitem, [shape, dim], is_pure=True))

    def at(self, *indices: Any, bounds: str = "last") -> Any:
        tracing = self._tracing
        given = [tracing.operand(x, "an index") for x in indices]
        if any(isinstance(x, Array) and x._mask is not None for x in given):
            raise HandOver("it reads a table at indices that a mask selects")
        steps = [tracing.step_of(x) for x in given]
        step = tracing.scope.builder.lookup(tracing.step_of(self._array), steps, bounds)
        made = tracing.value(step, self.dtype, given, "0-d")
        if tracing.follows_gradients:
            made._sources |= self._array._sources
            made._is_tracked |= self._array._is_tracked
        return made

    def checked_at(self, *indices: Any, bounds: str = "from_end") -> Any:
        """A kernel whose narrow indices cannot miss the table need not be awaited."""
        dtypes = [x._type.dtype if isinstance(x, Array) else None for x in indices]
        is_narrow = dtypes in (["uint8"], ["uint16"])
        is_safe = is_narrow and self.ask(has_every_index, self.read, dtypes[0])
        return self.at(*indices, bounds="last" if is_safe else bounds)


def has_every_index(table: Any, dtype: str) -> bool:
    """Whether no number of this dtype is out of its bounds."""
    return int(table.shape[0]) >= _COUNTS.get(dtype, math.inf)


def _steps_to_search(table: Any) -> int:
    return int(table.shape[0]).bit_length()


def _index(tracing: Any, given: object, torch_dtypes: Sequence[str] = ("int64",)) -> Any:
    index = tracing.operand(given, "an index")
    if isinstance(index, Array):
        dtype = index._type.dtype
        if dtype not in torch_dtypes if tracing.form.is_tensor else "int" not in dtype:
            raise HandOver(f"an index has dtype {dtype}")
    elif index.__class__ is bool or not issubclass(index.__class__, int | np.integer):
        raise HandOver("an index is not an integer")
    return index


def _get_item(tracing: Any, table: Any, key: Any) -> Any:
    keys = key if type(key) is tuple else (key,)
    arrays = [x for x in keys if isinstance(x, Array)]
    if (
        not arrays
        or any(x._type.dtype == "bool" for x in arrays)
        or not all(isinstance(x, Array) or frameworks.number_class(x) for x in keys)
    ):
        raise NotElementwiseError(INDEXING)
    indices = [_index(tracing, x, ("int32", "int64")) for x in keys]
    return _Table(tracing, table, INDEXING, len(keys)).checked_at(*indices)


def _take_flat(tracing: Any, table: _Table, index: Any, bounds: str) -> Any:
    indices = [index if table.rank == 1 else tracing.convert(index, "int64")]
    for dim in range(table.rank - 1, 0, -1):
        # A size of 0 is refused later, by the framework's error.
        indices[:1] = ops.divmod(indices[0], ops.maximum(table.size(dim), 1))
    return table.checked_at(*indices, bounds=bounds)


def _numpy_take(tracing: Any, a: Any, indices: Any, axis: Any = None, mode: Any = "raise") -> Any:
    table = _Table(tracing, a, "take along an axis", None if axis is None else 1)
    if axis not in (None, 0, -1) or mode not in ("raise", "wrap", "clip"):
        raise HandOver("NumPy has its own rules for this take")
    index = _index(tracing, indices)
    if mode == "raise":
        return _take_flat(tracing, table, index, "from_end")
    size = functools.reduce(operator.mul, map(table.size, range(table.rank)))
    index = tracing.convert(index, "int64")
    inside = index % ops.maximum(size, 1) if mode == "wrap" else ops.clamp(index, 0, size - 1)
    return _take_flat(tracing, table, inside, "last")


def _torch_take(tracing: Any, input: Any, index: Any) -> Any:
    return _take_flat(tracing, _Table(tracing, input, "take"), _array(tracing, index), "from_end")


def _array(tracing: Any, given: object, dtypes: Sequence[str] = ("int64",)) -> Array:
    index = _index(tracing, given, dtypes)
    if not isinstance(index, Array):
        raise HandOver("an index is not a tensor")
    return index


def _long_dimensions(*arrays: Any) -> str:
    """For each dimension of their broadcast: "n" if its size is not 1, and otherwise "1"."""
    shape = np.broadcast_shapes(*(tuple(map(int, x.shape)) for x in arrays))
    return "".join("1" if size == 1 else "n" for size in shape)


def _dimensions_of(tracing: Any, table: _Table, index: Array) -> str:
    reads = [read for bit, read in tracing.arrays.items() if bit & index._reach]
    return str(table.ask(_long_dimensions, *reads))


def _index_select(tracing: Any, input: Any, dim: Any, index: Any) -> Any:
    table = _Table(tracing, input, "index_select in more than one dimension", 1)
    index = _array(tracing, index, ("int32", "int64"))
    if dim not in (0, -1) or len(_dimensions_of(tracing, table, index)) != 1:
        raise HandOver("PyTorch has its own rules for this index_select")
    return table.checked_at(index, bounds="strict")


def _gather(tracing: Any, input: Any, dim: Any, index: Any, *, sparse_grad: bool = False) -> Any:
    table, index = _Table(tracing, input, "gather"), _array(tracing, index)
    dimensions = _dimensions_of(tracing, table, index)
    if len(dimensions) != table.rank or dim not in range(-table.rank, table.rank):
        raise HandOver("PyTorch has its own rules for this gather")
    # The result may be broadcast further, but only along the dimensions of size 1.
    indices = [tracing.index(i - table.rank) if x == "n" else 0 for i, x in enumerate(dimensions)]
    indices[operator.index(dim)] = index
    made = table.checked_at(*indices, bounds="gather")
    made._reach = index._reach
    return made


def _count_before(tracing: Any, table: _Table, like: Any, is_before: Callable[[Any], Any]) -> Any:
    """How many leading positions `is_before` holds for, by a binary search with no branch."""
    if not (steps := table.ask(_steps_to_search, table.read)):
        raise HandOver("it searches an empty table")
    size, count = table.size(), ops.fill(tracing.convert(like, "int64"), 0)
    for bit in reversed(range(steps)):
        further = count + (1 << bit)
        count = ops.where((further <= size) & is_before(further - 1), further, count)
    return count


def _sorts_before(a: Any, b: Any) -> Any:
    """NumPy sorts NaN last."""
    return ops.lt(a, b) | (ops.isnan(b) & ~ops.isnan(a))


def _sought(tracing: Any, table: _Table, given: object) -> Array:
    values = tracing.operand(given, "the values that are sought")
    if not isinstance(values, Array) or "complex" in values._type.dtype + table.dtype:
        raise HandOver("it searches a table for complex numbers, or for one number")
    return values


def _numpy_search(tracing: Any, table: _Table, x: Any, side: str, entry: Callable[..., Any]) -> Any:
    if side == "left":
        return _count_before(tracing, table, x, lambda i: _sorts_before(entry(i), x))
    return _count_before(tracing, table, x, lambda i: ~_sorts_before(x, entry(i)))


def _numpy_searchsorted(
    tracing: Any, a: Any, v: Any, side: Any = "left", sorter: Any = None
) -> Any:
    table = _Table(tracing, a, "searchsorted", 1)
    if sorter is not None or side not in ("left", "right"):
        raise HandOver("NumPy has its own rules for this searchsorted")
    return _numpy_search(tracing, table, _sought(tracing, table, v), side, table.at)


def _is_monotonic(bins: Any) -> bool:
    if bins.strides == (0,):  # `lw.fuse` shows such an array in place of one that is not computed.
        return False
    return bool(bins.size and ((bins[:-1] <= bins[1:]).all() or (bins[:-1] >= bins[1:]).all()))


def _digitize(tracing: Any, x: Any, bins: Any, right: Any = False) -> Any:
    table = _Table(tracing, bins, "digitize", 1)
    if not table.ask(_is_monotonic, table.read):
        raise HandOver("the bins of digitize are empty, or not monotonic")
    last = table.size() - 1
    falls = table.at(last) < table.at(0)
    count = _numpy_search(
        tracing,
        table,
        _sought(tracing, table, x),
        "left" if right else "right",
        lambda i: table.at(ops.where(falls, last - i, i)),
    )
    return ops.where(falls, table.size() - count, count)


def _are_points(xp: Any, fp: Any) -> bool:
    return bool(xp.shape[0] == fp.shape[0] > 0)


def _is_real_number(value: object) -> bool:
    kind = frameworks.number_class(value)
    return kind is not None and not issubclass(kind, complex | np.complexfloating)


def _interp(
    tracing: Any, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    """With NumPy's own arithmetic, and its ways around an infinite value."""
    places, values = _Table(tracing, xp, "interp", 1), _Table(tracing, fp, "interp", 1)
    is_plain = period is None and "complex" not in values.dtype
    if not is_plain or not places.ask(_are_points, places.read, values.read):
        raise HandOver("NumPy has its own rules for this interp")
    if not all(end is None or _is_real_number(end) for end in (left, right)):
        raise HandOver("an end of interp is not a real number")
    wide = functools.partial(tracing.convert, dtype="float64")
    x, last = wide(_sought(tracing, places, x)), places.size() - 1
    after = _count_before(tracing, places, x, lambda i: wide(places.at(i)) <= x)
    x0, x1, y0, y1 = (wide(table.at(i)) for table in (places, values) for i in (after - 1, after))
    slope = (y1 - y0) / ops.where(after > last, 1, x1 - x0)
    y = slope * (x - x0) + y0
    y = ops.where(ops.isnan(y), slope * (x - x1) + y1, y)
    y = ops.where(ops.isnan(y) & (y0 == y1), y0, y)
    y = ops.where(x == x0, y0, y)
    y = ops.where(x < wide(places.at(0)), wide(values.at(0) if left is None else left), y)
    y = ops.where(x > wide(places.at(last)), wide(values.at(last) if right is None else right), y)
    return ops.where(ops.isnan(x), ops.where(last > 0, x, y0), y)


def _torch_searchsorted(
    tracing: Any,
    sorted_sequence: Any,
    input: Any,
    *,
    out_int32: Any = False,
    right: Any = False,
    side: Any = None,
    sorter: Any = None,
) -> Any:
    table = _Table(tracing, sorted_sequence, "a search in more than one dimension", 1)
    x = _sought(tracing, table, input)
    is_plain = sorter is None and side in (None, "right", *["left"] * (not right))
    if not is_plain or "bool" in (x._type.dtype, table.dtype) or x._type.standing != "array":
        raise HandOver("PyTorch has its own rules for this search")
    table.detach()
    compare = ops.gt if right or side == "right" else ops.ge
    count = _count_before(tracing, table, x, lambda i: ~compare(table.at(i), x))
    return tracing.convert(count, "int32") if out_int32 else count


def _bucketize(
    tracing: Any, input: Any, boundaries: Any, *, out_int32: Any = False, right: Any = False
) -> Any:
    return _torch_searchsorted(tracing, boundaries, input, out_int32=out_int32, right=right)


#: By name, as functions and as methods.
_NUMPY: dict[str, Callable[..., Any]] = {
    "getitem": _get_item,
    "take": _numpy_take,
    "searchsorted": _numpy_searchsorted,
    "digitize": _digitize,
    "interp": _interp,
}
_TORCH: dict[str, Callable[..., Any]] = {
    "getitem": _get_item,
    "take": _torch_take,
    "gather": _gather,
    "index_select": _index_select,
    "searchsorted": _torch_searchsorted,
    "bucketize": _bucketize,
}


def find(tracing: Any, name: str, *, is_pytorchs: bool) -> Callable[..., Any] | None:
    """What records the framework's function of this name. None if that is no lookup."""
    function = (_TORCH if is_pytorchs else _NUMPY).get(name)
    if function is None or is_pytorchs != tracing.form.is_tensor:
        return None

    def traced(*args: Any, **kwargs: Any) -> Any:
        if all(x._read is not None for x in leaves((args, kwargs)) if isinstance(x, Value)):
            # It needs no argument, so the framework does it before each call.
            raise NotElementwiseError(name)
        if name != "getitem":
            args = tuple(lists.as_array(tracing, x) for x in args)
            kwargs = {key: lists.as_array(tracing, x) for key, x in kwargs.items()}
        return function(tracing, *args, **kwargs)

    return traced


def check_arrays(reads: Sequence[Read]) -> None:
    """A container would align a table with the other arrays, and has its own rules for indices."""
    forms = [frameworks.form_of(read.value) for read in reads]
    for form in forms:
        is_plain = form.kind is np.ndarray or issubclass(form.kind, np.generic)
        if form.is_swapped or not (form.is_tensor or is_plain):
            raise HandOver(f"it has a lookup, and an array is a {form.kind.__name__} or big-endian")
    devices = {str(form.device) for form in forms if form.type.standing == "array"}
    if len(devices) > 1 or any(device.startswith("npu") for device in devices):
        raise HandOver("it has a lookup, and its tensors are on several devices, or on an NPU")
