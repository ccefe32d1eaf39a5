"""Names and builds the bridge library for the installed PyTorch.

CMake runs this file as a script, so it imports neither Lanewise nor PyTorch. A root is a folder
that holds the bridge's sources under `src/` and `include/`.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import runpy
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple


class Installed(NamedTuple):
    """A PyTorch."""

    folder: Path
    version: str
    commit: str

    @property
    def minor(self) -> tuple[int, ...]:
        return tuple(int(part) for part in re.findall(r"\d+", self.version)[:2])


def _sources(root: Path) -> list[Path]:
    """The bridge's own files, and the project's headers that they include."""
    found = sorted((root / "src/bridge").glob("*.?pp"))
    for path in found:
        for name in re.findall(r'#include "(.+)"', path.read_text()):
            header = root / ("include" if name.startswith("lanewise/") else "src") / name
            if header not in found:
                found.append(header)
    return found


def library_name(root: Path, torch: Installed) -> str:
    """Names all that the library depends on, so that a stale one is never loaded.

    The releases of one minor version share an ABI. Any other build has only its own.
    """
    is_release = re.fullmatch(r"[\d.]+(\+(cpu|cu\d+|rocm[\d.]+|xpu))?", torch.version)
    digest = hashlib.sha256(b"" if is_release else f"{torch.version} {torch.commit}".encode())
    for path in _sources(root):
        digest.update(path.read_bytes())
    minor = ".".join(map(str, torch.minor))
    return f"torch-{minor}-{sysconfig.get_config_var('SOABI')}-{digest.hexdigest()[:16]}.so"


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "c++")


def build(root: Path, torch: Installed, library: Path) -> None:
    """Publishes the library by a rename, so that racing processes each see a whole one."""
    library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        built = Path(folder) / library.name
        # As one unit, since most of the time goes on PyTorch's headers.
        units = [path.name for path in sorted((root / "src/bridge").glob("*.cpp"))]
        command = [
            *compiler(),
            *("-std=c++20", "-O2", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden", "-s"),
            *("-fno-plt", f"-I{root / 'src'}", f"-I{root / 'include'}"),
            f"-isystem{torch.folder / 'include'}",
            f"-isystem{sysconfig.get_path('include')}",
            *("-xc++", "-", "-xnone"),
            *(f"-L{torch.folder / 'lib'}", "-lc10", "-ltorch_cpu", "-ltorch_python"),
            f"-o{built}",
        ]
        text = "".join(f'#include "bridge/{unit}"\n' for unit in units)
        try:
            subprocess.run(command, input=text, check=True, capture_output=True, text=True)
        except OSError as error:
            raise RuntimeError(
                f"tensors need a bridge to PyTorch {torch.version}, and the C++ compiler "
                f"'{command[0]}' cannot be run to build it; install g++, or set CXX"
            ) from error
        except subprocess.CalledProcessError as error:
            errors = [line for line in error.stderr.splitlines() if "error" in line][:10]
            raise RuntimeError(
                f"the bridge to PyTorch {torch.version} does not build. It needs a C++20 compiler "
                "and Python's headers.\n" + ("\n".join(errors) or error.stderr[-2000:])
            ) from None
        built.replace(library)


def _main(action: str, root: str, library: str = "") -> None:
    """`name` prints nothing where there is no PyTorch that Lanewise serves."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return
    folder = Path(spec.origin).parent
    facts = runpy.run_path(str(folder / "version.py"))
    torch = Installed(folder, facts["__version__"], facts["git_version"])
    releases = runpy.run_path(str(Path(__file__).with_name("releases.py")))
    if action == "build":
        build(Path(root), torch, Path(library))
    elif not releases["refusal"]("PyTorch", torch.version):
        print(library_name(Path(root), torch))


if __name__ == "__main__":
    _main(*sys.argv[1:])
