"""How a NumPy function that has no kernel gets real arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from lanewise._core import LazyArray, Session, Use, hand_over

Function = Callable[..., Any]

#: Functions and methods that look at an array's form, or view it, and read no element.
OF_THE_FORM = frozenset(
    """array_split atleast_1d atleast_2d atleast_3d broadcast_to can_cast diagonal dsplit empty_like
    expand_dims flip fliplr flipud hsplit imag iscomplexobj isrealobj isscalar iterable
    matrix_transpose moveaxis ndim real result_type rollaxis rot90 shape size split squeeze swapaxes
    transpose unstack vsplit""".split()  # noqa: SIM905
)
#: With at most two arguments, none of them `out`, these write to nothing and call no other code.
_READING = frozenset(
    """all allclose amax amin any argmax argmin argsort array_equal average count_nonzero cumsum dot
    inner item max mean min nanmax nanmean nanmin nansum nonzero norm prod ptp std sum take tolist
    trace var vdot __bool__ __complex__ __contains__ __float__ __format__ __index__ __int__ __repr__
    __str__""".split()  # noqa: SIM905
)


def has_stand_in(value: object) -> bool:
    if type(value) is tuple or type(value) is list:
        return any(map(has_stand_in, value))
    return type(value) is LazyArray


def is_large(value: Any) -> bool:
    """Whether it is a stand-in with enough elements for its ops to be deferred."""
    is_lazy = type(value) is LazyArray
    return is_lazy and Session.defers(value.size)


def on_form(name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """For a function that reads no element of its first argument, which stays uncomputed."""
    # The function gets an array that may have no memory. Neither a debugger nor a traceback may
    # show it, so an error is raised by a second call, on the elements.
    if sys.gettrace() is None and not has_stand_in([*args[1:], *kwargs.values()]):
        is_alone = not args or type(args[0]) is LazyArray or not has_stand_in(args[0])
        try:
            if is_alone:
                return hand_over(name, Use.FORM, function, args, kwargs)
        except Exception:
            pass
    return hand_over(name, Use.READ, function, args, kwargs)


def to_numpy(name: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if name in OF_THE_FORM and function in (vars(np).get(name), vars(np.ndarray).get(name)):
        return on_form(name, function, args, kwargs)
    only_reads = name in _READING and len(args) <= 2 and "out" not in kwargs
    return hand_over(name, Use.READ if only_reads else Use.WRITE, function, args, kwargs)
