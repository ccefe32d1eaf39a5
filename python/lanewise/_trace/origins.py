"""Whose code an object is, which decides whether it is followed, called or refused."""

from __future__ import annotations

import enum
import functools
import logging
import os
import re
import sys
import types
from typing import Any

import numpy as np

#: Their functions give the same for the same arguments, but for those that are named below.
_STEADY = {
    *("numpy", "scipy", "torch", "ml_dtypes", "pandas", "xarray", "dask", "mpmath", "sympy"),
    *("lanewise", "builtins", "math", "cmath", "operator", "functools", "itertools", "collections"),
    *(
        "abc",
        "bisect",
        "configparser",
        "contextvars",
        "contextlib",
        "copy",
        "dataclasses",
        "decimal",
        "enum",
        "fractions",
        "json",
    ),
    *("logging", "numbers", "re", "statistics", "string", "struct", "types", "typing", "warnings"),
}
_UNSTEADY = re.compile(
    r"open|input|eval|exec|load\w*|save\w*|fromfile|genfromtxt|read_\w+|now|today|seterr\w*"
    r"|set_(?!grad_enabled)\w+"
)
#: Py_TPFLAGS_IMMUTABLETYPE, which no class that is written in Python has.
_IMMUTABLE = 1 << 8
#: These ask for a setting, so each call asks again.
_SETTINGS = re.compile(r"is_\w+|are_\w+|get_\w+|geterr|getenv")
#: What cannot change, and has nothing inside it to watch.
_PLAIN = (str, bytes, bool, type(None), type(...), type(NotImplemented), range, frozenset)
_PLAIN_NAMES = {
    "torch": ("dtype", "device", "layout", "memory_format", "Size", "finfo", "iinfo"),
    "fractions": ("Fraction",),
    "decimal": ("Decimal",),
}


class Followed:
    """A callable of Lanewise's that means just what `__wrapped__` does."""

    __wrapped__: Any


def module_of(thing: Any) -> str:
    """Of a function's code, whatever `functools.wraps` has made it say."""
    if isinstance(thing, types.FunctionType):
        return str(thing.__globals__.get("__name__") or "__main__")
    if isinstance(thing, types.ModuleType):
        return thing.__name__
    if isinstance(thing, types.MethodType):
        return module_of(thing.__func__)
    if isinstance(thing, types.BuiltinFunctionType | types.MethodWrapperType):
        owner = thing.__self__
        if owner is not None and not isinstance(owner, types.ModuleType):
            return module_of(owner if isinstance(owner, type) else type(owner))
    if isinstance(thing, np.ufunc):
        return "numpy"
    kind = thing if isinstance(thing, type) else type(thing)
    if kind.__module__ == "builtins" and not kind.__flags__ & _IMMUTABLE:
        return "__main__"  # It was defined by `exec`, among globals with no name.
    is_named = isinstance(thing, type) or hasattr(thing, "__name__")
    return str(getattr(thing, "__module__", None) if is_named else "") or type(thing).__module__


def _package_of(thing: object) -> str:
    module = module_of(thing)
    return (module if module not in ("None", "") else type(thing).__module__).partition(".")[0]


def is_library(thing: object) -> bool:
    """Lanewise does not follow a library's code. It follows any other that is written in Python."""
    package = _package_of(thing)
    return package in _STEADY or _is_standard(package)


@functools.cache
def _is_standard(package: str) -> bool:
    """A user's `signal.py` has the name of one."""
    folder = os.path.dirname(os.__file__)
    file = getattr(sys.modules.get(package), "__file__", None) or folder
    return package in sys.stdlib_module_names and file.startswith(folder)


def is_random(thing: object) -> bool:
    return bool({"random", "_random", "secrets"} & {*module_of(thing).split(".")})


def is_steady(thing: object, name: str = "") -> bool:
    is_known = _package_of(thing).removeprefix("_") in _STEADY or name == "getenv"
    return is_known and not is_random(thing) and not _UNSTEADY.fullmatch(name)


def has_state(function: object) -> bool:
    """Whether it may give something else for the same arguments, and so is asked at each call."""
    return is_cached(function) or bool(_SETTINGS.fullmatch(getattr(function, "__name__", "")))


def is_plain(value: object) -> bool:
    """Whether the function gets it as it is, and the trace holds for equal ones."""
    if isinstance(value, type):
        is_marker = issubclass(value, BaseException | enum.Enum)
        return is_marker or (is_library(value) and is_steady(value, value.__name__))
    kind = type(value)
    return (
        issubclass(kind, (*_PLAIN, enum.Enum, np.dtype, np.finfo, np.iinfo, logging.Logger))
        or kind in (object, slice, re.Pattern, types.UnionType)
        or kind.__module__ == "typing"
        or kind.__name__ in _PLAIN_NAMES.get(kind.__module__, ())
    )


def is_cached(function: object) -> bool:
    return isinstance(function, functools._lru_cache_wrapper)


def calls_back(function: object) -> bool:
    """Whether it only hands its arguments on, so that stand-ins can go through it."""
    module = module_of(function).removeprefix("_").partition(".")[0]
    packages = ("functools", "itertools", "operator", "logging", "warnings", "typing")
    return module in packages and not is_cached(function)
