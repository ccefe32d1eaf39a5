"""PyTorch's functions and the methods of arrays, which a trace finds by their names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from lanewise._trace import frameworks, library, lookups, ops
from lanewise._trace.library import Function
from lanewise._trace.recording import ARITHMETIC

_KEYWORDS = {"x": "input", "self": "input"}


def call_torch(tracing: Any, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    name = function.__name__
    is_method = getattr(sys.modules["torch"].Tensor, name, None) is function
    if name.startswith("__"):
        return _call_dunder(tracing, name.strip("_"), function, args)
    plain = name.removeprefix("special_").removesuffix("_")
    found = library.for_method(plain) if is_method else library.for_torch(plain)
    found = found or lookups.find(tracing, name, is_pytorchs=True)
    return call_named(tracing, name, function, found, args, kwargs)


def _call_dunder(tracing: Any, name: str, function: Function, args: Sequence[Any]) -> Any:
    """An operator of a tensor that the function made of constants."""
    is_reflected = name not in ARITHMETIC and name.removeprefix("r") in ARITHMETIC
    op = ARITHMETIC.get(name.removeprefix("r") if is_reflected else name, name)
    if op not in ops.__all__:
        return tracing.dispatch(name, function, None, args, {})
    return tracing.dispatch(
        op,
        function,
        lambda a, b: getattr(ops, op)(*((b, a) if is_reflected else (a, b))),
        args,
        {},
    )


def call_named(
    tracing: Any,
    name: str,
    native: Function,
    found: Function | None,
    args: Any,
    kwargs: dict[str, Any],
) -> Any:
    def traced(*given: Any, **options: Any) -> Any:
        assert found is not None
        result = found(*given, **{_KEYWORDS.get(key, key): x for key, x in options.items()})
        if name == "Series.where":
            result._named_by = given[0]._named_by
        return result

    if found is None and frameworks.is_random(name):
        tracing.watcher.refuse_call(name, is_random=True)
    in_place = {"inplace": True} if name.endswith("_") or found is library.store else {}
    return tracing.dispatch(name, native, found and traced, args, kwargs | in_place)
