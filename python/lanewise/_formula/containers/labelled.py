"""xarray's objects, which are aligned and broadcast by name as its own arithmetic does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import xarray as xr

from lanewise import _core
from lanewise._base import libraries
from lanewise._base.config import Config
from lanewise._formula.containers import plain


def call(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> Sequence[Any]:
    for parameter, operand in zip(trace.parameters, operands, strict=True):
        # `apply_ufunc` would take a Series or a dict for the variables of a Dataset.
        if hasattr(operand, "keys") and not isinstance(operand, xr.DataArray | xr.Dataset):
            raise TypeError(
                f"{trace.name}: argument '{parameter}' is of type {type(operand).__name__}, "
                "beside an xarray object; convert one of them"
            )

    def on_data(*data: Any) -> Any:
        if any(libraries.is_instance(x, "dask.array", "Array") for x in data):
            from lanewise._formula.containers import blocks

            results: Sequence[Any] = blocks.call(trace, data, config)
        else:
            results = plain.call(trace, data, config)
        return tuple(results) if len(results) > 1 else results[0]

    options = xr.get_options()
    returned = xr.apply_ufunc(
        on_data,
        *operands,
        output_core_dims=[()] * trace.results,
        join=options["arithmetic_join"],
        dataset_join="inner",
        dask="allowed",
        keep_attrs=options["keep_attrs"] is not False and "drop_conflicts",
    )
    results = returned if trace.results > 1 else [returned]
    if len({x.name for x in operands if isinstance(x, xr.DataArray)}) > 1:
        return [x.rename(None) if isinstance(x, xr.DataArray) else x for x in results]
    return results
