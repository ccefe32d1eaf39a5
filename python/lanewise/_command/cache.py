"""Show the kernel cache on disk, or clear it."""

from __future__ import annotations

import argparse
import os

from lanewise import _core


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:,.0f} KiB"


def describe() -> list[str]:
    folder, kernels, used, most, obstacle = _core.survey_cache()
    lines = [os.fsdecode(folder), f"{kernels:,} kernels in {_size(used)}, of at most {_size(most)}"]
    return lines * bool(folder) + [f"new kernels are kept in memory only: {obstacle}"] * bool(
        obstacle
    )


def run(options: argparse.Namespace) -> None:
    if options.action == "clear":
        _core.clear_cache()
    print(*describe(), sep="\n")
