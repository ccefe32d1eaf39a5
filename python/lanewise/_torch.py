"""Finds or builds the bridge library for the installed PyTorch. The only importer of `torch`.

`python -m lanewise._torch` builds it into the installed package, ahead of its first use.
"""

from __future__ import annotations

import functools
import hashlib
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import torch

from lanewise import _core

_PACKAGE = Path(_core.__file__).parent
_SOURCES = _PACKAGE / "_bridge_source"
_TORCH = Path(torch.__file__).parent


def _library_name() -> str:
    """Names all that the library depends on, so that a stale one is never loaded."""
    digest = hashlib.sha256(f"{torch.__version__} {torch.version.git_version}".encode())
    for path in sorted(_SOURCES.rglob("*.?pp")):
        digest.update(path.read_bytes())
    return f"torch-{sysconfig.get_config_var('SOABI')}-{digest.hexdigest()[:16]}.so"


def _user_folder() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(data) / "lanewise" / "bridges"


def _build(library: Path) -> None:
    """Publishes the library by a rename, so that racing processes each see a whole one."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        built = Path(folder) / library.name
        command = [
            *compiler,
            *("-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden", "-s"),
            f"-I{_SOURCES}",
            f"-isystem{_TORCH / 'include'}",
            f"-isystem{sysconfig.get_path('include')}",
            str(_SOURCES / "bridge" / "bridge.cpp"),
            *(f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu", "-ltorch_python"),
            f"-o{built}",
        ]
        try:
            subprocess.run(command, check=True, capture_output=True, text=True)
        except OSError as error:
            raise RuntimeError(
                f"tensors need a bridge to PyTorch {torch.__version__}, and the C++ compiler "
                f"'{compiler[0]}' cannot be run to build it; install g++, or set CXX"
            ) from error
        except subprocess.CalledProcessError as error:
            raise RuntimeError(
                f"the bridge to PyTorch {torch.__version__} does not build:\n{error.stderr[-2000:]}"
            ) from None
        built.replace(library)


@functools.cache
def connect() -> None:
    """Loads the bridge, and builds it first if this PyTorch has none."""
    if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 13):
        raise RuntimeError(f"tensors need PyTorch 2.13 or later, not {torch.__version__}")
    name = _library_name()
    for library in (_PACKAGE / "_bridges" / name, _user_folder() / name):
        if os.path.exists(library):
            _core.connect_torch(str(library))
            return

    print(f"lanewise: building the bridge to PyTorch {torch.__version__}, once", file=sys.stderr)
    with tempfile.TemporaryDirectory() as spare:
        try:
            library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _build(library)
        except OSError:  # With no folder to keep it in, it serves this process alone.
            library = Path(spare) / name
            _build(library)
        _core.connect_torch(str(library))


if __name__ == "__main__":
    target = _PACKAGE / "_bridges" / _library_name()
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        _build(target)
