"""Tells the objects of other libraries, and never imports one to do so."""

from __future__ import annotations

import sys


def is_instance(value: object, module: str, *classes: str) -> bool:
    """If the library is not imported, nothing can be one of its objects."""
    library = sys.modules.get(module)
    return isinstance(value, tuple(getattr(library, name, ()) for name in classes))


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))
