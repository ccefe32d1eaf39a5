"""The memory behind a stand-in and its views: how a kernel finds it, and how a launch does."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from lanewise import _core


class Layout(NamedTuple):
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    #: In bytes, as is the offset, which counts from the first element of the whole memory.
    strides: tuple[int, ...]
    offset: int = 0
    writable: bool = True

    @property
    def bounds(self) -> tuple[int, int]:
        """The first byte that it has, and the byte past its last."""
        if 0 in self.shape:
            return 0, 0
        spans = [(size - 1) * step for size, step in zip(self.shape, self.strides, strict=True)]
        low, high = sum(x for x in spans if x < 0), sum(x for x in spans if x > 0)
        return self.offset + low, self.offset + high + self.itemsize

    def broadcast(self, shape: tuple[int, ...]) -> Layout:
        added = len(shape) - len(self.shape)
        pairs = list(zip(self.shape, shape[added:], self.strides, strict=False))
        if added < 0 or any(size not in (1, wanted) for size, wanted, _ in pairs):
            raise ValueError(f"shape {self.shape} cannot be broadcast to {shape}")
        strides = (0,) * added + tuple(step * (size == wanted) for size, wanted, step in pairs)
        return self._replace(shape=shape, strides=strides)

    @property
    def is_dense(self) -> bool:
        """Whether a new array could have it."""
        expected = self.itemsize
        for step, size in sorted(zip(self.strides, self.shape, strict=True)):
            if size > 1 and step != expected:
                return 0 in self.shape
            expected *= size
        return True


@dataclasses.dataclass(eq=False)
class Viewing:
    """One of the framework's calls that lead from a whole array to a view of it."""

    #: None if `function` takes the whole array.
    parent: Viewing | None
    function: Callable[[Any], Any] | None
    #: What it gives, where that is an array that exists already.
    real: Any = None
    #: Which of a launch's values it gives, once a result has needed it.
    value: int | None = None

    def chain(self) -> list[Viewing]:
        """All the calls, in order."""
        calls = [self]
        while calls[-1].parent is not None:
            calls.append(calls[-1].parent)
        return calls[::-1]


class Memory:
    """That of an argument, if it gets a `value`, and otherwise a temporary."""

    #: Which of a launch's values the whole array is.
    value: int | None = None
    #: How a message names it.
    name = "a computed array"
    #: How many of the recorded kernels write to it.
    writes = 0
    #: For the result of an elementwise call. Two with the same recipe began with equal elements.
    recipe: int | None = None

    def __init__(
        self, recorder: _core.Recorder, layout: Layout, device: str, whole: _core.StandIn | None
    ) -> None:
        self.recorder, self.layout, self.device, self._whole = recorder, layout, device, whole

    def operand(self) -> _core.StandIn:
        assert self._whole is not None
        return self._whole

    def before_write(self) -> None:
        """Called before a kernel that writes to it is recorded."""

    def value_at_launch(self) -> int:
        if self.value is None:
            self.value = self.recorder.add_result(self.operand())
        return self.value


class FixedMemory(Memory):
    """That of an array which the function closes over. A launch checks it if a kernel uses it."""

    def __init__(self, recorder: _core.Recorder, layout: Layout, device: str, real: Any) -> None:
        super().__init__(recorder, layout, device, None)
        self._real = real

    def operand(self) -> _core.StandIn:
        if self._whole is None:
            self._whole = self.recorder.add_fixed(self._real)
        return self._whole

    def value_at_launch(self) -> int:
        if self.value is None:
            self.value = self.recorder.add_value(self._real, [])
        return self.value
