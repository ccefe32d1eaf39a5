"""The memory of an array that the function made of constants, as with `np.zeros`.

The framework works on the real array until a kernel writes to it. From then on it is a temporary,
which each launch starts with the values that the real array had.
"""

from __future__ import annotations

import functools
from typing import Any

from lanewise import _core
from lanewise._launch.stand_ins.base import StandIn
from lanewise._launch.stand_ins.memory import Layout, Memory, Viewing
from lanewise._launch.stand_ins.tape import ArrayTape, class_for
from lanewise._trace import frameworks


class MadeMemory(Memory):
    def __init__(self, tape: ArrayTape, real: Any, name: str, *, is_blank: bool) -> None:
        self._tape, self._real, self._kind = tape, real, class_for(real)
        layout = self._kind._layout_of(real)
        super().__init__(tape.recorder, layout, self._kind._device_of(real), None)
        self.name = name
        #: Its elements have been given no values.
        self._is_blank = is_blank
        self.is_written = False

    @classmethod
    def of(cls, tape: ArrayTape, real: Any, name: str, *, is_blank: bool) -> MadeMemory | None:
        """None unless a temporary can be laid out as the array is."""
        kind = class_for(real)
        is_taken = kind._has_kernels(real) and kind._layout_of(real).is_dense
        return cls(tape, real, name, is_blank=is_blank) if is_taken else None

    def has_stand_in_for(self, view: Any) -> bool:
        return class_for(view) is self._kind and self._kind._has_kernels(view)

    def stand_in(self, view: Any) -> StandIn:
        """For the real array, or a view of it."""
        if view is self._real:
            return self._kind(self._tape, self, self.layout, Viewing(None, None, view))
        layout = self._kind._layout_of(view, self._real)
        layout = layout._replace(offset=0) if 0 in layout.shape else layout
        viewing = Viewing(None, functools.partial(self._kind._strided, layout), view)
        return self._kind(self._tape, self, layout, viewing)

    def operand(self) -> _core.StandIn:
        if self._whole is None:
            copy = self._tape.fixed(self._copy_of(self.layout), self.name, writable=False)
            self._whole = copy._operand
        return self._whole

    def before_write(self) -> None:
        if self.is_written:
            return
        temporary = self._kind._new(self._tape, self.layout, self.device)
        if not self._is_blank and 0 not in self.layout.shape:
            first = self.layout._replace(shape=(), strides=())
            start = self._copy_of(first if self._is_uniform() else self.layout)
            temporary._store(self._tape.fixed(start, self.name))
        self._whole, self.is_written = temporary._operand, True

    def write_back(self) -> None:
        """For an array that the function has stored outside itself."""
        if self.is_written:
            self._tape.fixed(self._real, self.name)._store(self.stand_in(self._real))

    def value_at_launch(self) -> int:
        self.before_write()
        return super().value_at_launch()

    def _as_bytes(self, count: int) -> Any:
        """The first `count` elements in memory, each as a row."""
        size = self.layout.itemsize
        return self._kind._strided(Layout("uint8", 1, (count, size), (size, 1)), self._real)

    def _is_uniform(self) -> bool:
        rows = self._as_bytes(self.layout.bounds[1] // self.layout.itemsize)
        return bool((rows == rows[0]).all())

    def _copy_of(self, layout: Layout) -> Any:
        rows = self._as_bytes(layout.bounds[1] // layout.itemsize)
        return self._kind._strided(layout, frameworks.copy_of(rows))
