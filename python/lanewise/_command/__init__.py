"""The command `lanewise`. Each module here is one of its subcommands."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from lanewise import _core
from lanewise._command import tune

_SUBCOMMANDS = {"tune": tune}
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
    try:
        return int(_SUBCOMMANDS[options.subcommand].run(options) or 0)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"lanewise {options.subcommand}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"lanewise {options.subcommand}: interrupted", file=sys.stderr)
        return _INTERRUPTED
