"""`lw.fuse`."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from lanewise import _core
from lanewise._base import libraries
from lanewise._core import MISSING, SmallOps
from lanewise._fuse import array, payoff
from lanewise._fuse.entry import Entry, entry_for, why_not_quick
from lanewise._fuse.explanation import Explanation, Observer
from lanewise._fuse.gpu import scope as gpu_scope
from lanewise._fuse.gpu import session as gpu_session
from lanewise._fuse.reach import Obstacle, Reach
from lanewise._fuse.scope import Scope
from lanewise._trace import frameworks
from lanewise._trace.origins import Followed

_P = ParamSpec("_P")
_R = TypeVar("_R")
_DOES_NOT_PAY = "Deferring does not pay here, so later calls run it as it is."


class _HasParameters(Protocol):
    def named_parameters(self) -> Any: ...


_Module = TypeVar("_Module", bound=_HasParameters)


class Fused(Followed, Generic[_P, _R]):
    """A function made by `lanewise.fuse`."""

    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[_P, _R]) -> None:
        self.__name__ = self.__qualname__ = type(function).__name__
        # A callable object's attributes are its state, which a copy would not follow.
        updated = ("__dict__",) if inspect.isfunction(function) else ()
        functools.update_wrapper(self, function, updated=updated)
        self._verdicts = payoff.Verdicts()
        self._entry: Entry | None = None
        self._compiled: Callable[_P, _R] | None = None

    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        if "torch" not in sys.modules or not sys.modules["torch"].compiler.is_dynamo_compiling():
            entry = self._entry
            if entry is not None and (result := entry.call(args, kwargs)) is not MISSING:
                return result  # type: ignore[no-any-return]
        function: Callable[_P, _R] = self.__wrapped__
        values = (*args, *kwargs.values()) if kwargs else args
        if "torch" in sys.modules and _are_pytorchs(values):
            return self._on_tensors()(*args, **kwargs)
        verdict = self._verdicts[payoff.sizes_of(values)]
        if verdict.plain_calls > 0:
            start = time.perf_counter()
            result = function(*args, **kwargs)
            verdict.note_plain_call(time.perf_counter() - start)
            return result
        if not _may_defer():
            return function(*args, **kwargs)
        try:
            reach = Reach(function, values)
            on_gpu = gpu_scope.new_session(reach, None) if reach.gpu_arrays else None
        except Obstacle:
            verdict.note_trial(None)
        else:
            if not on_gpu:
                return self._try_deferring(verdict, reach, args, kwargs)  # type: ignore[no-any-return]
            result = _run(on_gpu, reach, function, args, kwargs)
            if not on_gpu.is_worth_repeating():
                verdict.rest()
            return result  # type: ignore[no-any-return]
        return function(*args, **kwargs)

    def _try_deferring(self, verdict: payoff.Verdict, reach: Reach, args: Any, kwargs: Any) -> Any:
        entry = self._find_entry(reach, args, kwargs)
        is_quick = entry is not None and entry.has_only_quick_ops
        small_ops = verdict.small_ops() if is_quick else SmallOps.NONE
        session = _core.Session(payoff.LEAST_ELEMENTS, small_ops, None)
        result = _run(session, reach, self.__wrapped__, args, kwargs)
        verdict.note_trial(session, None if entry else len(reach.arrays))
        if entry is not None and verdict.is_warm() and verdict.plain_calls == 0:
            small_ops = verdict.small_ops() if is_quick else SmallOps.NONE
            entry.admit(args, kwargs, small_ops, payoff.CALLS_THROUGH_ENTRY)
        return result

    def _find_entry(self, reach: Reach, args: Any, kwargs: Any) -> Entry | None:
        """Whether there is one bears on a result's bits, so it depends on no earlier call."""
        if not Entry.takes(args, kwargs):
            return None
        entry = self._entry
        if entry is None or not entry.holds():
            entry = self._entry = entry_for(self, reach, (*args, *kwargs.values()))
        return entry

    def _on_tensors(self) -> Callable[_P, _R]:
        """A compiled graph runs at once, so a stream or a program would not get its kernels."""
        if sys.modules["torch"].compiler.is_compiling() or not _core.Session.may_open():
            return self.__wrapped__  # type: ignore[no-any-return]
        pytorchs = frameworks.load_pytorch().fused()
        if pytorchs.is_transformed():
            return self.__wrapped__  # type: ignore[no-any-return]
        if self._compiled is None:
            self._compiled = pytorchs.compiled(self.__wrapped__)
        return self._compiled

    def explain(self, /, *args: _P.args, **kwargs: _P.kwargs) -> Explanation:
        """Run the function on copies of the arguments, and return what became of its work."""
        function, explanation = self.__wrapped__, Explanation(self.__name__)
        try:
            if not _may_defer():
                raise Obstacle("it is called inside a fused function, `prepare` or a stream")
            if "torch" in sys.modules and _are_pytorchs((*args, *kwargs.values())):
                frameworks.load_pytorch().fused().explain(function, explanation, args, kwargs)
                return explanation
            Reach(function, (*args, *kwargs.values()))
            given, named = _copies_of((args, kwargs))
            reach = Reach(function, (*given, *named.values()))
            on_gpu = reach.gpu_arrays and gpu_scope.new_session(reach, Observer(explanation))
        except Obstacle as obstacle:
            explanation.notes.append(f"It runs as it is, since {obstacle}.")
            return explanation
        least = payoff.LEAST_ELEMENTS
        if on_gpu:
            with _putting_back(reach):
                _run(on_gpu, reach, function, given, named)
            explanation.notes += [] if on_gpu.is_worth_repeating() else [_DOES_NOT_PAY]
            return explanation
        entry = self._find_entry(reach, given, named)
        is_quick = entry is not None and entry.has_only_quick_ops
        if not is_quick and reach.arrays and all(x.size < least for x in reach.arrays.values()):
            explanation.notes.append(
                f"A call leaves ops on under {least} elements to NumPy, since "
                f"{why_not_quick(entry)}. These are the kernels that larger arrays would get."
            )
            least = 1
        small_ops = SmallOps.ALL if is_quick else SmallOps.NONE
        session = _core.Session(least, small_ops, Observer(explanation))
        with _putting_back(reach):
            _run(session, reach, function, given, named)
        explanation.notes += _what_stays_real(function, reach, least)
        arrays = None if entry else len(reach.arrays)
        if least != 1 and not payoff.should_defer(session, arrays, is_warm=False):
            explanation.notes.append(_DOES_NOT_PAY)
        return explanation

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if "torch" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            return functools.partial(self.__wrapped__, instance)  # The tracer follows no subclass.
        return _Method(self, instance)

    def __getattr__(self, name: str) -> Any:
        """A callable object's attributes are found through it."""
        if name.startswith("_"):
            raise AttributeError(f"a fused function has no attribute {name!r}")
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: object) -> None:
        is_its_state = not name.startswith("_") and not inspect.isroutine(self.__wrapped__)
        if is_its_state:
            setattr(self.__wrapped__, name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<fused function {self.__qualname__}>"

    def __deepcopy__(self, memo: object) -> Fused[_P, _R]:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where another process can import it, and otherwise by value."""
        found: object = sys.modules.get(self.__module__)
        for name in self.__qualname__.split("."):
            found = getattr(found, name, None)
        if (found is self and self.__module__ != "__main__") or vars(self).get("_is_pickling"):
            return self.__qualname__
        import cloudpickle  # It is slow to import, and seldom needed.

        vars(self)["_is_pickling"] = True  # A function that calls itself refers to this object.
        try:
            return _unpickled, (cloudpickle.dumps(self.__wrapped__),)
        finally:
            vars(self)["_is_pickling"] = False


class _Method(functools.partial[Any]):
    """A fused function with its instance, which looks and compares as a bound method does."""

    def __init__(self, function: Fused[..., Any], instance: object) -> None:
        self.__doc__ = function.__doc__

    def __getattr__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return getattr(self.func, name)
        if name in ("__func__", "__self__"):
            return self.func if name == "__func__" else self.args[0]
        raise AttributeError(f"a fused method has no attribute {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is _Method and self.func is other.func and self.args[0] is other.args[0]

    def __hash__(self) -> int:
        return hash((self.func, id(self.args[0])))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Method, (self.func, *self.args)

    def explain(self, /, *args: Any, **kwargs: Any) -> Explanation:
        return self.func.explain(*self.args, *args, **kwargs)  # type: ignore[attr-defined, no-any-return]


@overload
def fuse(function: _Module) -> _Module: ...
@overload
def fuse(function: Callable[_P, _R]) -> Fused[_P, _R]: ...
def fuse(function: Any) -> Any:
    """Make array code faster, by running its elementwise work as fused kernels.

    The function runs at every call, and may do anything: slice, assign, loop, branch on values and
    call other libraries. It gives what it gives without the decorator. For a `torch.nn.Module`,
    the result is a module too, with the same parameters and state.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> @lw.fuse
    ... def smooth(a):
    ...     a[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
    ...     return a.max()
    >>> float(smooth(np.arange(100_000.0) % 2))
    1.0
    """
    if isinstance(function, staticmethod | classmethod):
        return type(function)(fuse(function.__func__))
    if libraries.is_instance(function, "torch.nn", "Module"):
        return frameworks.load_pytorch().fused().of_module(function, fuse)
    if inspect.ismethod(function):
        return _Method(fuse(function.__func__), function.__self__)
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"fuse: expected a function, but got {function!r}")
    return function if isinstance(function, Fused) else Fused(function)


def _may_defer() -> bool:
    return _core.Session.may_open() and not ("cupy" in sys.modules and gpu_session.is_open_here())


def _are_pytorchs(values: tuple[object, ...]) -> bool:
    """Whether a tensor or a module is among them. A container is judged by its first item."""
    torch = sys.modules["torch"]
    kinds = torch.Tensor, torch.nn.Module
    for value in values:
        if type(value) is np.ndarray:
            continue
        for _ in range(2):
            if type(value) is dict:
                value = next(iter(value.values()), None)
            elif isinstance(value, list | tuple) and value:
                value = value[0]
        if isinstance(value, kinds):
            return True
    return False


def _unpickled(data: bytes) -> Any:
    return fuse(pickle.loads(data))


def _run(session: Any, reach: Reach, function: Any, args: Any, kwargs: Any) -> Any:
    array.complete_the_type()
    scope, results = None, []
    try:
        session.open()
        scope = (gpu_scope.GpuScope if reach.gpu_arrays else Scope)(reach, session)
        scope.swap_in()
        named = {name: scope.argument(x) for name, x in kwargs.items()}
        results.append(scope.function(function)(*map(scope.argument, args), **named))
        del named
    finally:
        try:
            session.leave()
        finally:
            if scope is not None:
                scope.restore(results)
    return results[0]


def _what_stays_real(function: object, reach: Reach, least: int) -> Iterator[str]:
    """Work on such arrays alone is never seen, so no step tells of it."""
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        yield "The body of a generator or a coroutine runs after the call, as it is."
    covered = {id(x) for group in reach.groups() for x in group.arrays}
    real = (x for key, x in reach.arrays.items() if key not in covered and x.size >= least)
    if forms := dict.fromkeys(f"{x.dtype} {x.shape}" for x in real):
        yield (
            "NumPy works on arrays that are of another kind, or can be reached without a "
            f"stand-in: {', '.join(forms)}."
        )


def _copies_of(arguments: tuple[Any, dict[str, Any]]) -> Any:
    """Arrays that overlap have copies that overlap alike."""
    memo: dict[int, Any] = {}
    reach = Reach(None, (*arguments[0], *arguments[1].values()))
    for group in reach.groups():
        lows, highs = zip(*map(_core.bounds_of, group.arrays), strict=True)
        memory = np.empty(max(highs) - min(lows), np.uint8)
        for x in group.arrays:
            offset = x.__array_interface__["data"][0] - min(lows)
            made = memo[id(x)] = np.ndarray(x.shape, x.dtype, memory, offset, x.strides)
            made[...] = x
            made.flags.writeable = x.flags.writeable

    try:
        return copy.deepcopy(arguments, dict(memo))
    except (TypeError, copy.Error):
        # The copies share what has no copy, such as an open file or a generator.
        memo |= {id(x): x for x in reach.objects() if _is_unique(x)}
    try:
        return copy.deepcopy(arguments, memo)
    except (TypeError, copy.Error):  # Their arrays are put back after the call.
        return arguments


def _is_unique(value: object) -> bool:
    try:
        copy.copy(value)
    except (TypeError, copy.Error):
        return True
    return False


@contextlib.contextmanager
def _putting_back(reach: Reach) -> Iterator[None]:
    """For the arrays that are not copies, such as a global that is also an argument."""
    saved = [(x, x.copy()) for x in reach.arrays.values() if x.flags.writeable]
    on_gpu = [(x, x.copy()) for x in reach.gpu_arrays.values()]
    arrays = reach.arrays | reach.gpu_arrays
    named = [
        (holder, {name: x for name, x in holder.items() if id(x) in arrays})
        for holder in reach.written
        if isinstance(holder, dict)
    ]
    try:
        yield
    finally:
        for holder, held in named:
            holder.update(held)
        for x, values in saved:
            if x.tobytes() != values.tobytes():
                x[...] = values
        for x, values in on_gpu:
            x[...] = values
