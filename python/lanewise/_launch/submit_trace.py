"""The trace of a submit."""

from __future__ import annotations

from typing import Self

from lanewise import _core


class Trace:
    """A context manager that notes each step of this thread's submits, failed ones too.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> step = lw.prepare(lw.neg, np.ones(2))
    >>> with lw.Trace() as trace:
    ...     _ = step(np.ones(2))
    >>> print(trace)  # doctest: +ELLIPSIS
    submit of neg
      host     acquire ... ok
    ...
      caller   record SerialTail ... ok
    """

    def __init__(self) -> None:
        self._native = _core.SubmitTrace()

    def __enter__(self) -> Self:
        self._native.begin()
        return self

    def __exit__(self, *_: object) -> None:
        self._native.end()

    def __str__(self) -> str:
        return self._native.text().rstrip("\n")

    def chrome(self) -> str:
        """JSON for chrome://tracing or Perfetto, with a row for each stream."""
        return self._native.chrome()
