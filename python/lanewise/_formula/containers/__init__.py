"""Calls on the arrays of other libraries. None is imported here."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from lanewise._base import checks, libraries
from lanewise._base.config import Config
from lanewise._core import Trace
from lanewise._formula.containers import dlpack

#: The module here, and the library's module and classes. One may hold those after it.
_LIBRARIES = (
    ("labelled", "xarray", ("DataArray", "Dataset", "Variable")),
    ("series", "pandas", ("Series",)),
    ("blocks", "dask.array", ("Array",)),
)


def _adapter_for(name: str, values: Sequence[object], out: object) -> Callable[..., Any] | None:
    for adapter, library, classes in _LIBRARIES:
        if any(libraries.is_instance(value, library, *classes) for value in values):
            if out is not None:
                raise TypeError(f"{name}: 'out' cannot be used with {library} objects")
            call: Callable[..., Any] = importlib.import_module(f"{__name__}.{adapter}").call
            return call
    if any(map(dlpack.is_foreign, (*values, *checks.outs_of(out)))):
        return functools.partial(dlpack.call, out=out)
    return None


def call(trace: Trace, operands: Sequence[object], out: object, config: object) -> Any:
    """NotImplemented if no operand is from one of these libraries."""
    adapter = _adapter_for(trace.name, operands, out)
    if adapter is None:
        return NotImplemented
    if config is not None:
        checks.instance(config, Config, f"{trace.name}: 'config'")
    results = adapter(trace, operands, config)
    return tuple(results) if trace.returns_tuple else results[0]
