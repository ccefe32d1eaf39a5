"""Recording a workload's kernels, and loading them from a bundle."""

from __future__ import annotations

import os
from typing import Self

from lanewise import _core

FilePath = str | os.PathLike[str]


class Record:
    """A record that is being written, as `record` returns it. It stays open until it is closed."""

    def __init__(self, path: FilePath) -> None:
        self._number = _core.open_record(os.fsencode(path))

    def close(self) -> None:
        """Stop recording. Raises if some lines could not be written."""
        _core.close_record(self._number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def record(path: FilePath) -> Record:
    """From now on, add each kernel that this process uses to a file, for `lanewise precompile`.

    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> import lanewise as lw
    >>> with tempfile.NamedTemporaryFile() as file, lw.record(file.name):
    ...     _ = lw.neg(np.ones(3))
    ...     '"name": "neg"' in pathlib.Path(file.name).read_text()
    True
    """
    return Record(path)


def load_bundle(path: FilePath) -> None:
    """Take kernels from a file that `lanewise precompile` wrote, as LANEWISE_BUNDLE does.

    Unlike that, it raises at once if this process cannot use the file. A bundle is executable
    code: load only one that you trust.

    >>> import lanewise as lw
    >>> lw.load_bundle("/dev/null")
    Traceback (most recent call last):
    ValueError: the bundle /dev/null cannot be used: it is not a regular file
    """
    _core.load_bundle(os.fsencode(path))
