"""Fused pointwise kernels for NumPy arrays and PyTorch tensors."""

import os as _os
import sys as _sys

from lanewise import _core, _ops
from lanewise._cast import cast
from lanewise._config import Config
from lanewise._core import Plan, Pointwise
from lanewise._deploying import Record, load_bundle, record
from lanewise._enable import disable, enable, use
from lanewise._intrinsics import grad, index, promote
from lanewise._ops import *  # noqa: F403
from lanewise._programs import Context, Program, prepare
from lanewise._report import OpReport, Report, report
from lanewise._source import pointwise
from lanewise._streams import Event, Graph, Stream, capture
from lanewise._submit_trace import Trace

__version__: str = _core.VERSION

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
    "grad",
    "index",
    "load_bundle",
    "pointwise",
    "prepare",
    "promote",
    "record",
    "report",
    "stats",
    "use",
]
__all__ += _ops.__all__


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
