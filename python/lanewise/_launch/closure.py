"""Watches what a prepared function does outside its kernels, since a launch repeats only those.

What it reads from outside is checked at each launch. The framework's own work on an array that may
change is refused. An array that it makes for itself starts each launch as it was made.
"""

from __future__ import annotations

import dataclasses
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base.checks import outs_of
from lanewise._base.libraries import is_tensor
from lanewise._formula.cast import cast
from lanewise._formula.decorator import pointwise
from lanewise._trace import frameworks, origins, prepared
from lanewise._trace.guards import Guard
from lanewise._trace.reads import Read, Reads, leaves, mapped
from lanewise._trace.watched import Watched, unwatched
from lanewise._trace.watcher import Function, Watcher

#: These read no element.
_OF_THE_FORM = re.compile(
    r"\w+_like|new_(empty|zeros|ones|full)|is_\w+|__len__|shape|size|ndim|dim|numel|nelement|stride"
    r"|element_size|result_type|data_ptr|storage_offset|(may_share|shares)_memory|id|__hash__|__repr__"
    r"|dtype|device|layout|strides|itemsize|nbytes|flags|__torch_function__|__array_priority__"
)
#: What may change about a tensor, beside its elements and its layout.
_STATE = ("grad", "requires_grad")


@dataclasses.dataclass(eq=False)
class _Memory:
    """That of an array and its views."""

    array: Any
    name: str
    #: The function made it, and has stored it nowhere.
    is_local: bool
    is_used: bool = False
    #: It was written whole before it was read, so what it held does not matter.
    is_scratch: bool = False
    is_written: bool = False

    @property
    def may_change(self) -> bool:
        return self.is_written or not self.is_local


class ProgramWatcher(Watcher):
    def __init__(self) -> None:
        super().__init__(Reads())
        self._memories: dict[int, _Memory] = {}
        self._guards: list[Guard] = []

    def guard(self) -> Guard:
        """Of all that the function and its formulas have read."""
        taken = self.reads.taken
        own = Guard(self.reads.as_steps(), [x.path for x in taken], [x.value for x in taken])
        return own.joined(self._guards)

    # What is read.

    def number(self, read: Read, kind: type) -> Any:
        return read.value

    def array(self, read: Read) -> Any:
        if isinstance(read.value, prepared.Array):
            return read.value
        self._memories.setdefault(id(read.value), _Memory(read.value, read.path, is_local=False))
        return Watched(self, read)

    def attribute(self, read: Read, name: str) -> Any:
        array = read.value
        if not frameworks.is_array(array) or name in _STATE or not hasattr(type(array), name):
            return super().attribute(read, name)
        value = getattr(array, name)
        if callable(value) and not name.startswith("__"):
            return lambda *args, **kwargs: self._natively(name, value, args, kwargs, array)
        return self._natively(name, lambda: value, (), {}, array)

    def special(self, read: Read, name: str, native: Function, args: Sequence[Any]) -> Any:
        if not frameworks.is_array(read.value):
            return super().special(read, name, native, args)
        return self._natively(name, native, (read.value, *args), {})

    def iterate(self, read: Read) -> Iterator[Any]:
        if not frameworks.is_array(read.value):
            return super().iterate(read)
        return iter([*self._natively("a loop", list, (read.value,), {})])

    # What is written.

    def write(self, read: Read, how: str, method: str, args: Any, kwargs: dict[str, Any]) -> Any:
        if frameworks.is_array(read.value):
            return self._natively(method, getattr(read.value, method), args, kwargs, read.value)
        given, named = mapped(self._escaping, (tuple(args), kwargs))
        if method.startswith("pop") or method in ("__next__", "__iter__"):
            self._refuse_call(read.path, "gives another item each time")
        result = getattr(read.value, method)(*given, **named)
        self.reads.forget()
        return self.show(self.reads.constant(result, read.path))

    def write_variable(self, name: str, place: str, store: Callable[[], None]) -> None:
        store()
        self.reads.forget()

    def _escaping(self, value: Any) -> Any:
        if (memory := self._memories.get(id(real := unwatched(value)))) is not None:
            memory.is_local = False
        return real

    # Calls.

    def call_formula(self, formula: _core.Pointwise, args: Any, kwargs: dict[str, Any]) -> Any:
        args, kwargs = self.real((tuple(args), kwargs))
        named = {key: x for key, x in kwargs.items() if key not in ("out", "config")}
        inputs = list(leaves((args, named)))
        if not formula._source.is_op:
            values = formula._bind(*args, **named)
            traced, inputs, read = formula._trace_for(values)
            free = {i for i, x in enumerate(values) if any(map(_is_stand_in, leaves(x)))}
            self._guards.append(Guard(traced.steps, traced.paths, read, free))
        result = formula(*args, **kwargs)
        for array in inputs:
            self._note_use(array, is_written=False)
        for array in outs_of(kwargs.get("out")):
            self._note_use(array, is_written=True)
        return mapped(self._watched_again, result)

    def _note_use(self, array: Any, *, is_written: bool) -> None:
        if (memory := self._memories.get(id(array))) is None:
            return
        if not memory.is_used:
            memory.is_used, memory.is_scratch = True, is_written and array is memory.array
        memory.is_written |= is_written

    def call_library(self, read: Read, args: Any, kwargs: dict[str, Any]) -> Any:
        function = read.value
        name = getattr(function, "__name__", type(function).__name__)
        if origins.is_random(function) or frameworks.is_random(name):
            self._refuse_call(f"{read.path}()", "draws random numbers")
        if origins.calls_back(function):
            return function(*args, **kwargs)
        if function is pointwise:  # What its formula reads has to be guarded too.
            return self.show(self.reads.constant(pointwise(unwatched(*args)), "a formula"))
        given = [unwatched(x) for x in leaves((args, kwargs))]
        if origins.module_of(function).startswith("lanewise") or any(map(_is_data, given)):
            return self._natively(name, function, args, kwargs)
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

    def _natively(
        self, name: str, function: Function, args: Any, kwargs: Any, owner: Any = None
    ) -> Any:
        """The framework's own work, which happens once."""
        args, kwargs = self.real((tuple(args), kwargs))
        arrays = [x for x in leaves((owner, args, kwargs)) if id(x) in self._memories]
        writes = name in ("__setitem__", "copyto", *frameworks.WRITING_METHODS) or (
            name.endswith("_") and not name.endswith("__")
        )
        targets = (
            arrays[:1]
            if writes
            else [x for x in outs_of(kwargs.get("out")) if id(x) in self._memories]
        )
        for memory in (self._memories[id(x)] for x in targets):
            if memory.is_used or not memory.is_local:
                self._refuse_work(name, memory)
        result = function(*args, **kwargs)
        made = list(leaves(result))
        bases = [next((x for x in arrays if _is_view(each, x)), None) for each in made]
        if not made or any(base is None for base in bases):
            # `full_like` reads only the form of its first array, and the elements of a second.
            unread = 0 if not _OF_THE_FORM.fullmatch(name) else 1 if "full" in name else len(arrays)
            self._check_steady(name, arrays[unread:])
        for each, base in zip(made, bases, strict=True):
            if base is not None:
                self._memories[id(each)] = self._memories[id(base)]
                self._hold_to_its_memory(base)
            elif frameworks.is_array(each) and not _is_stand_in(each):
                self._memories[id(each)] = _Memory(each, f"the array from {name}()", is_local=True)
        return mapped(self._watched_again, result)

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
                self._refuse_work(work, memory)

    def _refuse_work(self, work: str, memory: _Memory) -> None:
        self.refuse(
            f"'{work.strip('_')}' works on {memory.name} outside a kernel, so a launch would not "
            "repeat it. Move it into a @lw.pointwise formula, or do it before prepare"
        )

    def real(self, tree: Any) -> Any:
        return mapped(unwatched, self.opened(tree))

    # The end of the function.

    def result(self, value: Any) -> Any:
        """For one that the function returns. The caller gets a copy of a local array."""
        memory = self._memories.get(id(real := unwatched(value)))
        return cast(real, real.dtype) if memory is not None and memory.is_local else real

    def restore_locals(self) -> None:
        """Records the kernels that leave each local array as the next launch must find it."""
        for memory in dict.fromkeys(self._memories.values()):
            if memory.is_local and memory.is_written and not memory.is_scratch:
                cast(frameworks.copy_of(memory.array), memory.array.dtype, out=memory.array)


def _is_stand_in(value: object) -> bool:
    return type(value) in (prepared.Array, prepared.Number)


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
