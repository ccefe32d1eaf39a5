"""Calls on the arrays of other libraries. None is imported here."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from lanewise._config import Config
from lanewise._containers import dlpack
from lanewise._core import Pointwise

#: The module here, and the library's module and classes. One may hold those after it.
_LIBRARIES = (
    ("labelled", "xarray", ("DataArray", "Dataset", "Variable")),
    ("series", "pandas", ("Series",)),
    ("blocks", "dask.array", ("Array",)),
)


def _adapter_for(name: str, values: Sequence[object], out: object) -> Callable[..., Any] | None:
    for adapter, library, names in _LIBRARIES:
        classes = tuple(getattr(sys.modules.get(library), name, ()) for name in names)
        if any(isinstance(value, classes) for value in values):
            if out is not None:
                raise TypeError(f"{name}: 'out' cannot be used with {library} objects")
            call: Callable[..., Any] = importlib.import_module(f"{__name__}.{adapter}").call
            return call
    if any(map(dlpack.is_foreign, (*values, *dlpack.outs_of(out)))):
        return functools.partial(dlpack.call, out=out)
    return None


def call(formula: Pointwise, values: Sequence[object], out: object, config: object) -> Any:
    """NotImplemented if no value is from one of these libraries."""
    adapter = _adapter_for(formula.__name__, values, out)
    if adapter is None:
        return NotImplemented
    if not isinstance(config, Config | None):
        raise TypeError(
            f"{formula.__name__}: 'config' is of type {type(config).__name__}; "
            "expected a lanewise.Config"
        )
    trace, operands = formula._trace_for(list(values))
    results = adapter(trace, operands, config)
    return tuple(results) if trace.returns_tuple else results[0]
