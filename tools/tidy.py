"""Runs clang-tidy on every C++ file. Run with `make lint`.

One set of flags serves them all, since the bridge and the example are not part of the CMake build.
Most of the time goes on the standard headers, so a folder's files are first checked as one. If that
finds anything, which may be just two private names that clash, each is checked alone.
"""

from __future__ import annotations

import argparse
import importlib.util
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
# It is meant not to compile.
SKIPPED = ROOT / "tests/cpp/branching.cpp"
# These define functions that the C library or a neighbour defines too.
APART = [ROOT / "tests/cpp/launcher/freestanding.cpp", ROOT / "src/codegen/llvm/no_compiler.cpp"]


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name)
    return Path(spec.origin).parent


def compiler_flags() -> list[str]:
    libraries = [
        subprocess.check_output(["llvm-config-14", "--includedir"], text=True).strip(),
        sysconfig.get_path("include"),
        package_folder("nanobind") / "include",
        package_folder("numpy") / "_core/include",
        package_folder("torch") / "include",
    ]
    own = ["-std=c++20", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}"]
    own += [f'-DLANEWISE_{name}=""' for name in ("VERSION", "GENERATOR", "TEST_DATA")]
    return own + [f"-isystem{folder}" for folder in libraries]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", type=Path, help="by default, all of them")
    options = parser.parse_args()
    found = [path for top in ("tests", "src", "examples") for path in (ROOT / top).rglob("*.cpp")]
    files = options.files or [path for path in found if path != SKIPPED]
    flags = compiler_flags()

    def findings(path: Path, *others: Path) -> str:
        included = [f"-include{other}" for other in others]
        command = ["clang-tidy-14", "--quiet", str(path), "--", *flags, *included]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return (done.stdout or done.stderr or "clang-tidy failed") if done.returncode else ""

    def suspects(folder: Path) -> list[Path]:
        members = sorted(path for path in files if path.parent == folder and path not in APART)
        return members if len(members) <= 1 or findings(*members) else []

    with ThreadPoolExecutor(options.jobs) as pool:
        folders = dict.fromkeys(path.parent for path in files)
        alone = [path for group in pool.map(suspects, folders) for path in group]
        alone += [path for path in APART if path in files]
        reports = [report for report in pool.map(findings, alone) if report]
    print(*reports, sep="\n")
    clean = len(files) - len(reports)
    print(f"clang-tidy: {clean} of {len(files)} files are clean; {len(alone)} were checked alone")
    return 0 if clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
