"""The command `lanewise`. Each module here is one of its subcommands."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Sequence

from lanewise import _core
from lanewise._command import cache, doctor, precompile, tune

_SUBCOMMANDS = {"doctor": doctor, "tune": tune, "precompile": precompile, "cache": cache}
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="lanewise", description="Fused pointwise kernels.")
    parser.add_argument("--version", action="version", version=f"lanewise {_core.VERSION}")
    subcommands = parser.add_subparsers(dest="subcommand", required=True)
    for name, module in _SUBCOMMANDS.items():
        module.declare(
            subcommands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    options = parser.parse_args(arguments)

    def say(message: object, *_: object) -> None:
        print(f"lanewise {options.subcommand}: {message}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = say  # type: ignore[assignment]
            return int(_SUBCOMMANDS[options.subcommand].run(options) or 0)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        say(error)
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return _INTERRUPTED
