"""Calls on arrays that a kernel cannot take as they are. No library of theirs is imported here."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from lanewise import _core
from lanewise._base import checks, libraries
from lanewise._base.config import Config
from lanewise._formula.containers import dlpack, plain
from lanewise._trace.traced import Traced

#: The module here, and the library's module and classes. One may hold those after it.
_LIBRARIES = (
    ("labelled", "xarray", ("DataArray", "Dataset", "Variable")),
    ("aligned", "pandas", ("Series", "DataFrame")),
    ("aligned", "pandas.api.extensions", ("ExtensionArray",)),
    ("aligned", "pandas.api.typing", ("NAType",)),
    ("blocks", "dask.array", ("Array",)),
    ("masked", "numpy.ma", ("MaskedArray",)),
)


def _module(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def _adapter_for(name: str, values: Sequence[object], out: object) -> Callable[..., Any] | None:
    for adapter, library, classes in _LIBRARIES:
        if any(libraries.is_instance(value, library, *classes) for value in values):
            if out is not None:
                raise TypeError(f"{name}: 'out' cannot be used with {library} objects")
            # A mask must not be read before the work that is queued ahead of this call has run.
            if adapter == "masked" and _core.calls_are_deferred():
                return None
            call: Callable[..., Any] = _module(adapter).call
            return call
    everything = *values, *checks.outs_of(out)
    if any(map(dlpack.is_foreign, everything)):
        return functools.partial(dlpack.call, out=out)
    if any(map(plain.is_swapped, everything)) and not _core.calls_are_deferred():
        return functools.partial(plain.call, out=out)
    return None


def left_to_pandas(operands: Sequence[object]) -> str | None:
    """Why pandas has to run a user's function on these operands, if it has to."""
    if not any(libraries.is_instance(x, "pandas", "Series", "DataFrame") for x in operands):
        return None
    reason: str | None = _module("series").difference(operands)
    return reason


def call(traced: Traced, operands: Sequence[object], out: object, config: object) -> Any:
    """NotImplemented if the extension takes each operand as it is, or is to refuse it."""
    trace = traced.trace
    assert trace is not None
    adapter = _adapter_for(trace.name, operands, out)
    if adapter is None:
        return NotImplemented
    if config is not None:
        checks.instance(config, Config, f"{trace.name}: 'config'")
    names = {} if traced.names is None else {"names": traced.names}
    results = adapter(trace, operands, config, **names)
    return tuple(results) if trace.returns_tuple else results[0]
