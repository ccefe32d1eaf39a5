"""A kernel reads a converted copy of a big-endian array, and gives the machine's byte order.

So do NumPy's ufuncs. Where NumPy would keep the array's own order, it runs the function itself.
"""

from __future__ import annotations

from collections.abc import Iterable

from lanewise._trace.refusals import HandOver
from lanewise._trace.values import Array

#: The functions and methods that give the machine's order, or whose stand-ins keep `is_swapped`.
_FOLLOWED = {"astype", "clip", "copy", "select", "where"}


def check(name: str, values: Iterable[object]) -> None:
    """For a function of NumPy's that is no ufunc, a method, or a result."""
    if name not in _FOLLOWED and any(isinstance(x, Array) and x._form.is_swapped for x in values):
        raise HandOver(f"NumPy keeps the byte order of an array in {name}")
