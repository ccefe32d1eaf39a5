"""What becomes of the numbers, arrays and calls that a formula's function comes upon."""

from __future__ import annotations

import builtins
import functools
import inspect
import operator
import sys
import types
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from lanewise import _core
from lanewise._trace import (
    code,
    frameworks,
    library,
    lists,
    normal,
    ops,
    origins,
    refusals,
    series,
)
from lanewise._trace.reads import Expect, Kind, Read, leaves
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, UNARY
from lanewise._trace.tracing import Restart, Tracing
from lanewise._trace.values import Array, Number, Value
from lanewise._trace.watched import Watched, unwatched
from lanewise._trace.watcher import Function, Watcher

#: The modules of Lanewise's functions that work on the trace itself.
_ON_THE_TRACE = "lanewise._trace.intrinsics", "lanewise._formula.draws"
_CONVERSIONS: dict[Any, bool] = {np.asarray: False, np.asanyarray: False, np.array: True}
_OPERATORS = {
    *(f"__{name}__" for name in (*ARITHMETIC, *COMPARISONS, *UNARY)),
    *(f"__r{name}__" for name in ARITHMETIC),
}


class FormulaWatcher(Watcher):
    """Numbers and arrays become the kernel's operands, and what cannot be repeated is refused."""

    def __init__(self, tracing: Tracing) -> None:
        super().__init__(tracing.reads)
        self.tracing, tracing.watcher = tracing, self
        #: How often the function has been given a number, a bool or an array that may change.
        self.values_shown = 0
        self._first_read: dict[int, Read] = {}

    def refuse(self, words: str) -> NoReturn:
        self.tracing.refuse(words)

    def note_code(self, facts: code.Facts) -> None:
        mode = self.tracing.mode
        if facts.tests_bools > mode.real_bools or facts.tests_identity > mode.one_stand_in_each:
            raise Restart(
                real_bools=facts.tests_bools or mode.real_bools,
                one_stand_in_each=facts.tests_identity or mode.one_stand_in_each,
            )

    def number(self, read: Read, kind: type) -> Any:
        return self.tracing.new_number(read, kind)

    def array(self, read: Read) -> Any:
        form = frameworks.form_of(read.value)
        if form.is_tensor:
            frameworks.load_pytorch().connect()
        if _core.form_of(read.value):
            read.expects(Expect.FORM)
        else:
            read.expects(Expect.TYPE)
            self._pin_form(read)
        is_supported = frameworks.is_supported(form.type.dtype)
        if series.is_pandas(form.kind) and (form.is_swapped or not is_supported):
            raise refusals.HandOver(f"pandas has its own rules for the dtype {form.type.dtype}")
        if frameworks.is_masked(form.kind) and not is_supported:
            raise refusals.HandOver("NumPy has its own rules for masked arrays")
        owner = None if _is_new(read) else read.path
        return self._same_as_before(read) or self.tracing.read_array(read, form, owner)

    def _pin_form(self, read: Read) -> None:
        """The extension checks the array that a Series holds much faster than Python can."""
        path = series.path_to_array(read.value)
        if path is None:
            self.reads.pin(self.reads.call(frameworks.form_of, [read], path=read.path))
            return
        held = functools.reduce(self.reads.attribute, path, read)
        self.reads.value_of(held)
        held.expects(Expect.FORM)

    def watch(self, read: Read, value: object) -> Any:
        if self.tracing.mode.frames_are_arrays and series.is_frame(value):
            return self.array(read)
        return self._same_as_before(read) or super().watch(read, value)

    def _same_as_before(self, read: Read) -> Any:
        """For a function that tests identity, the stand-in that another read of this object has."""
        if not self.tracing.mode.one_stand_in_each:
            return None
        for earlier in self._first_read.values():
            is_fixed = earlier.is_fixed and read.is_fixed
            if type(earlier.value) is type(read.value) and not is_fixed:
                self.reads.pin(self.reads.call(operator.is_, [earlier, read], path=read.path))
        first = self._first_read.setdefault(id(read.value), read)
        return None if first is read else _Found(self.show(first))

    def show(self, read: Read) -> Any:
        shown = super().show(read)
        self.values_shown += read.kind is not Kind.CONSTANT and isinstance(shown, Value | bool)
        return shown.stand_in if type(shown) is _Found else shown

    def attribute(self, read: Read, name: str) -> Any:
        found = super().attribute(read, name)
        if name in ("enable_grad", "set_grad_enabled") and read.value is sys.modules.get("torch"):
            is_on = self.reads.pin(
                self.reads.call(sys.modules["torch"].is_grad_enabled, [], path="grad mode")
            )
            if not is_on:
                raise refusals.HandOver("it turns gradients on, and its caller has them off")
        if isinstance(found, Array) and found._is_tracked and not self.tracing.follows_gradients:
            # A property computes it in the caller's mode, and not in the function's.
            is_leaf = found._read is None or found._read.value.is_leaf
            return found if is_leaf else library.detach(found)
        return found

    def kind_of(self, value: object) -> type:
        return value._form.kind if isinstance(value, Array) else super().kind_of(value)

    def read_of(self, value: object) -> object:
        if not isinstance(value, Value):
            return super().read_of(value)
        if value._read is None:
            self.tracing.refuse_construct("a use of a traced array as a key or a setting")
        return value._read

    def is_operand(self, value: object) -> bool:
        return isinstance(value, Value) or (
            not isinstance(value, Watched)
            and bool(frameworks.number_class(value) or frameworks.is_array(value))
        )

    def operate(self, read: Read, name: str, native: Function, args: Sequence[Any]) -> Any:
        if name in _OPERATORS:
            self.tracing.check_pandas_object(read.value)
            if lists.is_list(read.value) and args and isinstance(args[0], Array):
                return native(lists.as_array(self.tracing, self.show(read)), *args)
        if any(isinstance(x, Value) and x._read is None for x in leaves(args)):
            real = self.opened(self.show(read))
            return NotImplemented if isinstance(real, Watched) else native(real, *args)
        return super().operate(read, name, native, args)

    def builtin(self, name: str, function: types.FunctionType) -> Any:
        if name in ("float", "int") and name in code.facts_of(function.__code__).only_called:
            return functools.partial(self._to_number, getattr(builtins, name))
        if name == "hasattr":
            return self._has_attribute
        return super().builtin(name, function)

    def _has_attribute(self, value: object, name: str) -> bool:
        if not isinstance(value, Array):
            return hasattr(value, name)
        if hasattr(value._form.kind, name) or value._origin is None:
            return hasattr(value._form.kind, name)
        return bool(self.reads.pin(self.reads.call(hasattr, [value._origin, name])))

    def _to_number(self, kind: type, *args: Any) -> Any:
        """So that `float(s)` is still passed at launch."""
        is_known = len(args) == 1 and isinstance(args[0], Value) and args[0]._read is not None
        if is_known and args[0].__class__ is kind:
            return args[0]
        return self.derive(kind, args, {}) if is_known else kind(*args)

    def call_formula(self, formula: _core.Pointwise, args: Any, kwargs: dict[str, Any]) -> Any:
        source, options = formula._source, dict(kwargs)
        options.pop("config", None)
        if (out := options.pop("out", None)) is not None and source.is_op:
            options["out"] = out
        if source.is_op:
            return self.tracing.call_own(formula, source.function, args, options)

        def own(x: object) -> object:
            """Each argument has a gradient of its own, for `lw.grad`."""
            if not isinstance(x, Array):
                is_needed = isinstance(x, Number) and self.tracing.mode.numbers_in_kernel
                return self.tracing.alias_of_number(x) if is_needed else x
            return x if x._scope is None else self.tracing.share(x, self.tracing.copy(x))

        function = self.show(self.reads.constant(source.function, source.name))
        result = function(*map(own, args), **{key: own(x) for key, x in options.items()})
        return result if out is None else self.tracing.store(result, out)

    def call_library(self, read: Read, args: Any, kwargs: dict[str, Any]) -> Any:
        function = read.value
        name = getattr(function, "__name__", type(function).__name__)
        if origins.module_of(function) in _ON_THE_TRACE:
            return function(*self.opened(tuple(args)), **self.opened(kwargs))
        if isinstance(function, np.ufunc) or function is np.where or function is np.clip:
            args = self._as_ufunc_takes(args)
        given = list(leaves((args, kwargs)))
        if "torch" in sys.modules and (found := frameworks.call_of_torch(self, read, args, kwargs)):
            return found[0]
        owner = getattr(function, "__self__", None)
        if isinstance(owner, np.ufunc) and name == "reduce" and _is_list_of_arrays(args, kwargs):
            return functools.reduce(owner, args[0])
        if origins.is_random(function) or frameworks.is_random(name):
            self.refuse_call(read.path, is_random=True)
        if not (origins.is_steady(function, name) or origins.is_cached(function)):
            self.refuse_call(read.path, is_random=False)

        values = (
            [x for x in leaves(self.opened(given)) if isinstance(x, Value)]
            if any(isinstance(x, Value) for x in given)
            else []
        )
        has_arrays = any(isinstance(x, Array) for x in values)
        if has_arrays or (values and self.tracing.mode.numbers_in_kernel):
            result = self._call_on_stand_ins(read, name, *self.opened((tuple(args), kwargs)))
            if result is not NotImplemented:
                return result
        is_constant = not any(isinstance(x, Value | Watched) for x in given)
        if origins.calls_back(function) or (
            is_constant
            and read.is_fixed
            and not origins.has_state(function)
            and hasattr(function, "__name__")
        ):
            return function(*args, **kwargs)
        if read.is_fixed:
            return self.derive(function, args, kwargs)
        return self.derive(operator.call, [self.show(read), *args], kwargs)

    def _as_ufunc_takes(self, args: Sequence[Any]) -> Sequence[Any]:
        """A list is converted whole, where `opened` would read each of its items."""
        for x in args:
            self.tracing.check_pandas_object(unwatched(x))
        if not any(isinstance(x, Array) for x in args):
            return args
        return [lists.as_array(self.tracing, x) for x in args]

    def _call_on_stand_ins(self, read: Read, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """NotImplemented if the library is to make the call, before each call of the kernel."""
        function, first = read.value, args[0] if args else None
        if isinstance(first, Array) and any(function is x for x in _CONVERSIONS):
            dtype = args[1] if len(args) > 1 else kwargs.get("dtype")
            copies = kwargs.get("copy", _CONVERSIONS[function]) is True
            # A change of byte order is a copy.
            copies |= first._form.is_swapped and dtype is not None
            made = library.cast(first, first._type.dtype if dtype is None else dtype, copies=copies)
            made._form = made._form._replace(is_swapped=first._form.is_swapped and dtype is None)
            return made if function is np.asanyarray else series.as_plain_array(made)
        is_extreme = (
            any(function is x for x in (np.amax, np.amin, np.max, np.min)) and "axis" in kwargs
        )
        if is_extreme and _is_list_of_arrays(args, kwargs):
            return functools.reduce(ops.maximum if "max" in name else ops.minimum, args[0])
        package = origins.module_of(function).partition(".")[0]
        if package == "torch" and isinstance(function, types.BuiltinFunctionType):
            return self.tracing.call_torch(function, args, kwargs)
        dispatches = isinstance(function, np.ufunc | type(np.where)) or package == "torch"
        values = [x for x in leaves((args, kwargs)) if isinstance(x, Value)]
        if (
            not dispatches
            and not origins.calls_back(function)
            and all(x._read is not None for x in values)
        ):
            return NotImplemented
        if package in ("math", "cmath") or any(function is x for x in _CONVERSIONS):
            self.refuse(
                f"{read.path}() needs the value of a traced array, and a formula runs once for all "
                "elements. Use an elementwise op of NumPy, PyTorch or Lanewise, such as lw.exp for "
                "math.exp"
            )
        if normal.name_of(function) and (made := self._of_normal(read, args, kwargs)) is not None:
            return made
        if origins.module_of(function).startswith("scipy.stats") or name == "vectorize":
            self.refuse(
                f"{read.path}() needs the values of a traced array. Use elementwise ops, such as "
                "scipy.special.gammainc for gamma.cdf, or lw.where for `if`"
            )
        if isinstance(function, types.MethodType):
            return function.__func__(self.owner_of(read), *args, **kwargs)
        if not hasattr(function, "__name__") and inspect.isfunction(type(function).__call__):
            return type(function).__call__(self.show(read), *args, **kwargs)
        inner = function.__wrapped__ if origins.is_cached(function) else None
        called = function if inner is None else self.show(self.reads.constant(inner, read.path))
        return called(*args, **kwargs)

    def _of_normal(self, read: Read, args: Any, kwargs: dict[str, Any]) -> Any:
        """None unless the operands are real, and are no tensors."""
        name, operands = self.operands_of_normal(read, args, kwargs)
        plain = []
        for x in operands:
            x = lists.as_array(self.tracing, x)
            if isinstance(x, Array):
                if x._form.is_tensor or "complex" in x._type.dtype:
                    return None
                x = series.as_plain_array(library.cast(x, x._type.dtype, copies=True))
            plain.append(x)
        return normal.apply(name, *plain)


class _Found:
    """Holds a stand-in, whose own truth must not be asked for."""

    def __init__(self, stand_in: object) -> None:
        self.stand_in = stand_in


def _is_list_of_arrays(args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Whether a reduction is over a list, and so is elementwise for the arrays in it."""
    is_list = len(args) == 1 and type(args[0]) in (list, tuple) and kwargs in ({}, {"axis": 0})
    return is_list and any(isinstance(x, Array) for x in args[0])


def _is_new(read: Read) -> bool:
    """Whether a library made the array for this call, so that a write reaches nothing else."""
    if read.kind is not Kind.PURE_CALL or not origins.is_steady(
        getattr(read.owner, "function", read.owner)
    ):
        return False
    return all(frameworks.number_class(x.value) or origins.is_plain(x.value) for x in read.sources)
