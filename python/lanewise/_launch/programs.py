"""Prepared programs, and the contexts that they are submitted with."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NoReturn, Self, get_args

from lanewise import _core
from lanewise._base import checks
from lanewise._formula.source import connect_for
from lanewise._launch.closure import ProgramWatcher
from lanewise._launch.stand_ins.base import StandIn
from lanewise._launch.stand_ins.selections import Selection
from lanewise._launch.stand_ins.tape import ArrayTape
from lanewise._trace import refusals
from lanewise._trace.guards import Guard
from lanewise._trace.prepared import Number

#: How deep the lists among a program's arguments and results may be nested.
MAX_DEPTH = 32

Phase = Literal["collecting", "ready", "poisoned", "closing", "closed"]
#: In the order of the extension's.
_PHASES: tuple[Phase, ...] = get_args(Phase)
#: Makes what a launch returns, from the values that the extension gives back.
Rebuild = Callable[[Any], Any]


class Context:
    """The streams, events and slots that programs are submitted with.

    Its room for `programs`, and for the `argument_bytes` of one launch, grows to fit until its
    first launch, and is then frozen. A run fails after `deadline` seconds with no progress.
    """

    def __init__(
        self,
        device: str = "cpu",
        *,
        programs: int = 64,
        argument_bytes: int = 256 << 10,
        deadline: float = 30.0,
    ) -> None:
        self._native = _core.Context(
            checks.instance(device, str, "Context: 'device'"),
            checks.count(programs, "Context: 'programs'"),
            checks.count(argument_bytes, "Context: 'argument_bytes'"),
            checks.seconds(deadline, "Context: 'deadline'"),
        )

    @property
    def phase(self) -> Phase:
        return _PHASES[self._native.phase()]

    def close(self) -> None:
        """Wait for its launches, and refuse any more. If it raises, it can be called again."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Program(_core.Launcher):
    """Kernel calls that are launched as one operator. `prepare` makes one.

    Call it to launch them, with new numbers or with arrays of the prepared layouts. It returns what
    the function did. The outputs of calls without `out` are new arrays.
    """

    def __init__(
        self, native: _core.Program, rebuild: Rebuild | None, guard: Guard, context: Context | None
    ) -> None:
        """With no `rebuild`, a launch returns the extension's one value, or None."""
        self._native, self._rebuild, self._guard = native, rebuild, guard or None
        if context is None:
            context = Context.__new__(Context)
            context._native = native.context()
        self._context = context

    @property
    def context(self) -> Context:
        return self._context

    def _refuse(self, guard: Guard, step: int) -> NoReturn:
        raise RuntimeError(
            f"{guard.path(step)} has changed since the program was prepared, and a launch would "
            "use the old one. Pass it as an argument, or prepare again"
        )

    def close(self) -> None:
        """Refuse further launches. Its code and memory go once no run or graph holds them."""
        self._native.close()
        self._rebuild, self._guard = None, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _constant(value: object) -> Rebuild:
    return lambda _: value


def _as_scalar(array: Any) -> Any:
    """A launch that is queued has not computed the element yet, so it gives the 0-d array."""
    return array if _core.calls_are_deferred() else array[()]


def _maker_of(model: list[Any] | tuple[Any, ...]) -> Callable[[Iterator[Any]], Any]:
    """What makes a list, a tuple or a named tuple like `model`."""
    return getattr(model.__class__, "_make", list if isinstance(model, list) else tuple)


def _argument_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    return (names + [f"{rest}[{i}]" for i in range(count - len(names))])[:count]


class _Preparation:
    """One run of a function on stand-ins, for `prepare`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tape = ArrayTape(name)
        self.recorder = self.tape.recorder
        self.watcher = ProgramWatcher(self.tape)
        #: The values that a launch gives back.
        self.results: list[int] = []

    def stand_in(self, argument: object, path: str, depth: int = 0) -> object:
        name = f"argument '{path}'"
        self._check_depth(depth, "its arguments")
        connect_for(argument)
        array, value = self.recorder.add_part(name, argument)
        if isinstance(argument, list | tuple):
            items = (self.stand_in(x, f"{path}[{i}]", depth + 1) for i, x in enumerate(argument))
            return _maker_of(argument)(items)
        if array is not None:
            array._memory.name, array._memory.value = name, value
            return array
        return argument if value is None else Number(self.tape, value, argument, name)

    def rebuild(self, result: object, depth: int = 0) -> Rebuild:
        self._check_depth(depth, "its results")
        result = self.watcher.result(result)
        if isinstance(result, list | tuple):
            make, items = _maker_of(result), [self.rebuild(x, depth + 1) for x in result]
            return lambda values: make(item(values) for item in items)
        if isinstance(result, dict):
            entries = {key: self.rebuild(x, depth + 1) for key, x in result.items()}
            return lambda values: {key: entry(values) for key, entry in entries.items()}
        if isinstance(result, Number):
            return self._given_back(self.tape.value_of(result))
        if type(result) is Selection:
            result.refuse()
        if not isinstance(result, StandIn):
            if not isinstance(result, int | float | complex | str | None) and not hasattr(
                result, "dtype"
            ):
                raise TypeError(
                    f"{self.name}: it returns a {type(result).__name__}, which a launch could not "
                    "make again; return arrays and numbers, or lists, tuples or dicts of them"
                )
            return _constant(result)
        if result._tape is not self.tape:
            raise TypeError(f"{self.name}: it returns a stand-in of another prepare")
        given_back = self._given_back(result._value_at_launch())
        if getattr(result, "_is_scalar", False):
            return lambda values: _as_scalar(given_back(values))
        return given_back

    def _given_back(self, value: int) -> Rebuild:
        place = len(self.results)
        self.results.append(value)
        return lambda values: values[place]

    def _check_depth(self, depth: int, what: str) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(f"{self.name}: {what} are nested past the limit of {MAX_DEPTH} lists")

    def run(self, function: Callable[..., Any], args: Sequence[object]) -> Rebuild | None:
        """Returns None if the function's result is None or one value, which needs no rebuilding."""
        self.recorder.begin()
        try:
            names = _argument_names(function, len(args))
            stand_ins = [self.stand_in(x, name) for x, name in zip(args, names, strict=True)]
            self.watcher.prepared = function
            watched = self.watcher.show(self.watcher.reads.constant(function, self.name))
            result = watched(*stand_ins)
            rebuild = self.rebuild(result)
            self.watcher.write_back_stored()
            if self.tape.refusal is not None:
                raise self.tape.refusal
            is_one_value = isinstance(result, StandIn | Number) and len(self.results) == 1
            is_one_value = is_one_value and not getattr(result, "_is_scalar", False)
            return None if result is None or is_one_value else rebuild
        except Exception as error:
            refusals.add_line(error, self.name)
            raise refusals.without_our_frames(error)  # noqa: B904
        finally:
            self.tape.end()


def prepare(
    function: Callable[..., Any], /, *args: object, context: Context | None = None
) -> Program:
    """Record the elementwise work of `function(*args)`, to launch it fused and as one operator.

    It is run once, on stand-ins, and writes to no array. `args` are arrays, numbers, lists or
    tuples of those, and strings, None or dtypes, which must be the same at each launch.

    It may call formulas, slice, assign, and use NumPy's or PyTorch's own elementwise ops. Only
    kernels are repeated, so other work, such as a matrix product or `if` on an element, is refused.
    So is a launch after a variable that it read has changed.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> def decay(arrays, rate):
    ...     for x in arrays:
    ...         x *= 1 - rate
    >>> arrays = [np.ones(2), np.ones(3)]
    >>> step = lw.prepare(decay, arrays, 0.5)
    >>> step(arrays, 0.75)
    >>> arrays[0]
    array([0.25, 0.25])
    >>> step.close()
    """
    if not callable(function):
        raise TypeError(f"prepare takes a function, not {type(function).__name__}")
    if context is not None:
        checks.instance(context, Context, "prepare: 'context'")
    preparation = _Preparation(getattr(function, "__name__", type(function).__name__))
    rebuild = preparation.run(function, args)
    guard = preparation.watcher.guard()
    if changed := guard.change():
        raise TypeError(
            f"{preparation.name}: {changed} is different each time that it is read, or the "
            "function changes it, and a launch repeats only kernels. Pass it as an argument"
        )
    shared = None if context is None else context._native
    return Program(
        preparation.recorder.finish(len(args), preparation.results, shared), rebuild, guard, context
    )
