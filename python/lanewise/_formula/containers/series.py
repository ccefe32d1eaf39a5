"""Series and DataFrames that have the same labels, so that one kernel on their values serves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lanewise import _core
from lanewise._base.config import Config
from lanewise._formula.containers import plain, series_shortcut
from lanewise._trace import frameworks
from lanewise._trace.traced import Names

PANDAS = pd.Series, pd.DataFrame
series_shortcut.install()


def difference(operands: Sequence[Any]) -> str | None:
    """Why pandas has more to do for these than to compute with their values."""
    first = next(x for x in operands if isinstance(x, PANDAS))
    for x in operands:
        if isinstance(x, PANDAS):
            if type(x) not in PANDAS or x.attrs or not x.flags.allows_duplicate_labels:
                return "pandas passes on the class, attrs and flags of its objects"
            if x.ndim != first.ndim or not all(map(_is_same, x.axes, first.axes)):
                return "its pandas objects have different labels"
        elif not frameworks.number_class(x) and not (
            type(x) is np.ndarray and x.shape in ((), first.shape, first.shape[-1:])
        ):
            return f"pandas has its own rules for the {type(x).__name__} beside its objects"
    return None


def _is_same(index: pd.Index, other: pd.Index) -> bool:
    return index is other or bool(index.identical(other))


def call(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, names: Names | None = None
) -> list[Any]:
    """For operands that have no `difference`."""
    first = next(x for x in operands if isinstance(x, PANDAS))
    values = [x.to_numpy() if isinstance(x, PANDAS) else x for x in operands]

    def labelled(result: Any, namers: Sequence[int] | None) -> Any:
        if namers is None:
            return result
        if first.ndim == 2:
            return pd.DataFrame(result, first.index, first.columns, copy=False)
        name = series_shortcut.common_name([operands[i] for i in namers])
        return pd.Series(result, first.index, name=name, copy=False)

    results = plain.call(trace, values, config)
    everywhere = [i for i, x in enumerate(operands) if isinstance(x, PANDAS)]
    return list(map(labelled, results, names or [everywhere] * len(results)))
