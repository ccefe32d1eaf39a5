"""The attributes of a formula's stand-ins, such as `x.dtype`, `x.shape` and the method `x.abs`."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from lanewise._trace import byte_order, frameworks, library, lookups, named_calls, ops, series
from lanewise._trace.values import Array, Number, Value

#: These attributes read no element of an array.
_OF_THE_OBJECT = {"dim", "grad", "is_leaf", "ndim", "nelement", "numel", "shape", "size"}


def attribute(tracing: Any, value: Value, name: str) -> Any:
    if isinstance(value, Number):
        if value._read is not None and hasattr(value._kind, name):
            return _native_attribute(tracing, value, name)
        if name in ("real", "imag") or name == "conjugate":
            found = getattr(ops, name.replace("conjugate", "conj"))
            return found(value) if name != "conjugate" else functools.partial(found, value)
        if name == "dtype" or library.for_method(name) is None:
            raise AttributeError(f"'{value._kind.__name__}' object has no attribute '{name}'")
    else:
        assert isinstance(value, Array)
        if name == "dtype" or (hasattr(np.ndarray, name) and library.for_method(name)):
            byte_order.check(name, [value])
        if (fact := _fact(tracing, value, name)) is not NotImplemented:
            return fact
        is_its_own = (
            not hasattr(value._form.kind, name)
            and library.for_method(name.removesuffix("_")) is None
        )
        if value._origin is not None and (is_its_own or name in _OF_THE_OBJECT):
            return tracing.watcher.attribute(value._origin, name)
    kind = value._form.kind if isinstance(value, Array) else value.__class__
    method = None if name.startswith("_") else library.for_method(name.removesuffix("_"))
    if method is None and hasattr(kind, name):
        method = lookups.find(tracing, name, is_pytorchs=tracing.form.is_tensor)
    if method is not None:
        native = functools.partial(frameworks.call_method, name)
        label = f"Series.{name}" if series.is_pandas(kind) else name
        return lambda *args, **kwargs: named_calls.call_named(
            tracing, label, native, method, (value, *args), kwargs
        )
    if not hasattr(kind, name):
        raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
    if isinstance(value, Array):
        series.check(f".{name}", [value], [value], is_traced=False)
    if frameworks.is_random(name):
        tracing.watcher.refuse_call(name, is_random=True)
    if value._read is None or name.endswith("_") or name in frameworks.WRITING_METHODS:
        if name in _OF_THE_OBJECT:
            words = f"a computed value has no '{name}' in a formula; ask an argument for its own"
            tracing.refuse(words, AttributeError)
        tracing.refuse_construct(f"'{name}' of a traced array", AttributeError)
    return _native_attribute(tracing, value, name)


def _native_attribute(tracing: Any, value: Value, name: str) -> Any:
    assert value._read is not None
    if not callable(
        getattr(value._form.kind if isinstance(value, Array) else value.__class__, name)
    ):
        return tracing.watcher.show(tracing.reads.attribute(value._read, name))
    native = functools.partial(frameworks.call_method, name)
    return lambda *args, **kwargs: tracing.dispatch(name, native, None, (value, *args), kwargs)


def _fact(tracing: Any, array: Array, name: str) -> Any:
    """What the signature says of it. NotImplemented for any other attribute."""
    if name in ("real", "imag", "dtype", "itemsize") and not hasattr(array._form.kind, name):
        series.check(f".{name}", [], [array], is_traced=False)
    if name in ("real", "imag"):
        return tracing.dispatch(
            name, operator.attrgetter(name), library.FUNCTIONS[name], [array], {}
        )
    if array._form.is_tensor:
        return frameworks.load_pytorch().fact(array, name)
    if name == "device" and hasattr(array._form.kind, name):
        return "cpu"
    if name not in ("dtype", "itemsize"):
        return NotImplemented
    dtype = np.dtype(array._type.dtype)
    return dtype if name == "dtype" else dtype.itemsize
