"""All of NumPy's functions and methods that are deferred, for both `fuse` and `prepare`."""

from __future__ import annotations

from typing import Any

from lanewise._fuse import functions, lookups, reductions
from lanewise._fuse.handing import Function, is_large, to_numpy

FUNCTIONS = functions.FUNCTIONS | reductions.FUNCTIONS | lookups.FUNCTIONS
METHODS = functions.METHODS | reductions.METHODS | lookups.METHODS
_REDUCTIONS = frozenset((*reductions.FUNCTIONS.values(), *reductions.METHODS.values()))


def call(
    written: Function | None, name: str, native: Function, args: Any, kwargs: dict[str, Any]
) -> Any:
    """For lazy arrays. `written` is from one of the tables, and `native` is NumPy's own."""
    # To try a reduction and give up would cost a loop over small windows half its speed.
    is_small = written in _REDUCTIONS and args and not is_large(args[0])
    if written is None or is_small:
        return to_numpy(name, native, args, kwargs)
    return functions.call(written, name, native, args, kwargs)
