"""The lines of a record, as a file or a bundle holds them."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lanewise import _core
from lanewise._base import files

FORMAT = "lanewise record"
#: The latest. A line is written in the earliest version that can hold it.
VERSION = 2
_MOST_BYTES = 1 << 30
_BUNDLE_START = b"lanewise bundle\n"


class Recipe(NamedTuple):
    """All that a kernel depends on, but for its target and how it steps through its operands."""

    framework: str
    default_float: str
    operands: tuple[str, ...]
    formula: str
    #: For a stage: the operands that each stage but the last was hoisted for, and its own number.
    hoisted: tuple[tuple[int, ...], ...] = ()
    stage: int = 0

    def lowered(self) -> _core.Recipe:
        return _core.Recipe(
            self.formula,
            self.framework,
            self.default_float,
            self.operands,
            self.hoisted,
            self.stage,
        )


class Line(NamedTuple):
    name: str
    recipe: Recipe
    #: Each has a letter for each operand.
    access: tuple[str, ...]
    #: For messages.
    place: str

    def text(self) -> str:
        fields = self.recipe._asdict()
        if not self.recipe.hoisted:
            del fields["hoisted"], fields["stage"]
        verbs = {word for clause in self.recipe.formula.split(";") for word in clause.split()[:1]}
        version = 2 if self.recipe.hoisted or verbs & {"rows", "seam"} else 1
        head = {"format": FORMAT, "version": version, "name": self.name}
        return json.dumps(head | fields | {"access": self.access}) + "\n"


def _field(row: dict[str, Any], name: str, *, is_list: bool = False) -> Any:
    value = row.get(name)
    items = value if isinstance(value, list) else [value]
    if isinstance(value, list) != is_list or not all(
        isinstance(item, str) and item.isascii() for item in items
    ):
        found = f"is {value!r:.40}" if name in row else "is missing"
        raise ValueError(f"'{name}' {found}; expected {'a list of ' * is_list}ASCII text")
    return tuple(items) if is_list else value


def _staging(row: dict[str, Any]) -> tuple[tuple[tuple[int, ...], ...], int]:
    def is_count(value: object) -> bool:
        return type(value) is int and 0 <= value < 1 << 16

    hoisted, stage = row.get("hoisted", []), row.get("stage", 0)
    if not isinstance(hoisted, list) or not all(
        isinstance(listed, list) and all(map(is_count, listed)) for listed in hoisted
    ):
        raise ValueError(f"'hoisted' is {hoisted!r:.40}; expected lists of operands' numbers")
    if not is_count(stage):
        raise ValueError(f"'stage' is {stage!r:.40}; expected a stage's number")
    return tuple(map(tuple, hoisted)), stage


def _line(text: str, place: str) -> Line:
    try:
        row = files.parse_json(text, FORMAT, VERSION, "a line of a Lanewise record")
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        ) from None
    recipe = Recipe(
        _field(row, "framework"),
        _field(row, "default_float"),
        _field(row, "operands", is_list=True),
        _field(row, "formula"),
        *_staging(row),
    )
    return Line(str(row.get("name", "")), recipe, _field(row, "access", is_list=True), place)


def parse(data: bytes, source: str) -> Iterator[Line]:
    """Raises a ValueError that names the line."""
    for number, text, is_torn in _core.split_record(data):
        place = f"{source}, line {number}"
        if is_torn:
            warnings.warn(f"{place} is cut short, and is left out", stacklevel=1)
            continue
        try:
            yield _line(text.decode(errors="replace"), place)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None


def may_be_bundle(file: Path) -> bool:
    """One that is empty or cut short may."""
    with file.open("rb") as stream:
        return _BUNDLE_START.startswith(stream.read(len(_BUNDLE_START)))


def read(file: Path) -> tuple[list[Line], list[str]]:
    """The lines of a record or a bundle, and the targets of a bundle."""
    try:
        with file.open("rb") as stream:
            start = stream.read(len(_BUNDLE_START))
            if start == _BUNDLE_START:
                bundle = _core.Bundle(os.fsencode(file))
                return list(parse(bundle.record(), f"the record in {file}")), bundle.targets
            data = start + stream.read(_MOST_BYTES)
    except OSError as error:
        raise ValueError(f"{file} cannot be read: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise ValueError(f"{file} is past the limit of {_MOST_BYTES} bytes")
    return list(parse(data, str(file))), []
