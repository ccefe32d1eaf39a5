"""The arrays of CuPy, and of any other library that has DLPack. They follow NumPy's rules."""

from __future__ import annotations

import functools
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._base import checks, libraries
from lanewise._base.config import Config
from lanewise._formula.containers import plain

_CPU, _CUDA, _MANAGED = 1, 2, 13
_DEFAULT_STREAM = 1


def is_foreign(value: object) -> bool:
    has_dlpack = hasattr(type(value), "__dlpack__")
    return has_dlpack and not isinstance(value, np.ndarray) and not libraries.is_tensor(value)


def _library_of(array: object) -> str:
    """A subclass may be from anywhere."""
    base = next(x for x in reversed(type(array).__mro__) if "__dlpack__" in vars(x))
    return base.__module__.partition(".")[0]


def _importer(model: Any) -> Callable[[Any], Any] | None:
    """What makes an array of the model's library."""
    if hasattr(model, "__array_namespace__"):
        library = model.__array_namespace__()
    else:
        library = sys.modules.get(_library_of(model))
    return getattr(library, "from_dlpack", None)


class _Exchange:
    """Any library. Its streams are unknown, so a call that is not queued is waited for."""

    stream: int | None = None

    def __init__(self, model: Any) -> None:
        self.kept: list[object] = []
        self._import: Any = _importer(model)

    def describe(self, array: Any, ordered_on: int | None) -> tuple[Any, ...]:
        stream = ordered_on or _DEFAULT_STREAM
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
        form, keeper = _core.read_capsule(capsule)
        self.kept.append(keeper)
        return form

    def allocate(
        self, dtype: str, shape: list[int], strides: list[int], size: int, gpu: int
    ) -> tuple[int, Any]:
        return _core.new_device_array(dtype, shape, strides, size, gpu)

    def finish(self, made: Any) -> Any:
        return self._import(made)


class _CuPy(_Exchange):
    """On CuPy's current stream, and from its allocator."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._cupy = sys.modules["cupy"]
        with model.device:
            self.stream = self._cupy.cuda.get_current_stream().ptr

    def describe(self, array: Any, ordered_on: int | None) -> tuple[Any, ...]:
        if ordered_on is not None:
            with array.device:
                super().describe(array, ordered_on)
        self.kept.append(array)
        return array.data.ptr, array.dtype.name, array.shape, array.strides, True, array.device.id

    def allocate(
        self, dtype: str, shape: list[int], strides: list[int], size: int, gpu: int
    ) -> tuple[int, Any]:
        with self._cupy.cuda.Device(gpu):
            memory = self._cupy.cuda.alloc(size)
            return memory.ptr, self._cupy.ndarray(tuple(shape), dtype, memory, tuple(strides))

    def finish(self, made: Any) -> Any:
        return made


def _on_gpu(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, model: Any
) -> list[Any]:
    library = _CuPy(model) if _library_of(model) == "cupy" else _Exchange(model)
    made: dict[int, Any] = {}

    def allocate(result: int, *form: Any) -> int:
        address, made[result] = library.allocate(*form)
        return address

    ordered_on = _core.consuming_stream()
    forms = [library.describe(x, ordered_on) if is_foreign(x) else x for x in operands]
    _core.call_on_device(trace, forms, config, library.stream, allocate, (library.kept, made))
    outs = operands[len(trace.parameters) :]
    return [library.finish(made[i]) if out is None else out for i, out in enumerate(outs)]


def _on_host(
    trace: _core.Trace, operands: Sequence[Any], config: Config | None, model: Any
) -> list[Any]:
    arrays = [np.from_dlpack(x) if is_foreign(x) else x for x in operands]
    inputs, importer = len(trace.parameters), _importer(model)
    results = plain.call(trace, arrays[:inputs], config, tuple(arrays[inputs:]))
    pairs = zip(operands[inputs:], results, strict=True)
    return [importer(x) if out is None and importer else out for out, x in pairs]


def _check(trace: _core.Trace, operands: Sequence[Any], model: Any) -> None:
    names = [f"argument '{x}'" for x in trace.parameters] + ["'out'"] * trace.results
    library = _library_of(model)
    for place, (name, x) in enumerate(zip(names, operands, strict=True)):
        is_input = place < len(trace.parameters)
        if x is None and _importer(model) is None:
            raise TypeError(
                f"{trace.name}: {library} has no from_dlpack to make a result with; pass 'out'"
            )
        if x is None or (is_input and isinstance(x, numbers.Complex | np.generic)):
            continue
        if not is_foreign(x) or _library_of(x) != library:
            raise TypeError(
                f"{trace.name}: {name} is of type {type(x).__name__}, but another is from "
                f"{library}; convert one of them"
            )
        if (x.__dlpack_device__()[0] == _CPU) != (model.__dlpack_device__()[0] == _CPU):
            raise ValueError(f"{trace.name}: {name} is on another device; move one of them")


def call(
    trace: _core.Trace, inputs: Sequence[Any], config: Config | None, out: object
) -> list[Any]:
    operands = [*inputs, *checks.one_out_each(out, trace.results, trace.name)]
    model = next(filter(is_foreign, operands))
    if hasattr(model, "_call_formula"):  # It is a stand-in of `lw.fuse`.
        run = functools.partial(_call_now, trace, config)
        return model._call_formula(run, trace, operands, config)  # type: ignore[no-any-return]
    return _call_now(trace, config, operands)


def _call_now(trace: _core.Trace, config: Config | None, operands: Sequence[Any]) -> list[Any]:
    model = next(filter(is_foreign, operands))
    _check(trace, operands, model)
    kind = model.__dlpack_device__()[0]
    if kind not in (_CPU, _CUDA, _MANAGED):
        raise ValueError(
            f"{trace.name}: an array is on DLPack's device {int(kind)}; expected the CPU or CUDA"
        )
    return (_on_host if kind == _CPU else _on_gpu)(trace, operands, config, model)
