"""Where pandas has rules of its own, it runs the function itself."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise._trace.reads import Read, Reads
from lanewise._trace.recording import dtype_name
from lanewise._trace.refusals import HandOver
from lanewise._trace.values import Array

#: pandas gives an infinity or a NaN where an integer is divided by zero.
_DIVISIONS = {"floor_divide", "remainder", "divmod"}
#: It makes bools of mixed operands, and takes a NaN for False.
_LOGIC = {f"bitwise_{name}" for name in ("and", "or", "xor")}
#: These go to a method of the Series.
_OWN_METHODS = {"clip", "round", "around", "copyto", "piecewise", "polyval", "nan_to_num"}


def is_series(kind: type) -> bool:
    return issubclass(kind, getattr(sys.modules.get("pandas"), "Series", ()))


def check(name: str, args: Sequence[Any], arrays: Sequence[Array], *, is_traced: bool) -> None:
    """Hands the function over, unless a kernel gives what pandas would for this call."""
    if not any(is_series(x._form.kind) for x in arrays):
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
    else:
        is_method = name.startswith("Series.") and name not in ("Series.abs", "Series.copy")
        agrees = is_traced and not is_method and name not in _OWN_METHODS
    if not agrees:
        raise HandOver(f"pandas has its own rules for {name}")


def _is_real(value: Any) -> bool:
    return (
        value._type.dtype == "float64"
        if isinstance(value, Array)
        else value.__class__ in (int, float)
    )


def as_plain_array(result: Any) -> Any:
    """For what NumPy makes of a Series, which pandas' rules no longer hold for."""
    if isinstance(result, Array) and is_series(result._form.kind):
        result._form = result._form._replace(kind=np.ndarray)
    return result


def _have_one_index(first: Any, *others: Any) -> bool:
    return all(first.index.equals(x.index) for x in others)


def check_labels(reads: Reads, arrays: Sequence[Read]) -> None:
    """pandas aligns two Series at a time, which changes dtypes on the way, and some ops refuse."""
    series = [x for x in arrays if is_series(type(x.value))]
    if len(series) > 1 and not reads.pin(reads.call(_have_one_index, series)):
        raise HandOver("its Series have different labels")
