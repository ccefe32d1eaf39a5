"""The class of the stand-ins for CuPy's arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._fuse.gpu import functions
from lanewise._fuse.gpu.session import states
from lanewise._fuse.handing import Function

_OF_THE_FORM = ("dtype", "flags", "itemsize", "nbytes", "ndim", "shape", "size", "strides")
_GIVING_ARRAYS = ("T", "mT", "imag", "real")
#: Special methods that read no element, or that making a stand-in needs.
_INHERITED = frozenset(
    f"__{name}__"
    for name in """array_finalize class class_getitem delattr dir dlpack_device getattribute hash
    init init_subclass len new subclasshook""".split()  # noqa: SIM905
)


def call(
    array: Any, name: str, written: Function | None, native: Function, args: Any, kwargs: Any
) -> Any:
    """`array` is among the arguments. It may have become real since the method was looked up."""
    if (state := states.get(id(array))) is None:
        return native(*args, **kwargs)
    attempt = written and functools.partial(functions.attempt, written)
    return state.session.call(name, attempt, native, args, kwargs)


def _make_real(array: Any, reason: str) -> None:
    if (state := states.get(id(array))) is not None:
        state.session.close(reason)


def _method(name: str, native: Function) -> Function:
    written = functions.METHODS.get(name)
    return lambda *args, **kwargs: call(args[0], name, written, native, args, kwargs)


def _attribute(name: str) -> property:
    get = operator.attrgetter(name)
    if name in _GIVING_ARRAYS:
        return property(lambda x: call(x, name, functions.METHODS.get(name), get, (x,), {}))

    def of_real_array(array: Any) -> Any:
        _make_real(array, f".{name} needs a real array")
        return get(array)

    return property(of_real_array)


def _set_attribute(array: Any, name: str, value: object) -> None:
    _make_real(array, f"a change of .{name}")
    setattr(array, name, value)


def _array_ufunc(array: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    is_known = method == "__call__" and name in functions.UFUNCS and getattr(np, name) is ufunc
    written = functions.FUNCTIONS[name] if is_known else None
    return call(array, name, written, getattr(ufunc, method), inputs, kwargs)


def _array_function(array: Any, function: Function, _: Any, args: Any, kwargs: Any) -> Any:
    name = function.__name__
    written = functions.FUNCTIONS.get(name) if getattr(np, name, None) is function else None
    return call(array, name, written, function, args, kwargs)


def _run_kernel(array: Any, kernel: Function, *args: Any, **kwargs: Any) -> Any:
    """CuPy asks each operand first. Only another thread calls a kernel that is not wrapped."""
    _make_real(array, "a kernel of CuPy's is given a stand-in")
    return kernel(*args, **kwargs)


def _call_formula(
    array: Any, run: Function, trace: _core.Trace, operands: Sequence[Any], config: object
) -> Any:
    """`run` takes the operands, and makes the call at once."""

    def written(session: Any, given: Any) -> Any:
        return functions.formula(session, trace, given)

    may_defer = config is None and not _core.calls_are_deferred()
    return call(array, trace.name, written if may_defer else None, run, (operands,), {})


@functools.cache
def class_of_stand_ins(base: Any) -> type:
    """It adds no room to CuPy's class, so that an instance can change from one to the other."""
    members: dict[str, Any] = {}
    for name in dir(base):
        is_special = name.startswith("__") and name not in _INHERITED
        if callable(member := getattr(base, name)):
            if is_special or not name.startswith("_"):
                members[name] = _method(name, member)
        elif name == "__cuda_array_interface__" or not (name[0] == "_" or name in _OF_THE_FORM):
            members[name] = _attribute(name)
    own = {
        "__slots__": (),
        "__module__": base.__module__,
        "__class__": property(lambda _: base),
        "__hash__": base.__hash__,
        "__array_function__": _array_function,
        "__array_ufunc__": _array_ufunc,
        "__cupy_override_elementwise_kernel__": _run_kernel,
        "__iter__": lambda x: map(functools.partial(operator.getitem, x), range(len(x))),
        "__setattr__": _set_attribute,
        "_call_formula": _call_formula,
    }
    return type(base.__name__, (base,), members | own)
