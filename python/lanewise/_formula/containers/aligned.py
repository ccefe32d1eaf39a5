"""Lanewise's own ops on pandas objects, which are aligned as pandas' arithmetic aligns them."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.containers import masked, plain, series, series_shortcut
from lanewise._trace.traced import Names

_NULLABLE = pd.arrays.BooleanArray, pd.arrays.FloatingArray, pd.arrays.IntegerArray


def call(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, names: Names | None = None
) -> list[Any]:
    labelled = [x for x in operands if isinstance(x, series.PANDAS)]
    if not labelled:
        return _on_values(trace, operands, config)
    if all(map(_has_one_numpy_dtype, labelled)) and series.difference(operands) is None:
        return series.call(trace, operands, config, names)
    has_frames = any(x.ndim == 2 for x in labelled)
    results = (_on_frames if has_frames else _on_series)(trace, operands, config)
    for result in results:
        for x in labelled:
            result.attrs = copy.deepcopy(x.attrs) or result.attrs
            result.flags.allows_duplicate_labels &= x.flags.allows_duplicate_labels
    return results


def _has_one_numpy_dtype(labelled: Any) -> bool:
    dtypes = set(labelled.dtypes) if labelled.ndim == 2 else {labelled.dtype}
    return len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)


def _common_index(trace: _core.Trace, indexes: Sequence[pd.Index]) -> pd.Index:
    name, first = trace.name, indexes[0]
    if all(x.equals(first) for x in indexes):
        return first
    if not all(x.is_unique for x in indexes):
        raise ValueError(
            f"{name}: its arguments have different labels, some of them repeated; align them first"
        )
    if any(x.nlevels > 1 for x in indexes) and any(x.names != first.names for x in indexes):
        raise ValueError(f"{name}: its arguments' indexes have different levels; align them first")
    return functools.reduce(lambda a, b: a.join(b, how="outer"), indexes)


def _along(labelled: Any, index: pd.Index, axis: int = 0) -> Any:
    return labelled if labelled.axes[axis].equals(index) else labelled.reindex(index, axis=axis)


def _check_shapes(trace: _core.Trace, operands: Sequence[Any], shape: tuple[int, ...]) -> None:
    for parameter, x in zip(trace.parameters, operands, strict=True):
        if not isinstance(x, (np.ndarray, *_NULLABLE)):
            continue
        pairs = zip(x.shape[::-1], shape[::-1], strict=False)
        if x.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in pairs):
            raise ValueError(
                f"{trace.name}: argument '{parameter}' has shape {x.shape}, which does not "
                f"fit a {'Series' if len(shape) == 1 else 'DataFrame'} of shape {shape}"
            )


def _on_series(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None
) -> list[pd.Series]:
    given = [x for x in operands if isinstance(x, pd.Series)]
    index = _common_index(trace, [x.index for x in given])
    _check_shapes(trace, operands, index.shape)
    values = [_values_of(_along(x, index)) if isinstance(x, pd.Series) else x for x in operands]
    name = series_shortcut.common_name(given)
    return [pd.Series(x, index, name=name, copy=False) for x in _on_values(trace, values, config)]


def _values_of(column: pd.Series) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _on_frames(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[Any]:
    """Column by column, since each has its own dtype. A Series has an item for each column."""
    index = _common_index(trace, [x.index for x in operands if isinstance(x, pd.DataFrame)])
    columns = _common_index(trace, [x.axes[-1] for x in operands if isinstance(x, series.PANDAS)])
    shape = len(index), len(columns)
    _check_shapes(trace, operands, shape)

    def columns_of(x: Any) -> Sequence[Any]:
        if isinstance(x, pd.DataFrame):
            return [_values_of(each) for _, each in _along(_along(x, index), columns, 1).items()]
        x = _values_of(_along(x, columns)) if isinstance(x, pd.Series) else x
        if isinstance(x, _NULLABLE) and len(x) == len(columns):
            return [x[i : i + 1] for i in range(len(columns))]
        if isinstance(x, np.ndarray):
            return list(np.broadcast_to(x, shape, subok=True).T) if x.ndim else [x] * len(columns)
        return [x] * len(columns)

    computed = [_on_values(trace, x, config) for x in zip(*map(columns_of, operands), strict=True)]
    return [
        pd.DataFrame({i: x[k] for i, x in enumerate(computed)}, index, copy=False).set_axis(
            columns, axis=1
        )
        for k in range(trace.results)
    ]


def _on_values(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[Any]:
    for parameter, x in zip(trace.parameters, operands, strict=True):
        if isinstance(x, pd.api.extensions.ExtensionArray) and not isinstance(x, _NULLABLE):
            raise TypeError(
                f"{trace.name}: argument '{parameter}' has pandas' own dtype {x.dtype}, "
                "whose meaning a kernel would not keep; convert it with astype"
            )
    if not any(isinstance(x, _NULLABLE) or x is pd.NA for x in operands):
        return list(plain.call(trace, operands, config))
    results = masked.compute(trace, list(map(_as_masked, operands)), config)
    return [_as_nullable(trace, x) for x in results]


def _as_masked(value: Any) -> Any:
    if value is pd.NA:  # A bool changes no other operand's dtype.
        return np.ma.MaskedArray(True, True)
    if not isinstance(value, _NULLABLE):
        return value
    return np.ma.MaskedArray(value.to_numpy(value.dtype.numpy_dtype, na_value=1), value.isna())


def _as_nullable(trace: _core.Trace, result: Any) -> Any:
    if result.dtype.kind not in "biuf" or result.ndim > 1:
        raise TypeError(
            f"{trace.name}: pandas has no nullable array of {result.dtype} with shape "
            f"{result.shape}; convert the arguments with to_numpy"
        )
    if result.ndim == 0:
        return pd.NA if result.mask else result.item()
    made = pd.array(result.data.astype(np.float32) if result.dtype == np.float16 else result.data)
    made[result.mask] = pd.NA
    return made
