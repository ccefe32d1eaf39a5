"""The methods of `scipy.stats.norm`, written over ufuncs so that any stand-in can take them.

They have SciPy's own arithmetic: its dtypes, a float64 result, and NaN unless `scale` is positive.
"""

from __future__ import annotations

import math
import sys
import types
from typing import Any

import numpy as np

from lanewise._core import LazyArray

METHODS = ("cdf", "isf", "logcdf", "logpdf", "logsf", "pdf", "ppf", "sf")
_ROOT_OF_TAU = math.sqrt(math.tau)


def is_normal(distribution: Any) -> bool:
    """Frozen or not."""
    stats = sys.modules.get("scipy.stats")
    if not type(distribution).__module__.startswith("scipy.stats") or not hasattr(stats, "norm"):
        return False
    return type(getattr(distribution, "dist", distribution)) is type(stats.norm)  # type: ignore[union-attr]


def name_of(method: Any) -> str | None:
    """None for any other function."""
    is_ours = type(method) is types.MethodType and is_normal(method.__self__)
    return method.__name__ if is_ours and method.__name__ in METHODS else None


def frozen_parameters(method: Any) -> tuple[Any, ...]:
    """`loc` and `scale`, or nothing if the method's distribution is not frozen."""
    owner = method.__self__
    return _parameters(*owner.args, **owner.kwds) if hasattr(owner, "dist") else ()


def _parameters(loc: Any = 0, scale: Any = 1) -> tuple[Any, Any]:
    return loc, scale


def operands_of(name: str, frozen: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """`x`, `loc` and `scale`. Raises TypeError for a call that SciPy refuses."""
    named = dict(kwargs)
    key = "q" if name in ("isf", "ppf") else "x"
    first = (named.pop(key),) if not args and key in named else args[:1]
    if not first or (frozen and (args[1:] or named)):
        raise TypeError(f"norm.{name} takes {key}, and loc and scale unless it is frozen")
    return *first, *_parameters(*frozen, *args[1:], **named)


def _as_strong(value: Any) -> Any:
    """SciPy makes an array of each number, which then counts in promotion with its own dtype."""
    if type(value) is LazyArray:  # It would be computed, to answer for its class.
        return value
    kind = {int: np.int64, float: np.float64}.get(value.__class__)
    return value if kind is None else kind(1) * value


def apply(name: str, *operands: Any) -> Any:
    """For real numbers and arrays."""
    special = sys.modules["scipy.special"]
    x, loc, scale = map(_as_strong, operands)
    if name in ("isf", "ppf"):
        z = special.ndtri(x)
        result = ((z if name == "ppf" else -z) * scale + loc) * np.float64(1)
        return np.where(scale > 0, result, np.nan)
    z = (x - loc) / scale * np.float64(1)
    if name == "pdf":
        result = np.exp(-(z * z) / 2.0) / _ROOT_OF_TAU / scale
    elif name == "logpdf":
        # The logarithm of a bad scale is not used, and must not warn.
        result = -(z * z) / 2.0 - math.log(_ROOT_OF_TAU) - np.log(abs(scale) + (scale == 0))
    else:
        function = special.log_ndtr if name.startswith("log") else special.ndtr
        result = function(-z if name.endswith("sf") else z)
    return np.where(scale > 0, result, np.nan)
