"""Watches what a prepared function does outside its kernels, since a launch repeats only those.

What it reads from outside is checked at each launch. The framework's own work on an array that may
change is recorded, as it is for an argument. Its work on constants is done once.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
import re
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.checks import outs_of
from lanewise._base.libraries import is_tensor
from lanewise._formula.cast import cast
from lanewise._formula.decorator import pointwise
from lanewise._formula.draws import rand, randn
from lanewise._launch.stand_ins import arrays as numpy_arrays
from lanewise._launch.stand_ins.base import StandIn, launch, note_writes
from lanewise._launch.stand_ins.made_arrays import MadeMemory
from lanewise._launch.stand_ins.selections import Selection, refuse_selections
from lanewise._launch.stand_ins.tape import ArrayTape, class_for
from lanewise._trace import frameworks, normal, origins, prepared
from lanewise._trace.bare import recorded
from lanewise._trace.guards import Guard
from lanewise._trace.origins import Followed
from lanewise._trace.reads import Read, Reads, leaves, mapped
from lanewise._trace.recording import ARITHMETIC
from lanewise._trace.watched import Watched, parts, unwatched
from lanewise._trace.watcher import Function, Watcher

#: These read no element.
_OF_THE_FORM = re.compile(
    r"\w+_like|new_(empty|zeros|ones|full)|is_\w+|__len__|shape|size|ndim|dim|numel|nelement|stride"
    r"|element_size|result_type|data_ptr|storage_offset|(may_share|shares)_memory|id|__hash__|__repr__"
    r"|dtype|device|layout|strides|itemsize|nbytes|flags|__torch_function__|__array_priority__"
)
_WRITING = {
    *("__setitem__", "copyto", *frameworks.WRITING_METHODS),
    *(f"__i{name}__" for name in ARITHMETIC),
}
#: What may change about a tensor, beside its elements and its layout.
_STATE = ("grad", "requires_grad")


@dataclasses.dataclass(eq=False)
class _Memory:
    """That of an array and its views."""

    array: Any
    name: str
    #: The function made it, and has stored it nowhere.
    is_local: bool
    #: For a local array that kernels can take.
    made: MadeMemory | None = None

    @property
    def may_change(self) -> bool:
        return not self.is_local or (self.made is not None and self.made.is_written)


class _WatchedArray(Watched):
    """It has the operators that write in place, such as `+=`."""

    __slots__ = ()


def _in_place(name: str) -> Function:
    def method(self: Watched, other: object) -> Any:
        watcher, read = parts(self)
        watcher.special(read, name, getattr(operator, name), [other])
        return self

    return method


for _name in ARITHMETIC:
    setattr(_WatchedArray, f"__i{_name}__", _in_place(f"__i{_name}__"))


class ProgramWatcher(Watcher):
    def __init__(self, tape: ArrayTape) -> None:
        super().__init__(Reads())
        self._tape, tape.lift = tape, self.lift
        self._memories: dict[int, _Memory] = {}
        #: By the id of the real array, which each keeps alive.
        self._stand_ins: dict[int, StandIn] = {}
        #: The function itself.
        self.prepared: object = None
        self._guards: list[Guard] = []

    def guard(self) -> Guard:
        """Of all that the function and its formulas have read."""
        taken = self.reads.taken
        own = Guard(self.reads.as_steps(), [x.path for x in taken], [x.value for x in taken])
        return own.joined(self._guards)

    def follows(self, function: types.FunctionType) -> bool:
        """The methods of PyTorch's optimisers too, which would otherwise take a step at once."""
        is_method = "." in function.__code__.co_qualname.replace(".<locals>.", "")
        is_optimisers = is_method and origins.module_of(function).startswith("torch.optim.")
        return (is_optimisers and not hasattr(function, "__wrapped__")) or super().follows(function)

    # What is read.

    def number(self, read: Read, kind: type) -> Any:
        return read.value

    def array(self, read: Read) -> Any:
        if isinstance(read.value, prepared.Array):
            return read.value
        self._memories.setdefault(id(read.value), _Memory(read.value, read.path, is_local=False))
        return _WatchedArray(self, read)

    def kind_of(self, value: object) -> type:
        if not isinstance(value, StandIn):
            return super().kind_of(value)
        is_scalar = getattr(value, "_is_scalar", False)
        return value.dtype.type if is_scalar else frameworks.form_of(value).kind

    def attribute(self, read: Read, name: str) -> Any:
        array = read.value
        if not frameworks.is_array(array) or name in _STATE or not hasattr(type(array), name):
            return super().attribute(read, name)
        if callable(getattr(array, name)) and not name.startswith("__"):
            method = functools.partial(frameworks.call_method, name)
            return lambda *args, **kwargs: self._work(name, method, (array, *args), kwargs)
        return self._work(name, operator.attrgetter(name), (array,), {})

    def special(self, read: Read, name: str, native: Function, args: Sequence[Any]) -> Any:
        if not frameworks.is_array(read.value):
            return super().special(read, name, native, args)
        return self._work(name, native, (read.value, *args), {})

    def iterate(self, read: Read) -> Iterator[Any]:
        if not frameworks.is_array(read.value):
            return super().iterate(read)
        return iter([*self._work("a loop", list, (read.value,), {})])

    # What is written.

    def write(self, read: Read, how: str, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
        if how == ".data" and is_tensor(read.value) and _is_its_data(read.value, args[-1]):
            return None  # `p.data -= step` ends with this assignment.
        if frameworks.is_array(read.value):
            function = functools.partial(frameworks.call_method, method)
            return self._work(method, function, (read.value, *args), kwargs)
        if method in ("__setattr__", "__setitem__") and _has_stand_in_array(args[1]):
            self._refuse_store(read.path + how)
        given, named = mapped(self._escaping, (tuple(args), kwargs))
        if method.startswith("pop") or method in ("__next__", "__iter__"):
            self._refuse_call(read.path, "gives another item each time")
        result = getattr(read.value, method)(*given, **named)
        self.reads.forget()
        return self.show(self.reads.constant(result, read.path))

    def write_variable(self, name: str, place: str, store: Any) -> None:
        if _has_stand_in_array(store.args[-1]):
            self._refuse_store(f"the variable {name}", place)
        self._escaping(store.args[-1])
        store()
        self.reads.forget()

    def _refuse_store(self, target: str, place: str = "") -> None:
        self.refuse(
            f"it binds {target} to the result of a kernel, and a launch repeats only kernels. "
            "Write into the array that is there, with `[...] =` or copy_, or return the result"
            + place
        )

    def _escaping(self, value: Any) -> Any:
        if (memory := self._memories.get(id(real := unwatched(value)))) is not None:
            memory.is_local = False
        return real

    # Calls.

    def call_formula(self, formula: _core.Pointwise, args: Any, kwargs: dict[str, Any]) -> Any:
        args, kwargs = self.real((tuple(args), kwargs))
        refuse_selections((args, kwargs))
        named = {key: x for key, x in kwargs.items() if key not in ("out", "config")}
        options = self._with_locals({key: kwargs[key] for key in kwargs.keys() - named.keys()})
        given, named = self._with_locals((args, named))
        if not formula._source.is_op:
            values = formula._bind(*given, **named)
            traced, operands, read = formula._trace_for(values)
            free = {i for i, x in enumerate(values) if any(map(_is_stand_in, leaves(x)))}
            self._guards.append(Guard(traced.steps, traced.paths, read, free))
            if traced.trace is not None and any(map(self._made_memory, operands)):
                # The formula closes over an array that the function made.
                made = launch(recorded(traced.trace), *self._with_locals(operands), **options)
                return self._shown_again(made if traced.rebuild is None else traced.rebuild(made))
        return self._shown_again(launch(formula, *given, **named, **options))

    def call_library(self, read: Read, args: Any, kwargs: dict[str, Any]) -> Any:
        function = read.value
        name = getattr(function, "__name__", type(function).__name__)
        if function is rand or function is randn:
            self.refuse(
                f"{read.path}() with a shape makes its array only once. Call it with no shape "
                "inside a formula, which draws again at each launch"
            )
        if origins.is_random(function) or frameworks.is_random(name):
            self._refuse_call(f"{read.path}()", "draws random numbers")
        if isinstance(function, Followed):
            return self.attribute(read, "__wrapped__")(*args, **kwargs)
        if origins.calls_back(function):
            return function(*args, **kwargs)
        if function is pointwise:  # What its formula reads has to be guarded too.
            return self.show(self.reads.constant(pointwise(unwatched(*args)), "a formula"))
        given = list(leaves(self.real((tuple(args), kwargs))))
        if normal.name_of(function) and _has_stand_in_array(self.lift((tuple(args), kwargs))):
            method, operands = self.operands_of_normal(read, args, kwargs)
            return self._work(name, functools.partial(numpy_arrays.of_normal, method), operands, {})
        if origins.module_of(function).startswith("lanewise") or any(map(_is_data, given)):
            return self._work(name, self._taking_stand_ins(read), args, kwargs)
        if function is self.prepared:
            self.refuse(
                f"it is code of {origins.module_of(function)}, which cannot be followed, so a "
                "launch would repeat none of its work. Prepare a function of your own"
            )
        if not (origins.is_steady(function, name) or origins.is_cached(function)):
            if self._natively(name, function, args, kwargs) is not None:
                self._refuse_call(f"{read.path}()", "may give something else each time")
            return None
        has_objects = any(
            isinstance(x, Watched) for x in leaves(self.opened((tuple(args), kwargs)))
        )
        if read.is_fixed and not has_objects and not origins.has_state(function):
            return self._natively(name, function, args, kwargs)
        # It asks something of an object from outside, so each launch asks again.
        result = self.derive(operator.call, [self.show(read), *args], kwargs)
        if result is None and name != "get":
            self._refuse_call(f"{read.path}()", "changes something outside the function")
        return result

    def _refuse_call(self, call: str, reason: str) -> None:
        self.refuse(
            f"{call} {reason}, and a launch repeats only kernels. Do that outside the function, "
            "and pass any result as an argument"
        )

    def _taking_stand_ins(self, read: Read) -> Function:
        """NumPy and PyTorch do not ask a stand-in about all their functions and arguments."""
        function = read.value
        package = origins.module_of(function).partition(".")[0]
        owner = getattr(function, "__self__", None if hasattr(function, "__name__") else function)
        has_state = not isinstance(owner, types.ModuleType | type | np.ufunc | None)

        def called(*args: Any, **kwargs: Any) -> Any:
            given = list(leaves((args, kwargs)))
            if not any(map(_is_stand_in, given)):
                return function(*args, **kwargs)
            if numpy_arrays.is_written(function):
                return numpy_arrays.call(self._tape, function, args, kwargs)
            if package == "torch" and isinstance(function, types.BuiltinFunctionType):
                return self._tape.call_torch(function, args, kwargs)
            has_arrays = _has_stand_in_array(given)
            if has_state and has_arrays and origins.is_steady(function) and package != "lanewise":
                self._refuse_call(f"{read.path}()", "computes with what its object holds")
            return function(*args, **kwargs)

        return called

    def _work(self, name: str, function: Function, args: Any, kwargs: Any) -> Any:
        """The framework's own work, which is recorded unless it is the same for each launch."""
        args, kwargs = self.real((tuple(args), kwargs))
        given = list(leaves((args, kwargs)))
        arrays = [x for x in given if id(x) in self._memories]
        if not any(map(_is_stand_in, given)):
            changing = [x for x in _read_by(name, arrays) if self._memories[id(x)].may_change]
            has_kernels = all(class_for(x)._has_kernels(x) for x in changing)
            if not changing or not has_kernels or _only_views(name, args, kwargs):
                return self._natively(name, function, args, kwargs)
        lifted, named = self.lift((args, kwargs))
        note_writes(named.get("out"))
        before = list(leaves((lifted, named)))
        result = self._shown_again(function(*lifted, **named))
        if [*map(id, leaves((lifted, named)))] != [*map(id, before)]:
            self._refuse_call(f"{name}()", "changes a list that it is given")
        for array in arrays:
            if any(isinstance(x, Watched) and unwatched(x) is not array for x in leaves(result)):
                self._hold_to_its_memory(array)
        return result

    def _natively(self, name: str, function: Function, args: Any, kwargs: Any) -> Any:
        """Work that happens once."""
        args, kwargs = self.real((tuple(args), kwargs))
        arrays = [x for x in leaves((args, kwargs)) if id(x) in self._memories]
        writes = name in _WRITING or (name.endswith("_") and not name.endswith("__"))
        targets = arrays[:1] if writes else outs_of(kwargs.get("out"))
        self._check_steady(name, [x for x in targets if id(x) in self._memories])
        result = function(*args, **kwargs)
        if name != "__getitem__":  # It may have written to them, or changed their layouts.
            for memory in {self._memories[id(x)] for x in _read_by(name, arrays)}:
                self._start_anew(memory, memory.array)
        made = list(leaves(result))
        bases = [next((x for x in arrays if _is_view(each, x)), None) for each in made]
        if not made or any(base is None for base in bases):
            self._check_steady(name, _read_by(name, arrays))
        for each, base in zip(made, bases, strict=True):
            if base is not None:
                self._memories[id(each)] = self._memories[id(base)]
                self._hold_to_its_memory(base)
                memory = self._memories[id(base)]
                if base is memory.array and is_tensor(each) != is_tensor(base):
                    self._start_anew(memory, each)
            elif frameworks.is_array(each) and not _is_stand_in(each):
                memory = _Memory(each, f"the array from {name}()", is_local=True)
                self._memories[id(each)] = memory
                self._start_anew(memory, each, is_blank="empty" in name)
        return mapped(self._watched_again, result)

    def _start_anew(self, memory: _Memory, array: Any, *, is_blank: bool = False) -> None:
        """Later kernels see a local array as it is now."""
        if not memory.may_change:
            memory.array = array
            memory.made = MadeMemory.of(self._tape, array, memory.name, is_blank=is_blank)

    def _hold_to_its_memory(self, array: Any) -> None:
        """After `p.data = ...`, a view that was taken before is of the old memory."""
        if is_tensor(array) and not (memory := self._memories[id(array)]).is_local:
            path = f"the memory of {memory.name}"
            self.reads.pin(self.reads.call(type(array).data_ptr, [array], path=path))

    def _watched_again(self, value: Any) -> Any:
        memory = self._memories.get(id(value))
        return value if memory is None else self.show(self.reads.constant(value, memory.name))

    def _check_steady(self, work: str, arrays: Sequence[Any]) -> None:
        for memory in (self._memories[id(x)] for x in arrays):
            if memory.may_change:
                self._tape.refuse(work.strip("_"), memory.name)

    def real(self, tree: Any) -> Any:
        return mapped(unwatched, self.opened(tree))

    # Stand-ins for real arrays.

    def lift(self, tree: Any) -> Any:
        return mapped(self._lifted, self.real(tree))

    def _lifted(self, value: Any) -> Any:
        if isinstance(value, StandIn) or not class_for(value)._has_kernels(value):
            return value
        if (made := self._made_memory(value)) is not None:
            return made.stand_in(value)
        memory = self._memories.get(id(value))
        if memory is not None and memory.is_local:
            self._check_steady("a view by another library", [value])
            return self._tape.fixed(frameworks.copy_of(value), memory.name, writable=False)
        if id(value) not in self._stand_ins:
            # A library may have made it for this call, and a write would outlast the launch.
            name, is_known = ("a constant", False) if memory is None else (memory.name, True)
            self._stand_ins[id(value)] = self._tape.fixed(value, name, writable=is_known)
        return self._stand_ins[id(value)]

    def _made_memory(self, value: Any) -> MadeMemory | None:
        """An array that was stored outside before a kernel wrote to it is used in place."""
        memory = self._memories.get(id(value))
        if memory is None or memory.made is None or not memory.made.has_stand_in_for(value):
            return None
        return memory.made if memory.is_local or memory.made.is_written else None

    def _with_locals(self, tree: Any) -> Any:
        """A formula takes the other real arrays as they are."""

        def operand(value: Any) -> Any:
            memory = self._memories.get(id(value))
            is_local = memory is not None and (memory.is_local or self._made_memory(value))
            return self._lifted(value) if is_local else value

        return mapped(operand, tree)

    def _shown_again(self, result: Any) -> Any:
        """A view of a real array is real too, so the function can store it."""

        def shown(value: Any) -> Any:
            if isinstance(value, StandIn) and (real := value._as_real()) is not value:
                whole = value._viewing.chain()[0].real  # type: ignore[union-attr]
                if id(whole) not in self._memories:
                    return value
                self._memories[id(real)], value = self._memories[id(whole)], real
            return self._watched_again(value)

        return mapped(shown, result)

    # The end of the function.

    def result(self, value: Any) -> Any:
        """For one that the function returns. Each launch gives a local array memory of its own."""
        memory = self._memories.get(id(real := unwatched(value)))
        if memory is None or not memory.is_local:
            return real
        if self._made_memory(real) is None:
            return cast(real, real.dtype)
        return self._stand_ins.setdefault(id(real), self._lifted(real))

    def write_back_stored(self) -> None:
        """Records the copies into each array that the function made and then stored outside."""
        for memory in dict.fromkeys(self._memories.values()):
            if memory.made is not None and not memory.is_local:
                memory.made.write_back()


def _only_views(work: str, args: Any, kwargs: dict[str, Any]) -> bool:
    """The views that only a real array can give."""
    is_conversion = work in ("as_tensor", "asarray") and len(args) == 1 and not kwargs
    return is_conversion or work in ("as_strided", "from_dlpack", "from_numpy", "numpy")


def _is_its_data(tensor: Any, value: Any) -> bool:
    real = unwatched(value)
    is_plain = is_tensor(real) and not _is_stand_in(real)
    return is_plain and real.dtype == tensor.dtype and bool(real.is_set_to(tensor))


def _read_by(work: str, arrays: list[Any]) -> list[Any]:
    """`full_like` reads only the form of its first array, and the elements of a second."""
    return arrays if not _OF_THE_FORM.fullmatch(work) else arrays[1:] if "full" in work else []


def _is_stand_in(value: object) -> bool:
    return issubclass(type(value), StandIn | Selection | prepared.Number)


def _has_stand_in_array(tree: object) -> bool:
    return any(isinstance(x, StandIn | Selection) for x in leaves(tree))


def _is_data(value: object) -> bool:
    return frameworks.is_array(value) or _is_stand_in(value)


def _is_view(made: Any, array: Any) -> bool:
    if isinstance(made, np.ndarray) and isinstance(array, np.ndarray):
        return made.size == 0 or bool(np.may_share_memory(made, array))
    if is_tensor(made) and is_tensor(array):
        return bool(made.untyped_storage().data_ptr() == array.untyped_storage().data_ptr())
    if is_tensor(made) and isinstance(array, np.ndarray):
        return bool(made.data_ptr() == array.ctypes.data)
    return (
        _is_view(array, made)
        if is_tensor(array) and isinstance(made, np.ndarray)
        else made is array
    )
