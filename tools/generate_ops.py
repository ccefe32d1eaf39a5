"""Writes each op's Python function, C++ function and line of the manual from the op table.

Run with `make ops`, after changing a file of src/ops/table/.
"""

from __future__ import annotations

import itertools
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from lanewise import _core

ROOT = Path(__file__).parents[1]
NOTICE = "Written by tools/generate_ops.py from the op table."


@dataclass
class Parameter:
    name: str
    #: As Python writes it.
    default: str | None
    by_keyword: bool

    @classmethod
    def parse(cls, spelling: str) -> Parameter:
        name, _, default = spelling.replace("?", "=None").lstrip("*").partition("=")
        return cls(name, default or None, spelling.startswith("*"))


@dataclass
class Function:
    """The rows that a user reaches by one name."""

    family: str
    name: str
    parameters: list[Parameter]
    takes_complex: bool
    #: The summary of each row: of those that give its results, and by the string that selects them.
    results: dict[str, str] = field(default_factory=dict)
    variants: dict[str, str] = field(default_factory=dict)
    keyword: str = ""

    @property
    def summary(self) -> str:
        summaries = list(self.results.values())
        return summaries[0] if len(summaries) == 1 else f"Two results: {' and '.join(summaries)}."

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.name for parameter in self.parameters)

    def signature(self, annotation: str, equals: str) -> str:
        keywords = [Parameter(self.keyword, "None", True)] if self.keyword else []
        words: list[str] = []
        for parameter in self.parameters + keywords:
            words += ["*"] if parameter.by_keyword and "*" not in words else []
            default = "" if parameter.default is None else equals + parameter.default
            words.append(parameter.name + annotation + default)
        return ", ".join(words)

    def description(self) -> str:
        others = (
            f' With `{self.keyword}="{k}"`: {s[0].lower()}{s[1:]}' for k, s in self.variants.items()
        )
        return self.summary + "".join(others)


def functions() -> list[Function]:
    found: dict[str, Function] = {}
    for family, row, spellings, summary, takes_complex in _core.op_table():
        name = re.split(r"[./]", row)[0]
        parameters = [Parameter.parse(spelling) for spelling in spellings]
        function = found.setdefault(name, Function(family, name, parameters, takes_complex))
        if "/" in row:
            function.keyword, value = row.partition("/")[2].split("=")
            function.variants.setdefault(value, summary)
        else:
            function.results[row] = summary
    return list(found.values())


def python_function(function: Function) -> str:
    rows = [f'"{row}"' for row in function.results]
    if function.keyword:
        choices = "".join(f'"{value}", ' for value in function.variants).rstrip()
        keyword = function.keyword
        rows = [f'variant({row}, "{keyword}", {keyword}, ({choices}))' for row in rows]
    calls = ", ".join(f"apply({row}, {function.arguments})" for row in rows)
    return (
        f"\n\ndef {function.name}({function.signature(': Any', ' = ')}) -> Any:\n"
        f'    """{function.description()}"""\n    return {calls}\n'
    )


def list_of_names(table: list[Function]) -> str:
    """Each module has it written out, since a type checker follows `import *` only then."""
    names = "".join(f'    "{name}",\n' for name in sorted(function.name for function in table))
    return f"__all__ = [\n{names}]\n"


def recording_module(table: list[Function]) -> str:
    """The functions that record each op."""
    return (
        f'"""{NOTICE}"""\n\n# fmt: off\n# ruff: noqa: E501, RUF022\n\nfrom typing import Any\n\n'
        "from lanewise._trace.recording import apply, variant\n\n"
        + list_of_names(table)
        + "".join(map(python_function, table))
    )


def formula_module(table: list[Function]) -> str:
    """The same as formulas, which also take arrays."""
    names = sorted(function.name for function in table)
    return (
        f'"""{NOTICE}"""\n\n# ruff: noqa: RUF022\n\n'
        "from lanewise._formula.decorator import op\nfrom lanewise._trace import ops\n\n"
        + list_of_names(table)
        + "\n"
        + "".join(f"{name} = op(ops.{name})\n" for name in names)
    )


def cpp_functions(function: Function) -> str:
    spelled = {None: "", "None": " = std::nullopt", "False": " = false", "True": " = true"}
    declared = ", ".join(
        f"const Expr& {p.name}{spelled.get(p.default, f' = {p.default}')}"
        for p in function.parameters
    )

    def define(name: str, summary: str, rows: list[str]) -> str:
        calls = ", ".join(f'detail::apply("{row}", {{{function.arguments}}})' for row in rows)
        kind, value = ("Expr", calls) if len(rows) == 1 else ("std::array<Expr, 2>", f"{{{calls}}}")
        comment = textwrap.fill(summary, 100, initial_indent="/// ", subsequent_indent="/// ")
        return f"\n{comment}\ninline {kind} {name}({declared}) {{\n  return {value};\n}}\n"

    return define(function.name, function.summary, list(function.results)) + "".join(
        define(
            f"{function.name}_{value}",
            summary,
            [f"{row}/{function.keyword}={value}" for row in function.results],
        )
        for value, summary in function.variants.items()
    )


def cpp_header(table: list[Function]) -> str:
    return (
        f'// {NOTICE}\n#pragma once\n\n#include <array>\n\n#include "lanewise/expr.hpp"\n\n'
        "namespace lanewise {\n// clang-format off\n"
        + "".join(map(cpp_functions, table))
        + "\n// clang-format on\n}  // namespace lanewise\n"
    )


def manual_row(function: Function) -> str:
    call = f"`{function.name}({function.signature('', '=')})`"
    return f"| {call}{' †' if function.takes_complex else ''} | {function.description()} |\n"


def manual_page(table: list[Function], page: str) -> str:
    sections = "".join(
        f"### {family}\n\n| Op | Result |\n|---|---|\n" + "".join(map(manual_row, members)) + "\n"
        for family, members in itertools.groupby(table, lambda function: function.family)
    )
    return page.partition("## Reference\n")[0] + "## Reference\n\n" + sections.rstrip() + "\n"


def generated() -> dict[Path, str]:
    table = functions()
    page = ROOT / "docs/ops.md"
    return {
        ROOT / "python/lanewise/_ops.py": formula_module(table),
        ROOT / "python/lanewise/_trace/ops.py": recording_module(table),
        ROOT / "include/lanewise/ops.hpp": cpp_header(table),
        page: manual_page(table, page.read_text()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
