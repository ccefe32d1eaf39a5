"""Finds the bridge library for the PyTorch that is imported, or builds it, and loads it."""

from __future__ import annotations

import functools
import os
import sys
import tempfile
from pathlib import Path

import torch

from lanewise import _core
from lanewise._base.files import data_folder
from lanewise._torch import building

_PACKAGE = Path(_core.__file__).parent
_ROOT = _PACKAGE / "_bridge_source"


def _installed() -> building.Installed:
    return building.Installed(
        Path(torch.__file__).parent, str(torch.__version__), torch.version.git_version
    )


def find() -> Path:
    """The one in the package, or else the place of the user's own, which may not be built yet."""
    name = building.library_name(_ROOT, _installed())
    shipped = _PACKAGE / "_bridges" / name
    return shipped if os.path.exists(shipped) else data_folder() / "bridges" / name


@functools.cache
def connect() -> None:
    installed, library = _installed(), find()
    if os.path.exists(library):
        _core.connect_torch(str(library))
        return

    print(f"lanewise: building the bridge to PyTorch {installed.version}, once", file=sys.stderr)
    with tempfile.TemporaryDirectory() as spare:
        try:
            building.build(_ROOT, installed, library)
        except OSError:  # With no folder to keep it in, it serves this process alone.
            library = Path(spare) / library.name
            building.build(_ROOT, installed, library)
        _core.connect_torch(str(library))
