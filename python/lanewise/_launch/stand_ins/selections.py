"""`x[mask]` in a prepared function. Its size is not known, so it serves only `x[mask] = ...`."""

from __future__ import annotations

import operator
import sys
import traceback
from typing import Any, NoReturn

import numpy as np

from lanewise._launch.stand_ins.base import FOR_INDEXING, Function, is_number
from lanewise._trace import refusals
from lanewise._trace.reads import leaves
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, UNARY

#: On integers these can fail or warn, and would do so for elements that the mask leaves out.
_FAILING = ("divmod", "floor_divide", "floordiv", "fmod", "mod", "pow", "power", "remainder")
_FOR_FAILING = (
    "On integers, `{}` could fail for an element that the mask leaves out. Use lw.where, and give"
    " those elements a harmless operand"
)
FOR_OTHER_MASK = (
    "Both sides need the very same mask, unchanged in between, as in `m = x > 0; x[m] = f(x[m])`"
)


class Selection:
    """Its ops are recorded on all the elements, and the assignment takes the selected ones."""

    __hash__ = None  # type: ignore[assignment]
    ndim = 1

    def __init__(self, whole: Any, mask: Any) -> None:
        """Nothing else has `whole`."""
        self.whole, self._mask, self._writes = whole, mask, mask._memory.writes
        places = (
            refusals.at_line(x.f_code, line)
            for x, line in traceback.walk_stack(sys._getframe())
            if refusals.is_users(x)
        )
        self._place = next(places, "")

    def is_by(self, mask: Any) -> bool:
        return bool(self._mask._has_elements_of(mask) and self._mask._memory.writes == self._writes)

    def refuse(self, *_: object, **__: object) -> NoReturn:
        self.refuse_with(
            "Only operators and ufuncs are served, in `x[mask] = f(x[mask])`. " + FOR_INDEXING
        )

    def refuse_with(self, advice: str) -> NoReturn:
        self._mask._refuse("indexing by a mask", advice + self._place)
        raise AssertionError

    def __getattr__(self, name: str) -> Any:
        if name == "dtype":
            return self.whole.dtype
        if name.startswith("_"):
            raise AttributeError(name)
        return self.refuse()

    def _apply(self, name: str, function: Function, *operands: Any) -> Selection:
        wholes = [x.whole if type(x) is Selection else x for x in operands]
        for x in operands:
            if type(x) is not Selection and not is_number(x):
                self.refuse()
            if type(x) is Selection and not x.is_by(self._mask):
                self.refuse_with(FOR_OTHER_MASK)
        made = function(*wholes)
        if type(made) is tuple:
            self.refuse()
        if name in _FAILING and made.dtype.kind in "iu":
            self.refuse_with(_FOR_FAILING.format(name))
        return self if made is self.whole else Selection(made, self._mask)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or kwargs:
            self.refuse()
        return self._apply(ufunc.__name__, ufunc, *inputs)


def refuse_selections(tree: object) -> None:
    for value in leaves(tree):
        if type(value) is Selection:
            value.refuse()


def _operator(name: str, form: str) -> Function:
    function = getattr(operator, f"__i{name}__" if form == "i" else f"__{name}__")
    if form == "r":
        return lambda self, other: self._apply(name, function, other, self)
    return lambda self, *others: self._apply(name, function, self, *others)


def _define_special_methods() -> None:
    methods = {name: _operator(name, "") for name in (*COMPARISONS, *UNARY)}
    methods |= {
        form + name: _operator(name, form) for name in ARITHMETIC for form in ("", "r", "i")
    }
    refused = "array array_function bool float getitem int iter len matmul rmatmul setitem str"
    methods |= dict.fromkeys(refused.split(), Selection.refuse)
    for name, method in methods.items():
        setattr(Selection, f"__{name}__", method)


_define_special_methods()
