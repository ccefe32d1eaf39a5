"""The methods of a stand-in, and the cases that the extension leaves to Python."""

from __future__ import annotations

import functools
import operator
import sys
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import LazyArray, Use, hand_over
from lanewise._fuse import formulas, functions, lookups, masks, packages, reductions, tables
from lanewise._fuse.handing import Function, on_form, to_numpy
from lanewise._trace import library

_SPECIAL_METHODS = """array_namespace array_wrap bool complex contains copy deepcopy divmod dlpack
    dlpack_device float format int rdivmod reduce reduce_ex repr sizeof str"""


class _JustReleased(np.ndarray[Any, Any]):
    """`isinstance` ignores a `__class__` that is the object's type, as ndarray has just become."""


def class_of(array: Any) -> type:
    """A library that takes the answer may hand the array to C code, so it is made true."""
    if packages.takes_stand_ins(sys._getframe(1).f_globals):
        return np.ndarray
    _core.release(array, "a library's test of its class")
    return _JustReleased


def gather(array: Any, index: Any) -> Any:
    for written in masks.select, lookups.get_item:
        if (found := functions.attempt(written, (array, index), {})) is not NotImplemented:
            return found
    return hand_over("indexing by an array", Use.READ, operator.getitem, (array, index), {})


def scatter(*args: Any) -> None:
    """`array[index] = value`."""
    for written in masks.store_selection, functions.store_where:
        if functions.attempt(written, args, {}) is not NotImplemented:
            return
    hand_over("an assignment by index", Use.WRITE, operator.setitem, args, {})


of_cast_to_integer, is_exact = formulas.of_cast_to_integer, formulas.is_exact


def call_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    if ufunc in formulas.LENIENT and method == "__call__":
        written = functools.partial(functions.where_numpy_agrees, ufunc)
        return functions.call(written, name, ufunc, inputs, kwargs)
    is_outer = method == "outer" and ufunc.signature is None
    if is_outer and not kwargs and all(map(functions.is_array, inputs)):
        return ufunc(inputs[0][(..., *[None] * inputs[1].ndim)], inputs[1])
    is_scipys = getattr(sys.modules.get("scipy.special"), name, None) is ufunc
    if is_scipys and method == "__call__" and library.own_name(name) and library.for_ufunc(name):
        written = functools.partial(functions.special, ufunc)
        return functions.call(written, name, ufunc, inputs, kwargs)
    if method == "reduce":
        result = functions.attempt(reductions.of_ufunc, (ufunc, *inputs), kwargs)
        if result is not NotImplemented:
            return result
    use = Use.WRITE if method == "at" or "out" in kwargs else Use.READ
    name = name if method == "__call__" else f"{name}.{method}"
    return hand_over(name, use, getattr(ufunc, method), inputs, kwargs)


def _array_function(array: Any, function: Function, _: Any, args: Any, kwargs: Any) -> Any:
    name = function.__name__
    if not (args and args[0] is array) and not _holds([*args, *kwargs.values()], array):
        # It is in a container that a hand-over does not open, so NumPy would ask again.
        _core.release(array, name)
    return tables.call(tables.FUNCTIONS.get(function), name, function, args, kwargs)


def _holds(values: Any, array: Any) -> bool:
    return any(x is array or (type(x) in (list, tuple) and _holds(x, array)) for x in values)


def _method(name: str) -> Function:
    native, written = getattr(np.ndarray, name), tables.METHODS.get(name)

    def method(*args: Any, **kwargs: Any) -> Any:
        return tables.call(written, name, native, args, kwargs)

    if name in _core.SHORT_PATHS:
        return _core.as_method(_core.with_short_path(name, method))  # type: ignore[no-any-return]
    return functools.wraps(native)(method)


def _attribute(name: str) -> property:
    get = operator.attrgetter(name)
    if name in ("T", "mT", "real", "imag", "device"):
        return property(lambda array: on_form(name, get, (array,), {}))
    if name in ("data", "flags", "flat"):  # What these give keeps the real array alive.
        return property(lambda array: get(_core.expose(array, f".{name}")))

    def released(array: Any) -> Any:
        _core.release(array, f".{name}")
        return get(array)

    return property(released)


def _as_index(array: Any) -> int:
    if array.ndim:  # NumPy tries this on each index, and needs no element to refuse.
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return to_numpy("__index__", operator.index, (array,), {})  # type: ignore[no-any-return]


def _set_attribute(array: Any, name: str, value: object) -> None:
    _core.release(array, f"a change of .{name}")
    setattr(array, name, value)


def _as_real_array(array: Any, *args: Any, **kwargs: Any) -> Any:
    return _core.expose(array, "a conversion to a real array").__array__(*args, **kwargs)


@functools.cache
def complete_the_type() -> None:
    _core.set_lazy_formulas(formulas.table(), sys.modules[__name__])
    public = [name for name in dir(np.ndarray) if not name.startswith("_")]
    special = [f"__{name}__" for name in _SPECIAL_METHODS.split()]
    for name in (*public, *special, "__array_interface__", "__array_struct__"):
        if hasattr(np.ndarray, name) and (name in special or name not in vars(LazyArray)):
            make = _method if callable(getattr(np.ndarray, name)) else _attribute
            setattr(LazyArray, name, make(name))
    own = {
        "__array__": _as_real_array,
        "__array_function__": _array_function,
        "__array_priority__": 0.0,
        "__index__": _as_index,
        "__iter__": lambda array: map(
            functools.partial(operator.getitem, array), range(len(array))
        ),
        "__setattr__": _set_attribute,
    }
    for name, value in own.items():
        setattr(LazyArray, name, value)
