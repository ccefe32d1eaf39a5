"""pandas Series, which are aligned on their labels as pandas' own arithmetic aligns them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.containers import plain


def _common_index(name: str, series: Sequence[pd.Series]) -> pd.Index:
    first = series[0].index
    if all(x.index.equals(first) for x in series):
        return first
    if not all(x.index.is_unique for x in series):
        raise ValueError(
            f"{name}: the Series have different labels, some of them repeated; align them first"
        )
    if any(x.index.nlevels > 1 for x in series) and any(
        x.index.names != first.names for x in series
    ):
        raise ValueError(
            f"{name}: the indexes of the Series have different levels; align them first"
        )
    return functools.reduce(lambda a, b: a.join(b, how="outer"), (x.index for x in series))


def call(trace: _core.Trace, operands: Sequence[Any], config: Config | None) -> list[pd.Series]:
    series = [x for x in operands if isinstance(x, pd.Series)]
    index = _common_index(trace.name, series)

    def values_of(parameter: str, operand: Any) -> Any:
        if isinstance(operand, np.ndarray) and operand.shape not in ((), (1,), (len(index),)):
            raise ValueError(
                f"{trace.name}: argument '{parameter}' has shape {operand.shape}, which does not "
                f"fit a Series of {len(index)} labels"
            )
        if not isinstance(operand, pd.Series):
            return operand
        if not isinstance(operand.dtype, np.dtype):
            raise TypeError(
                f"{trace.name}: argument '{parameter}' has pandas' own dtype {operand.dtype}, "
                "whose meaning a kernel would not keep; convert it with astype"
            )
        return (operand if operand.index.equals(index) else operand.reindex(index)).to_numpy()

    results = plain.call(trace, list(map(values_of, trace.parameters, operands)), config)
    name = series[0].name if len({x.name for x in series}) == 1 else None
    return [pd.Series(result, index, name=name, copy=False) for result in results]
