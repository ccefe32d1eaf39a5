"""Calls on the arrays of other libraries, which hold NumPy's. None is imported here."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from typing import Any

from lanewise._config import Config
from lanewise._core import Pointwise

#: The module here, and the library's module and classes. One may hold those after it.
_LIBRARIES = (
    ("labelled", "xarray", ("DataArray", "Dataset", "Variable")),
    ("series", "pandas", ("Series",)),
    ("blocks", "dask.array", ("Array",)),
)


def call(formula: Pointwise, values: Sequence[object], out: object, config: object) -> Any:
    """NotImplemented if no value is from one of these libraries."""
    for adapter, library, names in _LIBRARIES:
        classes = tuple(getattr(sys.modules.get(library), name, ()) for name in names)
        if any(isinstance(value, classes) for value in values):
            if out is not None:
                raise TypeError(f"{formula.__name__}: 'out' cannot be used with {library} objects")
            if not isinstance(config, Config | None):
                raise TypeError(
                    f"{formula.__name__}: 'config' is of type {type(config).__name__}; "
                    "expected a lanewise.Config"
                )
            trace, operands = formula._trace_for(list(values))
            module = importlib.import_module(f"{__name__}.{adapter}")
            results = module.call(trace, operands, config)
            return tuple(results) if trace.returns_tuple else results[0]
    return NotImplemented
