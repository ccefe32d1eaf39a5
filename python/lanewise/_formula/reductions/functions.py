"""The public reductions, which take NumPy's names for their arguments, and PyTorch's."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from lanewise._base import libraries
from lanewise._base.config import Config
from lanewise._formula.reductions.dispatch import is_followed, reduce
from lanewise._formula.reductions.request import Request, norm_of_order
from lanewise._trace import frameworks

Axis = int | Sequence[int] | None
Function = TypeVar("Function", bound=Callable[..., Any])


class Reduction(Protocol):
    def __call__(
        self,
        input: Any,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dim: Axis = None,
        keepdim: bool = False,
        dtype: Any = None,
        out: Any = None,
        config: Config | None = None,
    ) -> Any: ...


def _one_axis(name: str, axis: Axis, dim: Axis) -> Axis:
    if axis is not None and dim is not None:
        raise TypeError(f"{name}: 'axis' and 'dim' are the same argument; give only one")
    return dim if axis is None else axis


def _number(name: str, parameter: str, value: object) -> Any:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name}: '{parameter}' is {value!r}; expected a real number")
    return value


def _named(function: Function, name: str, summary: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


def _plain(name: str, summary: str, *, takes_dtype: bool = False) -> Reduction:
    def function(
        input: Any,
        axis: Axis = None,
        *,
        keepdims: bool = False,
        dim: Axis = None,
        keepdim: bool = False,
        dtype: Any = None,
        out: Any = None,
        config: Config | None = None,
    ) -> Any:
        if dtype is not None and not takes_dtype:
            raise TypeError(f"{name} takes no 'dtype'; cast its argument instead")
        request = Request(name, _one_axis(name, axis, dim), bool(keepdims or keepdim), dtype)
        return reduce(request, input, out, config)

    return _named(function, name, summary)


def _spread(name: str, summary: str) -> Callable[..., Any]:
    def function(
        input: Any,
        axis: Axis = None,
        *,
        ddof: float | None = None,
        correction: float | None = None,
        unbiased: bool | None = None,
        keepdims: bool = False,
        dim: Axis = None,
        keepdim: bool = False,
        dtype: Any = None,
        out: Any = None,
        config: Config | None = None,
    ) -> Any:
        given = [x for x in (ddof, correction, unbiased) if x is not None]
        if len(given) > 1:
            raise TypeError(f"{name}: give only one of 'ddof', 'correction' and 'unbiased'")
        is_pytorchs = type(getattr(input, "dtype", None)).__module__ == "torch"
        less = _number(name, "ddof", given[0]) if given else is_pytorchs
        along = _one_axis(name, axis, dim)
        request = Request(name, along, bool(keepdims or keepdim), dtype, (float(less),))
        return reduce(request, input, out, config)

    return _named(
        function, name, f"{summary} It divides by n - ddof: n for NumPy, n - 1 for PyTorch."
    )


def _extreme(name: str, values: Reduction, positions: Reduction) -> Callable[..., Any]:
    def function(input: Any, axis: Axis = None, *, dim: Axis = None, **options: Any) -> Any:
        axis = _one_axis(name, axis, dim)
        if axis is None or type(getattr(input, "dtype", None)).__module__ != "torch":
            return values(input, axis, **options)
        torch = sys.modules["torch"]
        if options.get("out") is not None:
            raise TypeError(f"{name}: 'out' cannot take a pair; use lw.a{name} and lw.arg{name}")
        keepdim = bool(options.get("keepdims") or options.get("keepdim"))
        is_tensor = libraries.is_tensor(input)
        if is_tensor and (input.dtype == torch.bool or torch.compiler.is_compiling()):
            return getattr(torch, name)(input, axis, keepdim)
        where = positions(input, axis, **options)
        if is_tensor and is_followed(input):
            # Unlike `amax`, it gives the whole gradient to one of several equal elements.
            found = frameworks.load_pytorch().reduced().pick(input, axis, where, keepdim)
        else:
            found = values(input, axis, **options)
        return getattr(torch.return_types, name)((found, where))

    summary = (
        f"As `a{name}`, but along an axis of a tensor it gives the values and their positions."
    )
    return _named(function, name, summary)


sum = _plain(
    "sum",
    """The sum over some axes, or over all. Its bits depend on nothing but the elements.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> lw.sum(np.array([[1, 2], [3, 4]]), axis=-1)
    array([3, 7])
    """,
    takes_dtype=True,
)
prod = _plain("prod", "The product.", takes_dtype=True)
mean = _plain("mean", "The mean.", takes_dtype=True)
var = _spread("var", "The variance.")
std = _spread("std", "The standard deviation.")
amax = _plain("amax", "The greatest element, or NaN if there is one.")
amin = _plain("amin", "The least element, or NaN if there is one.")
argmax = _plain("argmax", "The first position of the greatest element, or of a NaN.")
argmin = _plain("argmin", "The first position of the least element, or of a NaN.")
max = _extreme("max", amax, argmax)
min = _extreme("min", amin, argmin)
any = _plain("any", "Whether any element is nonzero.")
all = _plain("all", "Whether every element is nonzero.")
count_nonzero = _plain("count_nonzero", "How many elements are nonzero.")
logsumexp = _plain("logsumexp", "The logarithm of the sum of exponentials, without overflow.")
softmax = _plain("softmax", "The exponentials, divided by their sum.", takes_dtype=True)
log_softmax = _plain("log_softmax", "The logarithm of the softmax.", takes_dtype=True)
nansum = _plain("nansum", "The sum of what is not NaN.", takes_dtype=True)
nanprod = _plain("nanprod", "The product of what is not NaN.", takes_dtype=True)
nanmean = _plain("nanmean", "The mean of what is not NaN.", takes_dtype=True)
nanvar = _spread("nanvar", "The variance of what is not NaN.")
nanstd = _spread("nanstd", "The standard deviation of what is not NaN.")
nanmax = _plain("nanmax", "The greatest element that is not NaN.")
nanmin = _plain("nanmin", "The least element that is not NaN.")
nanargmax = _plain("nanargmax", "The first position of the greatest element that is not NaN.")
nanargmin = _plain("nanargmin", "The first position of the least element that is not NaN.")


def vector_norm(
    input: Any,
    ord: float = 2,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    dim: Axis = None,
    keepdim: bool = False,
    dtype: Any = None,
    out: Any = None,
    config: Config | None = None,
) -> Any:
    """`sum(abs(input) ** ord) ** (1 / ord)`. An `ord` of 0 counts, and `inf` gives the maximum.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> lw.vector_norm(np.array([[3.0, 4.0], [5.0, 12.0]]), axis=1)
    array([ 5., 13.])
    """
    name, settings = norm_of_order(float(_number("vector_norm", "ord", ord)))
    along = _one_axis("vector_norm", axis, dim)
    request = Request(name, along, bool(keepdims or keepdim), dtype, settings)
    return reduce(request, input, out, config)


__all__ = [
    "all",
    "amax",
    "amin",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
    "prod",
    "softmax",
    "std",
    "sum",
    "var",
    "vector_norm",
]
