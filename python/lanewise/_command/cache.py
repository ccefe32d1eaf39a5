"""Show the kernel cache on disk, or clear it."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

from lanewise import _core


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:,.0f} KiB"


def describe() -> Iterator[str]:
    folder, kernels, used, most, obstacle = _core.survey_cache()
    if folder:
        yield os.fsdecode(folder)
        yield f"{kernels:,} kernels in {_size(used)}, of at most {_size(most)}"
    if obstacle:
        yield f"new kernels are kept in memory only: {obstacle}"


def run(options: argparse.Namespace) -> None:
    if options.action == "clear":
        _core.clear_cache()
    print(*describe(), sep="\n")
