"""One call of a fused function on CuPy's arrays: its pending kernels, and its stand-ins.

A stand-in is of a subclass of `cupy.ndarray`, and takes that class in the end. CuPy's compiled code
would read its elements unasked, so all pending work is queued before any such code runs. That holds
while every array that the function has is a stand-in, and every function of a library is wrapped.
As soon as either could fail, the session closes.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._fuse import formulas
from lanewise._fuse.explanation import Observer
from lanewise._fuse.handing import Function

#: With this many calls pending, they run after the next assignment.
_MANY_CALLS, _MOST_CALLS = 96, 512
_DTYPE_NAMES = {np.dtype(code): np.dtype(code).name for code in "?bhilBHILefdFD"}
_INERT = (
    *(bool, int, float, complex, str, bytes, range, slice, type(None), type(...)),
    *(np.number, np.bool_, np.dtype),
)
#: A stand-in's own `__class__` is CuPy's, and cannot be set.
_set_class = vars(object)["__class__"].__set__
_this_thread = threading.local()


class Memory:
    """Bytes that no other Memory has."""

    __slots__ = ("__weakref__", "high", "low", "native")

    def __init__(self, low: int, high: int, native: _core.DeviceMemory) -> None:
        self.low, self.high, self.native = low, high, native


class State(weakref.ref[Any]):
    """Of a stand-in, whose class has no room for attributes."""

    __slots__ = ("key", "memory", "real", "session", "view")
    key: int
    session: Session
    memory: Memory
    #: An array of CuPy's own class, with the same elements.
    real: Any
    view: _core.DeviceView


#: By the id of the stand-in.
states: dict[int, State] = {}


def _forget(state: State) -> None:
    states.pop(state.key, None)


def is_open_here() -> bool:
    return getattr(_this_thread, "is_open", False)


def has_kernels(array: Any, gpu: int) -> bool:
    return array.dtype in _DTYPE_NAMES and array.data.device_id == gpu


def bounds_of(array: Any) -> tuple[int, int]:
    spans = [(size - 1) * step for size, step in zip(array.shape, array.strides, strict=True)]
    start = array.data.ptr
    if not array.size:
        return start, start
    low, high = sum(x for x in spans if x < 0), sum(x for x in spans if x > 0)
    return start + low, start + high + array.itemsize


class Session:
    def __init__(self, kind: type, observer: Observer | None) -> None:
        """`kind` is the class of the stand-ins."""
        self.cupy: Any = sys.modules["cupy"]
        self.gpu: int = self.cupy.cuda.runtime.getDevice()
        self.is_open = False
        #: Why the latest call was not deferred.
        self.refusal = ""
        self._kind, self._observer = kind, observer
        self._calls = _core.DeviceCalls(self.gpu)
        self._stream = self.cupy.cuda.get_current_stream()
        self._thread = threading.get_ident()
        #: Another thread that meets a stand-in closes the session.
        self._lock = threading.RLock()
        self._memories = weakref.WeakSet[Memory]()
        #: Where the pending assignments write, by their memory and shape.
        self._targets: dict[tuple[int, tuple[int, ...]], int] = {}
        #: How many hand-overs are under way. A library's callback gets nothing deferred.
        self._loans = 0
        self._failure: Exception | None = None
        self._saved_launches = 0
        self._is_exact = True

    def open(self) -> None:
        self.is_open = _this_thread.is_open = True

    def leave(self) -> None:
        _this_thread.is_open = False
        self.close("the function ends")
        if self._failure is not None:  # Writes are lost, even if some code has caught it.
            raise self._failure

    def close(self, reason: str) -> None:
        """Queues what is pending, and makes each stand-in an array of CuPy's own class."""
        with self._lock, contextlib.ExitStack() as stack:
            if not self.is_open:
                return
            self.is_open = False
            stack.callback(self._release)
            if threading.get_ident() != self._thread:  # The pool goes by the current stream.
                stack.enter_context(self.cupy.cuda.Device(self.gpu))
                stack.enter_context(self._stream)
            self._run(reason)

    def _release(self) -> None:
        for state in list(states.values()):
            if state.session is self and (array := state()) is not None:
                _set_class(array, self.cupy.ndarray)
                _forget(state)

    def is_worth_repeating(self) -> bool:
        """A later call must also give the same bits, which CuPy's own functions might not."""
        return self._saved_launches > 0 or not self._is_exact

    # Stand-ins.

    def watch(self, low: int, high: int, owner: object, *, is_new: bool = False) -> Memory:
        memory = Memory(low, high, self._calls.watch(low, high - low, owner, is_new))
        self._memories.add(memory)
        return memory

    def stand_in(self, real: Any, memory: Memory) -> Any:
        shape, strides, data = real.shape, real.strides, real.data
        if real.base is None:
            made = self._kind(shape, real.dtype, data, strides)
        else:
            made = real.view(type=self._kind)
        state = states[id(made)] = State(made, _forget)
        state.key, state.session, state.memory, state.real = id(made), self, memory, real
        state.view = memory.native.view(data.ptr, _DTYPE_NAMES[real.dtype], shape, strides)
        return made

    def new(self, real: Any) -> Any:
        """For a dense array that nothing else has, and whose elements have no values yet."""
        start = real.data.ptr
        return self.stand_in(real, self.watch(start, start + real.nbytes, real.data, is_new=True))

    def _adopt(self, real: Any) -> Any:
        """For any array, while nothing is pending."""
        low, high = bounds_of(real)
        met = [x for x in self._memories if x.low < high and low < x.high and low < high]
        if not has_kernels(real, self.gpu) or any(low < x.low or x.high < high for x in met):
            self.close("a library gave an array that can have no stand-in")
            return real
        return self.stand_in(real, met[0] if met else self.watch(low, high, real.data))

    # Deferring.

    def call(
        self, name: str, written: Function | None, native: Function, args: Any, kwargs: Any
    ) -> Any:
        """Tries `written`, which takes the session first, and otherwise hands `native` over."""
        if threading.get_ident() != self._thread:
            self.close("another thread uses one of the arrays")
        with self._lock:
            if written is not None and self.is_open and not self._loans:
                if len(self._calls) >= _MOST_CALLS:
                    self._run("much work is pending")
                if (result := written(self, args, kwargs)) is not NotImplemented:
                    return result
        return self.hand_over(name, native, args, kwargs)

    def check(self, trace: _core.Trace, operands: Sequence[Any]) -> Any:
        """Each output's dtype, shape and strides, or None. An output may be None."""
        outputs = self._calls.check(trace, _views_of(operands))
        if isinstance(outputs, str):
            self.refusal = outputs
            return None
        return outputs

    def add(self, trace: _core.Trace, operands: Sequence[Any], *, assigns: bool) -> None:
        """For a call that has passed `check`. It `assigns` if its output is no new array."""
        self._calls.add(trace, _views_of(operands))
        self._saved_launches += 1
        self._is_exact &= formulas.is_exact(trace.name)
        if self._observer is not None:
            self._observer.deferred(trace.name)
        if not assigns:
            return
        # Steps that write to ever other places, as in `a[i] = ...`, would make ever other kernels.
        target = states[id(operands[-1])]
        start = target.real.data.ptr
        if self._targets.setdefault((target.memory.low, target.real.shape), start) != start:
            self._run("a step of a loop ends")
        elif len(self._calls) >= _MANY_CALLS:
            self._run("much work is pending")

    def _run(self, reason: str) -> None:
        self._targets.clear()
        had_calls = len(self._calls) > 0
        try:
            kernels = self._calls.run(self._stream.ptr, self.cupy.cuda.alloc)
        except Exception as error:
            self._failure = self._failure or error
            raise
        self._saved_launches -= len(kernels)
        if had_calls and self._observer is not None:
            self._observer.ran(reason, kernels, ())

    # Hand-overs.

    def hand_over(self, name: str, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        """For a function that keeps no list that it is given, and adds to none."""
        with self._lock:
            if self.is_open:
                self._run(name)
                self._saved_launches -= 1  # It costs about as much as a launch.
                if self._observer is not None:
                    self._observer.handed_over(name, self.refusal)
                self.refusal = ""
                if not self._is_data((*args, *kwargs.values())):
                    self.close(f"{name} is given an object that may need real arrays")
            lent: dict[int, Any] = {}
            args = _mapped(lambda x: _lend(x, lent), tuple(args))
            kwargs = {key: _mapped(lambda x: _lend(x, lent), x) for key, x in kwargs.items()}
            self._loans += 1
        try:
            result = function(*args, **kwargs)
        finally:
            with self._lock:
                self._loans -= 1
                self._follow_cupy()
        with self._lock:
            if self.is_open and not self._is_data(result):
                self.close(f"{name} gave a {type(result).__name__}, which may need real arrays")
            return _mapped(lambda x: self._take_back(x, lent), result)

    def _follow_cupy(self) -> None:
        if self.is_open and self.cupy.cuda.runtime.getDevice() != self.gpu:
            self.close("another device has become current")
        elif self.is_open:
            self._stream = self.cupy.cuda.get_current_stream()

    def _take_back(self, value: Any, lent: dict[int, Any]) -> Any:
        if type(value) is not self.cupy.ndarray or id(value) in lent:
            return lent.get(id(value), (None, value))[1]
        return self._adopt(value) if self.is_open else value

    def _is_data(self, value: Any) -> bool:
        """Whether it can hold no array unseen, and has no method that could read a stand-in."""
        kind = type(value)
        if kind is tuple or kind is list:
            return all(map(self._is_data, value))
        if kind is np.ndarray:
            return not value.dtype.hasobject
        if kind is type:
            return issubclass(value, _INERT)
        return kind is self._kind or kind is self.cupy.ndarray or issubclass(kind, _INERT)


def _views_of(operands: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([x if (state := states.get(id(x))) is None else state.view for x in operands])


def _lend(value: Any, lent: dict[int, Any]) -> Any:
    """`lent` holds each real array, so that its id lasts, with its stand-in."""
    if (state := states.get(id(value))) is None:
        return value
    lent[id(state.real)] = state.real, value
    return state.real


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is not tuple and type(value) is not list:
        return function(value)
    items = [_mapped(function, x) for x in value]
    is_same = all(new is old for new, old in zip(items, value, strict=True))
    return value if is_same else type(value)(items)
