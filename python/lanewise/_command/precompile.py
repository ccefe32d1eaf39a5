"""Compile recorded kernels, or a module's formulas, into a bundle for LANEWISE_BUNDLE."""

from __future__ import annotations

import argparse
from pathlib import Path

from lanewise import _core
from lanewise._base import devices, files

_MOST_JOBS = 1024
#: Other names for a target.
_TARGETS = {"aarch64": "neon", "arm64": "neon"}
_NAMES = ["native", *_core.isa_table(), *_TARGETS]


def _target(name: str) -> str:
    try:
        _core.check_architecture(ascii(name)[1:-1])
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if name not in _NAMES and not devices.is_architecture(name):
        raise argparse.ArgumentTypeError(
            f"invalid choice: {name!r} (choose from {', '.join(_NAMES)}, "
            "or such as sm_90 or dav-2201)"
        )
    return name


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        type=Path,
        metavar="RECORD",
        help="a record, or a bundle to compile again",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="BUNDLE")
    parser.add_argument(
        "--target",
        action="extend",
        nargs="+",
        type=_target,
        help=f"{', '.join(_NAMES)}, a GPU's architecture, such as sm_90, or for Ascend dav-2201 "
        "(A2 and A3) or dav-3510 (A5); by default, those of the bundles that are given, or else "
        "this machine's processor",
    )
    parser.add_argument(
        "--module", action="append", default=[], help="a module of formulas: a name, or a .py file"
    )
    parser.add_argument(
        "--dtypes",
        action="extend",
        nargs="+",
        metavar="DTYPE",
        choices=_core.DTYPES,
        help="for --module",
    )
    parser.add_argument("-j", "--jobs", type=int, help="processes; by default, one for each core")


def _check(options: argparse.Namespace) -> None:
    if not options.sources and not options.module:
        raise ValueError("give a record, or --module and --dtypes")
    if bool(options.module) != bool(options.dtypes):
        raise ValueError("--module and --dtypes go together")
    if options.jobs is not None and not 1 <= options.jobs <= _MOST_JOBS:
        raise ValueError(f"--jobs is {options.jobs}; expected 1 to {_MOST_JOBS}")


def run(options: argparse.Namespace) -> None:
    from lanewise._deploy import compiling, lines, modules

    _check(options)
    found: list[lines.Line] = []
    bundled: list[str] = []
    for source in options.sources:
        more, targets = lines.read(source)
        found += more
        bundled += targets
    for module in options.module:
        found += modules.read(module, options.dtypes)
    if not found:
        raise ValueError("there is no kernel to compile")
    names = options.target or bundled or ["native"]
    targets = sorted({_core.host_isa() if x == "native" else _TARGETS.get(x, x) for x in names})
    files.check_writable(options.output)
    if options.output.exists() and not lines.may_be_bundle(options.output):
        raise ValueError(f"{options.output} is not a bundle, and is not replaced")
    bundle, kernels = compiling.make_bundle(found, targets, options.jobs or _core.pool_size())
    files.replace(options.output, bundle)
    print(
        f"Wrote {options.output}: {kernels} kernels for {', '.join(targets)}, {len(bundle):,} bytes"
    )
