"""Where a user's files are kept."""

from __future__ import annotations

import os
from pathlib import Path


def data_folder() -> Path:
    """For what takes long to make again, and so is no part of a cache."""
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(data) / "lanewise"
