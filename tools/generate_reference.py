"""Writes docs/reference.md from the docstrings of the public Python names. Run with `make ops`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lanewise as lw
from lanewise import _ops
from lanewise._formula.reductions import functions as reductions

PAGE = Path(__file__).parents[1] / "docs/reference.md"
OPENING = """# Python reference

`make ops` writes this page from the docstrings, which `help()` also shows. The elementwise ops,
such as `lw.exp`, have [a table of their own](ops.md#reference).
"""
#: By heading: the page that explains them, and the names.
SECTIONS = {
    "Array code": ("fuse.md", ["fuse"]),
    "Formulas": (
        "formulas.md",
        ["pointwise", "Pointwise", "cast", "promote", "grad", "index", "rand", "randn"],
    ),
    "Reductions": ("reductions.md", sorted(reductions.__all__)),
    "PyTorch": ("pytorch.md", ["enable", "disable", "use", "report", "Report", "OpReport"]),
    "Optimisers": ("optim.md", [f"optim.{name}" for name in lw.optim.__all__]),
    "Streams and programs": (
        "streams.md",
        ["prepare", "Program", "Context", "Stream", "Event", "capture", "Graph", "Trace"],
    ),
    "Plans and settings": ("running.md", ["Config", "Plan", "stats", "empty_pool"]),
    "Deploying": ("deploying.md", ["record", "Record", "load_bundle"]),
}


def _parameters(function: Any, *, is_method: bool = False) -> str:
    """Without annotations, which are mostly `Any`. Empty for a class that only Lanewise makes."""
    try:
        given = list(inspect.signature(function).parameters.values())[is_method:]
    except ValueError:
        return "" if isinstance(function, type) else "(...)"
    if isinstance(function, type) and "_core." in "".join(str(x.annotation) for x in given):
        return ""
    return str(inspect.Signature([x.replace(annotation=x.empty) for x in given]))


def _text(thing: Any) -> str:
    """`make test` runs the examples where they stand."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)


def _members(kind: type) -> Iterator[str]:
    """A table of those that have docstrings, and a line of the rest."""
    rows, others = [], []
    for name, member in vars(kind).items():
        is_method = inspect.isroutine(member)
        # PyTorch gives an optimiser's class a `step` of its own when the first is made.
        is_private = name.startswith("_") or hasattr(member, "hooked")
        if is_private or not (is_method or isinstance(member, property)):
            continue
        shown = f"`{name}{_parameters(member, is_method=True) if is_method else ''}`"
        text = " ".join(_text(member).partition("```")[0].split())
        if text and not text.startswith("(self)"):  # The extension gives a signature instead.
            rows.append(f"| {shown} | {text} |")
        else:
            others.append(shown)
    if rows:
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])
    if others:
        yield f"It {'also ' * bool(rows)}has {', '.join(others)}."


def _entry(name: str) -> str:
    package, _, last = name.rpartition(".")
    thing = getattr(lw.optim if package else lw, last)
    if not thing.__doc__:
        raise ValueError(f"lanewise.{name} has no docstring")
    parts = [f"### {name}", f"`lw.{name}{_parameters(thing)}`", _text(thing)]
    return "\n\n".join([*parts, *(_members(thing) if isinstance(thing, type) else ())])


def page() -> str:
    listed = {name for _, names in SECTIONS.values() for name in names}
    if missing := {*lw.__all__} - {*_ops.__all__} - listed:
        raise ValueError(f"no section has {', '.join(sorted(missing))}")
    parts = [OPENING.rstrip()]
    for heading, (guide, names) in SECTIONS.items():
        parts += [f"## {heading}", f"See [the guide]({guide}).", *map(_entry, names)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
