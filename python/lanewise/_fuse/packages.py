"""Whose code a module is, which decides whether that code may meet a stand-in."""

from __future__ import annotations

import enum
import functools
import os
import sys
from collections.abc import Mapping

from lanewise._core import Globals


class Kind(enum.Enum):
    #: Its code is followed, to find the arrays that it can reach.
    USERS = enum.auto()
    #: The standard library. It keeps no array of its own, and treats a stand-in as any object.
    STANDARD = enum.auto()
    #: A library that converts what it is given, or first asks for its class.
    ARRAYS = enum.auto()
    #: A library that may need a true ndarray, or keep one where it cannot be found.
    OTHER = enum.auto()
    #: It runs code, or reaches memory, in ways that cannot be followed.
    UNFOLLOWED = enum.auto()
    LANEWISE = enum.auto()


#: Py_TPFLAGS_IMMUTABLETYPE, which no class that is written in Python has.
_IMMUTABLE = 1 << 8
#: Stands for the module of a compiled class that claims to be the user's.
_COMPILED = "<compiled>"
_KINDS = {
    **dict.fromkeys(("numpy", "scipy", "uarray", "pandas"), Kind.ARRAYS),
    **dict.fromkeys(("builtins", "tqdm"), Kind.STANDARD),
    **dict.fromkeys(
        """asyncio cffi concurrent contextvars ctypes gc importlib inspect multiprocessing pdb queue
        runpy signal thread threading""".split(),  # noqa: SIM905
        Kind.UNFOLLOWED,
    ),
    **dict.fromkeys(("cupy", "cupyx"), Kind.OTHER),
    "lanewise": Kind.LANEWISE,
    _COMPILED: Kind.OTHER,
}


@functools.lru_cache(maxsize=1024)
def kind_of(module: str) -> Kind:
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    if not file:  # A package with no `__init__.py` has no file of its own.
        file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    if (known := _KINDS.get(package.removeprefix("_"))) is not None:
        return known
    if package == "__main__":
        return Kind.USERS
    is_beside_python = package in sys.builtin_module_names or file.startswith(
        os.path.dirname(os.__file__)
    )
    if package in sys.stdlib_module_names and is_beside_python and not is_installed:
        return Kind.STANDARD
    is_compiled = file.endswith(".so") or "cython" in package
    return Kind.OTHER if is_installed or is_compiled else Kind.USERS


def is_compiled(cls: type) -> bool:
    """Whether its attributes can never change."""
    return bool(cls.__flags__ & _IMMUTABLE)


def module_of(cls: type) -> str:
    """A class that `exec` or a factory made may claim a module of the standard library."""
    module = str(cls.__module__)
    if is_compiled(cls):
        return _COMPILED if kind_of(module) is Kind.USERS else module
    if kind_of(module) is not Kind.STANDARD:
        return module
    return module if getattr(sys.modules.get(module), cls.__name__, None) is cls else "__main__"


def takes_stand_ins(names: Mapping[str, object]) -> bool:
    """Whether the code with these globals can be told that a stand-in is an ndarray."""
    module = str(names.get("__name__"))
    return (
        type(names) is Globals  # A copy of a function that was followed.
        or module.startswith("lanewise._fuse")
        or kind_of(module) in (Kind.USERS, Kind.STANDARD)
    )
