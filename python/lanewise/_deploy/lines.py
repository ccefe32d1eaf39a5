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
VERSION = 1
_MOST_BYTES = 1 << 30
_BUNDLE_START = b"lanewise bundle\n"


class Recipe(NamedTuple):
    """All that a kernel depends on, but for its target and how it steps through its operands."""

    framework: str
    default_float: str
    operands: tuple[str, ...]
    formula: str

    def lowered(self) -> _core.Recipe:
        return _core.Recipe(self.formula, self.framework, self.default_float, self.operands)


class Line(NamedTuple):
    name: str
    recipe: Recipe
    #: Each has a letter for each operand.
    access: tuple[str, ...]
    #: For messages.
    place: str

    def text(self) -> str:
        head = {"format": FORMAT, "version": VERSION, "name": self.name}
        return json.dumps(head | self.recipe._asdict() | {"access": self.access}) + "\n"


def _field(row: dict[str, Any], name: str, *, is_list: bool = False) -> Any:
    value = row.get(name)
    items = value if isinstance(value, list) else [value]
    if isinstance(value, list) != is_list or not all(
        isinstance(item, str) and item.isascii() for item in items
    ):
        found = f"is {value!r:.40}" if name in row else "is missing"
        raise ValueError(f"'{name}' {found}; expected {'a list of ' * is_list}ASCII text")
    return tuple(items) if is_list else value


def _line(text: str, place: str) -> Line:
    try:
        row = files.parse_json(text, FORMAT, VERSION, "a line of a Lanewise record")
    except json.JSONDecodeError as error:
        raise ValueError(
            f"it is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        ) from None
    recipe = Recipe(*(_field(row, name, is_list=name == "operands") for name in Recipe._fields))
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
