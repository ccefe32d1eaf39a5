"""The functions and methods of CuPy's that are deferred, by its rules where NumPy's differ.

Each takes the session first. One that meets a case that it lacks has noted nothing, and CuPy's own
is called in its place. So every error is CuPy's.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._fuse import formulas
from lanewise._fuse.gpu.session import Session, State, has_kernels, states
from lanewise._fuse.handing import Function

#: CuPy's kernels for these mean what NumPy's do. Its `//`, `%` and shifts, for example, do not.
_ON_COMPLEX_TOO = frozenset(
    "absolute add divide exp multiply negative positive square subtract".split()  # noqa: SIM905
)
_GIVING_BOOLS = frozenset(
    """equal greater greater_equal isfinite isinf isnan less less_equal logical_and logical_not
    logical_or logical_xor not_equal signbit""".split()  # noqa: SIM905
)
_ON_FLOATS_ONLY = frozenset(("ceil", "floor", "power", "reciprocal", "rint", "trunc"))
UFUNCS = frozenset(
    """arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_or bitwise_xor cbrt
    copysign cos cosh deg2rad exp2 expm1 fabs fmax fmin hypot invert log log10 log1p log2 maximum
    minimum rad2deg sin sinh sqrt tan tanh""".split()  # noqa: SIM905
).union(_ON_COMPLEX_TOO, _GIVING_BOOLS, _ON_FLOATS_ONLY)
#: The exponents for which `**` calls another ufunc.
_POWERS = {2: "square", 0.5: "sqrt", -1: "reciprocal"}
_WEAK = (bool, int, float, complex)


class _Lacking(Exception):  # noqa: N818
    """This case is left to CuPy."""


def _need(condition: object) -> None:
    if not condition:
        raise _Lacking


def attempt(written: Function, session: Session, args: Any, kwargs: dict[str, Any]) -> Any:
    try:
        return written(session, *args, **kwargs)
    except (_Lacking, TypeError, ValueError, IndexError, OverflowError):
        return NotImplemented


def _state_of(session: Session, array: object) -> State:
    state = states.get(id(array))
    if state is None or state.session is not session:
        raise _Lacking
    return state


def _kind_of(session: Session, operand: Any) -> Any:
    """All that promotion goes by: a dtype for an array, and the class of a number."""
    if type(operand) in _WEAK or isinstance(operand, np.number | np.bool_):
        return type(operand)
    return _state_of(session, operand).real.dtype


@functools.cache
def _result_dtype(cupy: Any, name: str, kinds: tuple[Any, ...]) -> np.dtype[Any] | None:
    """None unless CuPy and NumPy agree. CuPy launches nothing for arrays with no elements."""
    letters = {np.dtype(kind).kind for kind in kinds}
    typed = {np.dtype(kind) for kind in kinds if not any(kind is weak for weak in _WEAK)}
    has_floats = any(x.kind == "f" for x in typed)
    if (
        ("c" in letters and name not in _ON_COMPLEX_TOO)
        or (name in _ON_FLOATS_ONLY and not has_floats)
        # A result of bools would not show in which dtype the operands meet.
        or (name in _GIVING_BOOLS and len(typed) > 1 and letters != {"f"})
        or (name in _GIVING_BOOLS and "f" in letters and not has_floats)
    ):
        return None
    try:
        ours, theirs = (
            getattr(library, name)(
                *(library.empty(0, x) if isinstance(x, np.dtype) else x(1) for x in kinds)
            ).dtype
            for library in (np, cupy)
        )
    except (TypeError, ValueError):
        return None
    return ours if ours == theirs else None


@functools.cache
def _range_of(kinds: tuple[Any, ...]) -> range:
    """The Python integers that mean the same to both libraries, beside such operands."""
    limits = [np.iinfo(x) for x in (*kinds, np.int64) if np.dtype(x).kind in "iu"]
    return range(max(x.min for x in limits), min(x.max for x in limits) + 1)


def _apply(name: str, session: Session, *inputs: Any, out: Any = None) -> Any:
    kinds = tuple([_kind_of(session, x) for x in inputs])
    dtype: Any = _result_dtype(session.cupy, name, kinds)
    _need(dtype is not None and all(x in _range_of(kinds) for x in inputs if type(x) is int))
    trace = formulas.of_op(name, len(inputs))
    if out is not None:
        (out,) = out if type(out) is tuple else (out,)
        _need(np.can_cast(dtype, _state_of(session, out).real.dtype, "same_kind"))
        return _store(session, trace, inputs, out)
    _need(outputs := session.check(trace, (*inputs, None)))
    _need(shape := tuple(outputs[0][1]))
    # CuPy's results are row-major, whatever the order of the operands.
    made = session.new(session.cupy.ndarray(shape, dtype))
    session.add(trace, (*inputs, made), assigns=False)
    return made


def _store(
    session: Session, trace: _core.Trace, inputs: Sequence[Any], out: Any, *, is_new: bool = False
) -> Any:
    _need(out.ndim and session.check(trace, (*inputs, out)))
    session.add(trace, (*inputs, out), assigns=not is_new)
    return out


def _ufunc(name: str, session: Session, *args: Any, **options: Any) -> Any:
    count = getattr(np, name).nin
    _need(len(args) == count or (len(args) == count + 1 and not options))
    options = {"out": args[count]} if len(args) > count else options
    return _apply(name, session, *args[:count], **options)


def _power(session: Session, x: Any, y: Any, out: Any = None) -> Any:
    if type(y) in (int, float) and y in _POWERS and id(x) in states:
        is_square = y == 2 and type(y) is int and x.dtype.kind in "ic"
        if x.dtype.kind == "f" or is_square:
            return _apply(_POWERS[y], session, x, out=out)
    return _apply("power", session, x, y, out=out)


def _where(session: Session, condition: Any, x: Any, y: Any) -> Any:
    _need(_state_of(session, condition).real.dtype == bool)
    return _apply("where", session, condition, x, y)


def _clip(session: Session, a: Any, low: Any, high: Any, /, out: Any = None) -> Any:
    """CuPy ignores a bound that is NaN."""
    _need(_state_of(session, a).real.dtype.kind == "f")
    _need(type(low) in (int, float) and type(high) in (int, float) and low <= high)
    return _apply("clip", session, a, low, high, out=out)


def formula(session: Session, trace: _core.Trace, operands: Sequence[Any]) -> list[Any]:
    """A call of a `pointwise` formula, whose outputs may be None."""
    inputs, outs = operands[: len(trace.parameters)], operands[len(trace.parameters) :]
    for operand in operands:
        _need(operand is None or _kind_of(session, operand) is not None)
    _need(outputs := session.check(trace, operands))
    if any(out is not None for out in outs):
        _need(len(outs) == 1 and id(outs[0]) in states)
        return [_store(session, trace, inputs, outs[0])]
    made = [
        session.new(session.cupy.ndarray(tuple(shape), dtype, strides=tuple(strides)))
        for dtype, shape, strides in outputs
    ]
    session.add(trace, (*inputs, *made), assigns=False)
    return made


# Views. CuPy finds each one, and reads no element for it.


def _is_basic(index: Any) -> bool:
    for part in index if type(index) is tuple else (index,):
        bounds = (part.start, part.stop, part.step) if type(part) is slice else (part,)
        if part is not ... and not all(
            x is None or type(x) is int or isinstance(x, np.integer) for x in bounds
        ):
            return False
    return True


def _view(function: Function, session: Session, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    state = _state_of(session, array)
    _need(all(_is_basic(tuple(x) if type(x) is list else x) for x in (*args, *kwargs.values())))
    made = function(state.real, *args, **kwargs)
    if made is state.real:
        return array
    _need(made.size and state.memory.low <= made.data.ptr < state.memory.high)
    return session.stand_in(made, state.memory)


def _named_view(name: str, session: Session, /, *args: Any, **kwargs: Any) -> Any:
    if name in ("ravel", "reshape"):  # Otherwise they may copy.
        _need(args and _state_of(session, args[0]).real.flags.c_contiguous and not kwargs)
    return _view(getattr(session.cupy, name), session, *args, **kwargs)


def _viewing_method(name: str, session: Session, array: Any, /, *args: Any) -> Any:
    _need(name not in ("ravel", "reshape") or array.flags.c_contiguous)
    return _view(getattr(session.cupy.ndarray, name), session, array, *args)


def _get_item(session: Session, array: Any, index: Any) -> Any:
    _need(_is_basic(index))
    return _view(operator.getitem, session, array, index)


# Stores, copies and new arrays.


def _assign(session: Session, target: Any, value: Any, *, is_new: bool = False) -> Any:
    kind, dtype = np.dtype(_kind_of(session, value)).kind, target.dtype
    # A GPU has its own way with a float that no integer holds.
    _need((kind != "c" or dtype.kind == "c") and (kind != "f" or dtype.kind not in "iu"))
    if id(value) not in states:
        value = np.asarray(value, dtype)[()]
    return _store(session, formulas.of_cast(dtype), (value,), target, is_new=is_new)


def _set_item(session: Session, array: Any, index: Any, value: Any) -> None:
    if id(index) in states and id(value) not in states:
        _need(_state_of(session, index).real.dtype == bool and index.shape == array.shape)
        _need(type(value) in (int, float) and array.dtype.kind == "f")
        _store(session, formulas.of_op("where", 3), (index, value, array), array)
        return
    target = _get_item(session, array, index)
    # `a[i] += b` ends by assigning a view to itself.
    if id(value) not in states or _elements_of(session, value) != _elements_of(session, target):
        _assign(session, target, value)


def _elements_of(session: Session, array: Any) -> tuple[Any, ...]:
    real = _state_of(session, array).real
    return real.data.ptr, real.shape, real.strides, real.dtype


def _fill(session: Session, array: Any, value: Any) -> None:
    _need(id(value) not in states)
    _assign(session, array, value)


def _new(session: Session, real: Any, value: Any) -> Any:
    """With None, its elements get no values."""
    _need(real.size and has_kernels(real, session.gpu))
    made = session.new(real)
    return made if value is None else _assign(session, made, value, is_new=True)


def _made(value: Any, session: Session, shape: Any, dtype: Any = float, order: Any = "C") -> Any:
    _need(_is_basic(tuple(shape) if type(shape) is list else shape))
    return _new(session, session.cupy.empty(shape, dtype, order), value)


def _made_like(value: Any, session: Session, a: Any, dtype: Any = None, order: Any = "K") -> Any:
    return _new(session, session.cupy.empty_like(_state_of(session, a).real, dtype, order), value)


def _astype(session: Session, a: Any, dtype: Any, order: Any = "K", *, copy: Any = True) -> Any:
    _need(dtype is not None and order in ("K", "C", "F"))
    if not copy and np.dtype(dtype) == _state_of(session, a).real.dtype:
        _need(order == "K")
        return a
    return _made_like(a, session, a, dtype, order)


def _copy(session: Session, a: Any, order: Any = "K") -> Any:
    return _astype(session, a, _state_of(session, a).real.dtype, order)


def _asarray(session: Session, a: Any, dtype: Any = None) -> Any:
    own = _state_of(session, a).real.dtype
    return _astype(session, a, own if dtype is None else dtype, copy=False)


def _operator(name: str, form: str) -> Function:
    apply: Function = _power if name == "power" else functools.partial(_apply, name)
    if form == "i":
        apply = functools.partial(_apply, name)  # `**=` has no shortcuts.
        return lambda session, x, y: apply(session, x, y, out=x)
    return (lambda session, x, y: apply(session, y, x)) if form == "r" else apply


_BINARY = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "pow": "power",
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
}
_OTHER_OPERATORS = {
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    "neg": "negative",
    "abs": "absolute",
    "invert": "invert",
}
_FILLS = {"empty": None, "zeros": 0, "ones": 1}
#: By their names in CuPy's module.
FUNCTIONS: dict[str, Function] = {
    **{name: functools.partial(_ufunc, name) for name in UFUNCS},
    **{
        name: functools.partial(_named_view, name)
        for name in """broadcast_to expand_dims flip fliplr flipud moveaxis ravel reshape squeeze
        swapaxes transpose""".split()  # noqa: SIM905
    },
    **{name: functools.partial(_made, value) for name, value in _FILLS.items()},
    **{f"{name}_like": functools.partial(_made_like, value) for name, value in _FILLS.items()},
    "asarray": _asarray,
    "clip": _clip,
    "copy": _copy,
    "where": _where,
}
METHODS: dict[str, Function] = {
    **{
        f"__{form}{method}__": _operator(name, form)
        for method, name in _BINARY.items()
        for form in ("", "r", "i")
    },
    **{f"__{method}__": _operator(name, "") for method, name in _OTHER_OPERATORS.items()},
    **{
        name: functools.partial(_viewing_method, name)
        for name in ("ravel", "reshape", "squeeze", "swapaxes", "transpose")
    },
    "T": functools.partial(_view, operator.attrgetter("T")),
    "__getitem__": _get_item,
    "__setitem__": _set_item,
    "astype": _astype,
    "clip": _clip,
    "copy": lambda session, a, order="C": _copy(session, a, order),
    "fill": _fill,
}
