"""Where a user's files are kept, and how they are read and written."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any


def data_folder() -> Path:
    """For what takes long to make again, and so is no part of a cache."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(data) / "lanewise"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content and content[key] != value:
            raise ValueError(f"it has two values for {key!r:.40}")
        content[key] = value
    return content


def parse_json(text: str | bytes, format_name: str, version: int, what: str) -> dict[str, Any]:
    """Raises a ValueError, or a JSONDecodeError, unless it has this format, up to this version."""
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(content, dict) or content.get("format") != format_name:
        raise ValueError(f"it is not {what}")
    if content.get("version") not in range(1, version + 1):
        known = f"1 to {version}" if version > 1 else "1"
        raise ValueError(
            f"its version is {content.get('version')!r:.40}, and this release reads {known}"
        )
    return content


def check_writable(file: Path) -> None:
    """Makes its folder. Minutes of work must not end in a refusal."""
    if file.exists() and not file.is_file():
        raise ValueError(f"{file} is not a regular file")
    try:
        file.resolve().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=file.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"{file} cannot be written: {error.strerror}") from None


def replace(file: Path, data: bytes) -> None:
    """The file is replaced whole, or not at all. It keeps its permissions."""
    target = file.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder) / target.name
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise ValueError(f"{file} cannot be written: {error.strerror}") from None
