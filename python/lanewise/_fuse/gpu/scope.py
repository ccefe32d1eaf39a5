"""Gives a function stand-ins for CuPy's arrays, and wraps the libraries that it calls."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from typing import Any

from lanewise._fuse.explanation import Observer
from lanewise._fuse.gpu import functions
from lanewise._fuse.gpu.array import class_of_stand_ins
from lanewise._fuse.gpu.session import Session, bounds_of, has_kernels, states
from lanewise._fuse.handing import Function
from lanewise._fuse.packages import Kind
from lanewise._fuse.reach import Obstacle, Reach, overlapping
from lanewise._fuse.scope import Scope

#: Earlier releases promote by a number's value, as NumPy 1 did.
_OLDEST_RELEASE = 14
#: On the CPU these take stand-ins. Here they could call CuPy on one, unseen.
_CALLING_CUPY = frozenset(("pandas", "scipy", "uarray"))


def new_session(reach: Reach, observer: Observer | None) -> Session:
    cupy = sys.modules["cupy"]
    if int(cupy.__version__.partition(".")[0]) < _OLDEST_RELEASE or cupy.cuda.runtime.is_hip:
        raise Obstacle(f"it needs CuPy {_OLDEST_RELEASE} or later, for CUDA")
    if met := reach.packages & _CALLING_CUPY:
        raise Obstacle(f"it can reach both CuPy's arrays and {min(met)}")
    gpu = cupy.cuda.runtime.getDevice()
    if not all(has_kernels(x, gpu) for x in reach.gpu_arrays.values()):
        raise Obstacle("an array of CuPy's is on another device, or has a dtype that kernels lack")
    return Session(class_of_stand_ins(cupy.ndarray), observer)


@functools.cache
def _names_in(cupy: Any) -> dict[int, str]:
    return {id(getattr(cupy, name)): name for name in functions.FUNCTIONS if hasattr(cupy, name)}


class GpuScope(Scope):
    """NumPy's arrays stay real."""

    _session: Session

    def _make_stand_ins(self) -> Iterator[tuple[Any, Any]]:
        arrays = self._reach.gpu_arrays
        for keys in overlapping([(*bounds_of(x), key) for key, x in arrays.items()]):
            group = [arrays[key] for key in keys]
            lows, highs = zip(*map(bounds_of, group), strict=True)
            memory = self._session.watch(min(lows), max(highs), group)
            for array in group:
                yield array, self._session.stand_in(array, memory)

    def _close(self, reason: str) -> None:
        self._session.close(reason)

    @staticmethod
    def type_of(*args: Any, **kwargs: Any) -> Any:
        is_stand_in = len(args) == 1 and id(args[0]) in states
        return args[0].__class__ if is_stand_in else type(*args, **kwargs)

    def call(self, function: Function, kind: Kind, args: Any, kwargs: dict[str, Any]) -> Any:
        if kind is Kind.ARRAYS:  # NumPy leaves each function to the stand-in, or refuses it.
            return function(*args, **kwargs)
        session, known = self._session, _names_in(self._session.cupy).get(id(function))
        name = known or getattr(function, "__name__", type(function).__name__)
        if not known and not _is_cupys(function) and _has_list((*args, *kwargs.values())):
            self.stop(f"{name} is given a list")
        written = known and functools.partial(functions.attempt, functions.FUNCTIONS[known])
        return session.call(name, written or None, function, args, kwargs)


def _is_cupys(function: Function) -> bool:
    module = getattr(function, "__module__", None) or type(function).__module__
    return str(module).partition(".")[0] in ("cupy", "cupyx")


def _has_list(value: Any) -> bool:
    return type(value) is list or (type(value) is tuple and any(map(_has_list, value)))
