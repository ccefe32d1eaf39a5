"""Writes each op's Python function, C++ function and line of the manual from the op table.

Run with `make ops`, after changing src/ops/op.cpp.
"""

from __future__ import annotations

import re
from pathlib import Path

from lanewise import _core

ROOT = Path(__file__).parents[1]
NOTICE = "Written by tools/generate_ops.py from the op table."
Table = list[tuple[str, list[str], str]]


def declare(parameters: list[str], required: str, default: str) -> str:
    """A parameter list. A name that ends in "?" is optional."""
    return ", ".join(
        required.format(name.rstrip("?")) + (default if name.endswith("?") else "")
        for name in parameters
    )


def python_module(table: Table) -> str:
    names = "".join(f'    "{name}",\n' for name in sorted(row[0] for row in table))
    text = (
        f'"""{NOTICE}"""\n\nfrom typing import Any\n\n'
        "from lanewise._source import pointwise\nfrom lanewise._tracing import apply\n\n"
        f"__all__ = [\n{names}]\n"
    )
    for name, parameters, summary in table:
        text += (
            f"\n\n@pointwise\ndef {name}({declare(parameters, '{}: Any', ' = None')}) -> Any:\n"
            f'    """{summary}"""\n    return apply("{name}", {declare(parameters, "{}", "")})\n'
        )
    return text


def cpp_header(table: Table) -> str:
    text = (
        f'// {NOTICE}\n#pragma once\n\n#include "lanewise/expr.hpp"\n\n'
        "namespace lanewise {\n// clang-format off\n"
    )
    for name, parameters, summary in table:
        declared = declare(parameters, "const Expr& {}", " = std::nullopt")
        text += (
            f"\n/// {summary}\ninline Expr {name}({declared}) {{\n"
            f'  return detail::apply("{name}", {{{declare(parameters, "{}", "")}}});\n}}\n'
        )
    return text + "\n// clang-format on\n}  // namespace lanewise\n"


def manual_page(table: Table, page: str) -> str:
    rows = "".join(
        f"| `{name}({declare(parameters, '{}', '=None')})` | {summary} |\n"
        for name, parameters, summary in table
    )
    heading = "| Op | Result |\n|---|---|\n"
    return re.sub(re.escape(heading) + r"(\|.*\n)*", lambda _: heading + rows, page)


def generated() -> dict[Path, str]:
    table = _core.op_table()
    page = ROOT / "docs/ops.md"
    return {
        ROOT / "python/lanewise/_ops.py": python_module(table),
        ROOT / "include/lanewise/ops.hpp": cpp_header(table),
        page: manual_page(table, page.read_text()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
