"""Fused pointwise kernels for NumPy arrays and PyTorch tensors."""

import importlib as _importlib
import os as _os
import sys as _sys
import typing as _typing

from lanewise import _core, _hooks, _ops
from lanewise._base.config import Config
from lanewise._core import Plan, Pointwise
from lanewise._deploy.records import Record, load_bundle, record
from lanewise._enable import disable, enable, use
from lanewise._formula.cast import cast
from lanewise._formula.decorator import pointwise
from lanewise._formula.draws import rand, randn
from lanewise._formula.reductions import functions as _reductions
from lanewise._formula.reductions.functions import *  # noqa: F403
from lanewise._fuse.decorator import fuse
from lanewise._launch.programs import Context, Program, prepare
from lanewise._launch.streams import Event, Graph, Stream, capture
from lanewise._launch.submit_trace import Trace
from lanewise._ops import *  # noqa: F403
from lanewise._report import OpReport, Report, report
from lanewise._trace.intrinsics import grad, index, promote

__version__: str = _core.VERSION

_hooks.install()
_core.set_package_folders([_os.fsencode(x) for x in _sys.path if x and isinstance(x, str)])

__all__ = [
    "Config",
    "Context",
    "Event",
    "Graph",
    "OpReport",
    "Plan",
    "Pointwise",
    "Program",
    "Record",
    "Report",
    "Stream",
    "Trace",
    "capture",
    "cast",
    "disable",
    "empty_pool",
    "enable",
    "fuse",
    "grad",
    "index",
    "load_bundle",
    "pointwise",
    "prepare",
    "promote",
    "rand",
    "randn",
    "record",
    "report",
    "stats",
    "use",
]
__all__ += _ops.__all__
__all__ += _reductions.__all__

if _typing.TYPE_CHECKING:
    from lanewise import optim as optim
else:

    def __getattr__(name: str) -> object:
        """`lanewise.optim` imports PyTorch, so it waits until it is asked for."""
        if name == "optim":
            return _importlib.import_module("lanewise.optim")
        raise AttributeError(f"module 'lanewise' has no attribute '{name}'")


def stats() -> dict[str, int]:
    """Counts since the process began, and the present size of each cache.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> before = lw.stats()["launches"]
    >>> _ = lw.neg(np.ones(3))
    >>> lw.stats()["launches"] - before
    1
    """
    return _core.stats()


def empty_pool() -> None:
    """Return the memory of freed outputs to the operating system.

    >>> import lanewise as lw
    >>> lw.empty_pool()
    >>> lw.stats()["pooled_bytes"]
    0
    """
    _core.empty_pool()
