"""Where a user's files are kept, and how they are written."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path


def data_folder() -> Path:
    """For what takes long to make again, and so is no part of a cache."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(data) / "lanewise"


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
