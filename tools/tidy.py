"""Runs clang-tidy on every C++ file. Run with `make lint`.

One set of flags serves them all, since the bridge and the example are not part of the CMake build.
Most of the time would go on the libraries' headers, so a plugin keeps the checks out of those, and
many files are first checked as one. If that finds anything, which may be just two private names
that clash, each of their folders is checked as one, and then each file alone.
"""

from __future__ import annotations

import argparse
import importlib.util
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
# It is meant not to compile.
SKIPPED = ROOT / "tests/cpp/branching.cpp"
PLUGIN = ROOT / "tools/tidy_scope.cpp"
# Each file is in the first group that has a folder above it, or else alone. The slowest come first.
GROUPS = [
    ["src/bridge", "tests/cuda/stand_in"],
    ["tests/ascend/stand_in"],
    ["tests/cpp/aarch64"],
    ["tests/cpp/fuzz"],
    ["tests/cuda/fake"],
    ["tests/ascend/fake", "tests/ascend/model"],
    ["tests/cpp/launcher", "tests/cuda", "tests/ascend"],
    ["tests/cpp"],
    ["src/python", "src/takeover"],
    ["src/backends", "src/call", "src/stream", "src/program", "src/api"],
    ["src/codegen", "src/store", "src/runtime", "src/binder"],
    ["src/ops/table"],
    ["src/base", "src/ir", "src/ops", "src/plan", "src/graph"],
]
# These define functions that the C library or a neighbour defines too.
APART = [
    ROOT / "tests/cpp/launcher/freestanding.cpp",
    ROOT / "src/codegen/llvm/no_compiler.cpp",
    ROOT / "src/binder/ascend/aicpu.cpp",
]


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(name)
    return Path(next(iter(spec.submodule_search_locations)))


def llvm_headers() -> str:
    return subprocess.check_output(["llvm-config-14", "--includedir"], text=True).strip()


def built_plugin() -> Path:
    library = ROOT / "build/tidy_scope.so"
    if not library.exists() or library.stat().st_mtime < PLUGIN.stat().st_mtime:
        library.parent.mkdir(exist_ok=True)
        flags = ["-std=c++17", "-shared", "-fPIC", "-fno-rtti", f"-isystem{llvm_headers()}"]
        subprocess.run(["g++", *flags, PLUGIN, "-o", library], check=True)
    return library


def compiler_flags() -> list[str]:
    libraries = [
        llvm_headers(),
        sysconfig.get_path("include"),
        package_folder("nanobind") / "include",
        package_folder("numpy") / "_core/include",
        package_folder("nvidia") / "cu13/include",
        package_folder("torch") / "include",
    ]
    # The libraries' templates that are never used are most of what there is to check.
    own = ["-std=c++20", "-fdelayed-template-parsing", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}"]
    own += [f'-DLANEWISE_{name}=""' for name in ("VERSION", "GENERATOR", "TEST_DATA", "AICPU")]
    own += [f'-DMODEL_{name}=""' for name in ("COMPILER", "FOLDER")]
    own += [f'-DFAKE_{name}=""' for name in ("COMPILER", "FLAGS", "KERNELS", "SOURCES")]
    return own + [f"-isystem{folder}" for folder in libraries]


def group_of(path: Path) -> object:
    holding = (
        place
        for place, folders in enumerate(GROUPS)
        if path not in APART and any(path.is_relative_to(ROOT / folder) for folder in folders)
    )
    return next(holding, path)


def split(files: list[Path], key: Callable[[Path], object]) -> list[list[Path]]:
    parts: dict[object, list[Path]] = {}
    for path in files:
        parts.setdefault(key(path), []).append(path)
    return list(parts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", nargs="*", type=Path, help="by default, all of them")
    options = parser.parse_args()
    found = [path for top in ("tests", "src", "examples") for path in (ROOT / top).rglob("*.cpp")]
    files = options.files or [path for path in found if path != SKIPPED]
    flags = compiler_flags()
    tidy = ["clang-tidy-14", "--quiet", f"--load={built_plugin()}"]

    def findings(path: Path, *others: Path) -> str:
        included = [f"-include{other}" for other in others]
        command = [*tidy, str(path), "--", *flags, *included]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return (done.stdout or done.stderr or "clang-tidy failed") if done.returncode else ""

    def check(unit: list[Path]) -> list[str]:
        report = findings(*unit)
        if not report or len(unit) == 1:
            return [report] if report else []
        print(f"Checking {len(unit)} files apart, after: {report[:300]}", flush=True)
        folders = split(unit, lambda path: path.parent)
        parts = folders if len(folders) > 1 else [[path] for path in unit]
        return [each for part in parts for each in check(part)]

    units = split(sorted(path.absolute() for path in files), group_of)
    units.sort(
        key=lambda unit: place if isinstance(place := group_of(unit[0]), int) else len(GROUPS)
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        reports = [report for some in pool.map(check, units) for report in some]
    print(*reports, sep="\n")
    clean = len(files) - len(reports)
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return 0 if clean == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
