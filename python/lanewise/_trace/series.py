"""Where pandas has rules of its own, it runs the function itself.

A DataFrame is first traced as any other object, whose columns the function may read. If it
computes with the whole of it, the trace starts again with the frame as an array.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lanewise._base import libraries
from lanewise._trace import frameworks
from lanewise._trace.recording import dtype_name
from lanewise._trace.refusals import HandOver
from lanewise._trace.traced import Names
from lanewise._trace.values import Array, Value

#: pandas gives an infinity or a NaN where an integer is divided by zero.
_DIVISIONS = {"floor_divide", "remainder", "divmod"}
#: It makes bools of mixed operands, and takes a NaN for False.
_LOGIC = {f"bitwise_{name}" for name in ("and", "or", "xor")}
#: It negates bools, and refuses to divide them.
_NOT_ON_BOOLS = {"neg", "positive", "div", "pow", "negative", "divide", "power"}
#: Of NumPy's functions that are no ufuncs, these give plain arrays. Most others call a method.
_GIVE_ARRAYS = {"where", "select", "zeros_like", "ones_like", "full_like", "empty_like", "copy"}


def is_pandas(kind: type) -> bool:
    """A Series or a DataFrame."""
    pandas = sys.modules.get("pandas")
    return issubclass(kind, (getattr(pandas, "Series", ()), getattr(pandas, "DataFrame", ())))


def is_frame(value: object) -> bool:
    return libraries.is_instance(value, "pandas", "DataFrame")


def path_to_array(value: Any) -> Sequence[str] | None:
    """The attributes that lead from a Series to the NumPy array that it holds, if any do."""
    if not libraries.is_instance(value, "pandas", "Series"):
        return None
    # Private names, since `values` makes a new view at each call.
    path = "_mgr", "_block", "values"
    held = functools.reduce(lambda x, name: getattr(x, name, None), path, value)
    return path if type(held) is np.ndarray else None


def has_own_arithmetic(value: object) -> bool:
    """For the objects of pandas that a function is not given as arrays."""
    return (
        libraries.is_instance(value, "pandas", "DataFrame", "Index")
        or libraries.is_instance(value, "pandas.api.extensions", "ExtensionArray")
        or libraries.is_instance(value, "pandas.api.typing", "NAType")
    )


def check(name: str, args: Sequence[Any], arrays: Sequence[Array], *, is_traced: bool) -> None:
    """Hands the function over, unless a kernel gives what pandas would for this call."""
    if not any(is_pandas(x._form.kind) for x in arrays):
        return
    are_floats = [isinstance(x, Array) and x._type.is_inexact for x in args]
    if name in _DIVISIONS:
        agrees = any(are_floats)
    elif name in _LOGIC:
        agrees = all(isinstance(x, Array) and x._type.dtype == "bool" for x in args)
    elif name == "Series.astype":
        agrees = len(args) == 2 and dtype_name(args[1]) in ("float32", "float64")
    elif name == "Series.where":
        agrees = len(args) > 1 and args[0]._type.dtype == "float64" and all(map(_is_real, args[2:]))
    elif name in _NOT_ON_BOOLS and any(x._type.dtype == "bool" for x in arrays):
        agrees = False
    else:
        is_method = name.startswith("Series.") and name not in ("Series.abs", "Series.copy")
        agrees = is_traced and not is_method
    if not agrees or _may_promote_otherwise(args):
        raise HandOver(f"pandas has its own rules for {name}")


def _may_promote_otherwise(args: Sequence[Any]) -> bool:
    """pandas' operators take a NumPy scalar or a 0-d array for a Python number."""
    types = [x._type for x in args if isinstance(x, Value)]
    types += [frameworks.number_type(type(x)) for x in args if type(x) in np.sctypeDict.values()]
    scalars = {x.dtype for x in types if x.standing in ("typed", "0-d")}
    arrays = {x.dtype for x in types if x.standing == "array"}
    return bool(scalars) and arrays != {"float64"} and scalars != arrays


def check_function(name: str, values: Iterable[object]) -> None:
    """For a function of NumPy's that is no ufunc."""
    if name not in _GIVE_ARRAYS:
        check(name, [], [x for x in values if isinstance(x, Array)], is_traced=False)


def check_write(target: Array, value: Array) -> None:
    """For `+=` and its like, which can give a Series another dtype."""
    if is_pandas(value._form.kind) and (
        target._form.kind is not value._form.kind or target._type != value._type
    ):
        raise HandOver("pandas has its own rules for a write in place")


def _is_real(value: Any) -> bool:
    return (
        value._type.dtype == "float64"
        if isinstance(value, Array)
        else value.__class__ in (int, float)
    )


def as_plain_array(result: Any) -> Any:
    """For what NumPy makes of a Series, which pandas' rules no longer hold for."""
    if isinstance(result, Array) and is_pandas(result._form.kind):
        result._form, result._named_by = result._form._replace(kind=np.ndarray), 0
    return result


def names_of(tracing: Any, results: Sequence[object]) -> Names | None:
    """None if each result is a pandas object that all such operands name."""
    places = {
        bit: tracing.operands.index(read)
        for bit, read in tracing.arrays.items()
        if is_pandas(type(read.value)) and read in tracing.operands
    }
    everywhere = tuple(places.values())

    def namers(result: object) -> tuple[int, ...] | None:
        if not isinstance(result, Array):
            return everywhere
        if not is_pandas(result._form.kind):
            return None
        return tuple(place for bit, place in places.items() if bit & result._named_by)

    names = tuple(map(namers, results))
    return None if not places or set(names) == {everywhere} else names
