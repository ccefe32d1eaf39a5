"""What the stand-ins for NumPy's arrays and for tensors have in common.

The framework itself finds each view and each error, on scratch arrays that are laid out alike.
Elementwise calls go through the tracer of `pointwise`, which knows their spellings and rules.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NoReturn, Self

from lanewise import _core
from lanewise._base.checks import outs_of
from lanewise._formula.cast import cast
from lanewise._formula.decorator import formula_of, op
from lanewise._launch.stand_ins.memory import FixedMemory, Layout, Memory, Viewing
from lanewise._ops import fill
from lanewise._trace import frameworks, prepared
from lanewise._trace.reads import leaves, mapped
from lanewise._trace.recording import ARITHMETIC, COMPARISONS, UNARY
from lanewise._trace.refusals import NOT_ELEMENTWISE

Function = Callable[..., Any]
Call = tuple[tuple[Any, ...], dict[str, Any]]

_FOR_TRUTH = "In place of `if`, use lw.where(condition, a, b), and & and | for `and` and `or`"
_FOR_NUMBERS = "Keep it as a 0-d array, which ops take, or return it"
_FOR_TEXT = "Return it, and print it after the launch"
FOR_INDEXING = (
    "Use slices and integers that are the same at each launch, or lw.where in place of a mask"
)


class StandIn(prepared.Array):
    """A subclass has the framework's own attributes, so all others begin with an underscore."""

    __hash__ = object.__hash__
    _is_tensor = False

    def __init__(
        self, tape: Any, memory: Memory, layout: Layout, viewing: Viewing | None = None
    ) -> None:
        self._tape, self._memory, self._layout, self._viewing = tape, memory, layout, viewing
        #: The whole memory's operand, and this view of it. The extension borrows the second.
        self._operands: tuple[object, Any] = (None, None)

    # For a subclass.

    @staticmethod
    def _dtype_named(name: str) -> Any:
        raise NotImplementedError

    @staticmethod
    def _has_kernels(real: Any) -> bool:
        raise NotImplementedError

    @staticmethod
    def _layout_of(real: Any, whole: Any = None) -> Layout:
        """Its offset counts from the first element of `whole`."""
        raise NotImplementedError

    @staticmethod
    def _device_of(real: Any) -> str:
        raise NotImplementedError

    @staticmethod
    def _bytes(count: int, *, are_read: bool) -> Any:
        """A scratch array. Unless they `are_read`, its pages are never touched."""
        raise NotImplementedError

    @staticmethod
    def _strided(layout: Layout, whole: Any) -> Any:
        """A view of a dense array."""
        raise NotImplementedError

    def _operate(self, function: Function, *operands: object, out: object = None) -> Any:
        """One of Python's operators."""
        return self._elementwise(function.__name__, function, (operands, {}), out)

    # Operands and results.

    @property
    def _operand(self) -> _core.StandIn:
        whole, own = self._memory.operand(), self._layout
        if own is self._memory.layout and own.writable:
            return whole
        if self._operands[0] is not whole:
            view = self._tape.recorder.view(
                whole, own.offset, own.dtype, own.shape, own.strides, own.writable
            )
            self._operands = whole, view
        return self._operands[1]  # type: ignore[no-any-return]

    def _value_at_launch(self) -> int:
        """A launch takes the views that the function did, so they share memory as they did."""
        value = self._memory.value_at_launch()
        for call in self._viewing.chain() if self._viewing else ():
            if call.function is not None:
                if call.value is None:
                    call.value = self._tape.recorder.add_value(call.function, [value])
                value = call.value
        return value

    def _as_real(self) -> Any:
        """The same view of the real array, if it stands for one."""
        calls = self._viewing.chain() if self._viewing else []
        if not calls or calls[0].real is None:
            return self
        return functools.reduce(lambda x, call: call.function(x), calls[1:], calls[0].real)  # type: ignore[misc]

    @classmethod
    def _new(cls, tape: Any, layout: Layout, device: str) -> Self:
        layout = layout._replace(offset=0, writable=True)
        whole = tape.recorder.add_temporary(
            layout.dtype, layout.shape, layout.strides, cls._is_tensor, device
        )
        return cls(tape, Memory(tape.recorder, layout, device, whole), layout)

    # Scratch arrays.

    def _form(self, space: Any = None) -> Any:
        """A real array that is laid out alike, with arbitrary elements."""
        low, high = self._memory.layout.bounds
        space = self._bytes(high - low, are_read=False) if space is None else space
        offset = 0 if 0 in self._layout.shape else self._layout.offset - low
        return self._strided(self._layout._replace(offset=offset), space)

    def _view(self, function: Function) -> Any:
        """`function` gives a view of its argument, or several. Each launch may call it again."""
        form = self._form()
        made, viewing = function(form), Viewing(self._viewing, function)
        if not isinstance(made, list | tuple):
            return self._viewed(form, made, viewing)
        return type(made)(
            self._viewed(form, x, Viewing(viewing, operator.itemgetter(i)))
            for i, x in enumerate(made)
        )

    def _viewed(self, form: Any, made: Any, viewing: Viewing) -> Any:
        layout = self._layout_of(made, form)
        layout = layout._replace(
            offset=self._layout.offset + layout.offset,
            writable=layout.writable and self._layout.writable,
        )
        return type(self)(self._tape, self._memory, layout, viewing)

    @contextlib.contextmanager
    def _as_the_framework(self, function: Function, call: Call) -> Iterator[None]:
        """If the call fails, and would have failed in the framework too, gives its error."""
        try:
            yield
        except (TypeError, ValueError, OverflowError) as error:
            if error is not self._tape.refusal:
                raise _error_of(function, call) or error from None
            raise

    def _hand_over(self, name: str, function: Function, call: Call) -> NoReturn:
        """For a function that has kernels for some arguments, and not for these."""
        if (error := _error_of(function, call)) is not None:
            raise error
        self._refuse(name)

    def _refuse(self, construct: str, *advice: str) -> NoReturn:
        self._tape.refuse(construct, self._memory.name, *advice)
        raise AssertionError

    # Kernels.

    def _elementwise(self, name: str, function: Function, call: Call, out: object = None) -> Any:
        """Records `function(*args, **kwargs)`, which the tracer of `pointwise` follows."""
        settings = mapped(lambda x: _OPERAND if _is_operand(x) else x, call)
        operands = [x for x in leaves(call) if _is_operand(x)]
        key = function, repr(mapped(_identity_of, settings))
        if key not in self._tape.formulas:
            self._tape.formulas[key] = formula_of(_on_operands(function, settings), name=name)
        try:
            result = launch(self._tape.formulas[key], *operands, out=out)
            if out is None and isinstance(result, StandIn):
                call_key = key, self._tape.writes, *map(_contents_of, operands)
                recipes = self._tape.recipes
                result._memory.recipe = recipes.setdefault(call_key, len(recipes))
            return result
        except TypeError as error:
            if NOT_ELEMENTWISE not in str(error):
                raise
        return self._refuse(name)

    def _store(self, value: object) -> None:
        """Casts and broadcasts a stand-in, or a number that the dtype holds, to each element."""
        if not isinstance(value, StandIn) or not value._layout.shape:
            launch(_fill, self, value, out=self)
        elif not (self._is_same(value) and self._layout.writable):
            spread = StandIn(self._tape, value._memory, value._layout.broadcast(self._layout.shape))
            launch(cast, spread, self._layout.dtype, out=self)

    def _is_same(self, other: StandIn) -> bool:
        return self._memory is other._memory and self._layout == other._layout

    def _has_elements_of(self, other: StandIn) -> bool:
        """Whether it is known to, as two results of `x > 0` are with no write between them."""
        return self._is_same(other) or _contents_of(self) == _contents_of(other)

    # What any array has.

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError(f"{self._memory.name} is 0-d, and has no length")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))  # type: ignore[index]

    def __repr__(self) -> str:
        return f"<stand-in for {self._memory.name}: {self._layout.dtype} {self._layout.shape}>"


class _Operand:
    """Marks an operand's place among the arguments of a call."""


_OPERAND = _Operand()


def is_number(value: object) -> bool:
    return frameworks.number_class(value) is not None


def _is_operand(value: object) -> bool:
    """A plain bool may be a setting."""
    return isinstance(value, StandIn) or (is_number(value) and type(value) is not bool)


def _identity_of(setting: object) -> Hashable:
    """The formula keeps the setting alive."""
    return setting if type(setting) is str else id(setting)


def _on_operands(function: Function, settings: Call) -> Function:
    def traced(*operands: object) -> Any:
        each = iter(operands)
        args, kwargs = mapped(lambda x: next(each) if x is _OPERAND else x, settings)
        return function(*args, **kwargs)

    return traced


@op
def _fill(input: Any, value: Any) -> Any:
    return fill(input, cast(value, input.dtype))


def _contents_of(operand: Any) -> Hashable:
    """The same for two operands only if their values are, while no kernel writes."""
    if type(operand) is prepared.Number:
        return operand._value
    if not isinstance(operand, StandIn):
        return type(operand), repr(operand) if is_number(operand) else object()
    memory = operand._memory
    if type(memory) not in (Memory, FixedMemory):  # The framework may still change a made array.
        return object()
    is_as_computed = memory.recipe is not None and memory.writes == 0
    return memory.recipe if is_as_computed else memory, operand._layout


def note_writes(out: object) -> None:
    """Called before a kernel with this `out` is recorded."""
    for target in outs_of(out):
        if isinstance(target, StandIn):
            target._memory.before_write()
            target._memory.writes += 1
            target._tape.writes += 1


def launch(formula: _core.Pointwise, /, *args: object, out: object = None, **named: Any) -> Any:
    note_writes(out)
    return formula(*args, out=out, **named)


def sample_of(value: Any) -> Any:
    return value._sample if type(value) is prepared.Number else value


def on_scratch(function: Function, call: Call) -> Any:
    """Has the framework do the work, on arrays that share memory as the stand-ins do."""
    spaces: dict[Memory, Any] = {}

    def real(value: Any) -> Any:
        if not isinstance(value, StandIn):
            return sample_of(value)
        if value._memory not in spaces:
            low, high = value._memory.layout.bounds
            spaces[value._memory] = value._bytes(high - low, are_read=True)
        return value._form(spaces[value._memory])

    args, kwargs = mapped(real, call)
    with warnings.catch_warnings(action="ignore"):
        return function(*args, **kwargs)


def on_zeros(function: Function, call: Call) -> Any:
    """The framework's result for arrays of zeros, which are in bounds as indices."""

    def real(value: Any) -> Any:
        if not isinstance(value, StandIn):
            return sample_of(value)
        low, high = value._memory.layout.bounds
        space = value._bytes(high - low, are_read=True)
        space[...] = 0
        return value._form(space)

    args, kwargs = mapped(real, call)
    return function(*args, **kwargs)


def _error_of(function: Function, call: Call) -> Exception | None:
    try:
        on_scratch(function, call)
    except MemoryError:
        return None
    except Exception as error:
        return error
    return None


def _operator(name: str, form: str) -> Function:
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    native = getattr(operator, f"__i{name}__") if form == "i" else function

    def method(self: StandIn, *others: object) -> Any:
        others = self._tape.lift(others)
        if not all(isinstance(x, StandIn | list | tuple) or is_number(x) for x in others):
            if name in ("eq", "ne") and not self._is_tensor:  # NumPy would compare each element.
                self._refuse(f"a comparison with a {type(others[0]).__name__}")
            return NotImplemented
        operands = (*others, self) if form == "r" else (self, *others)
        with self._as_the_framework(native, (operands, {})):
            return self._operate(function, *operands, out=self if form == "i" else None)

    return method


def _refusal(construct: str, *advice: str) -> Function:
    return lambda self, *_, **__: self._refuse(construct, *advice)


def _define_special_methods() -> None:
    methods = {name: _operator(name, "") for name in (*COMPARISONS, *UNARY, "divmod")}
    methods["rdivmod"] = _operator("divmod", "r")
    for form in ("", "r", "i"):
        methods |= {form + name: _operator(name, form) for name in ARITHMETIC}
        methods[f"{form}matmul"] = _refusal("@")
    methods |= {name: _refusal(f"{name}()", _FOR_NUMBERS) for name in ("int", "float", "complex")}
    methods |= dict.fromkeys(("str", "format"), _refusal("print", _FOR_TEXT))
    methods |= {
        "array": _refusal("a conversion to a real array"),
        "bool": _refusal("a test of truth", _FOR_TRUTH),
        "contains": _refusal("in"),
        "index": _refusal("a use as an index or a count"),
        "reduce_ex": _refusal("pickle"),
        "round": _refusal("round()", "Use lw.round"),
    }
    for name, method in methods.items():
        setattr(StandIn, f"__{name}__", method)


_define_special_methods()
