"""What `explain` reports: each kernel with its source lines, and each wait with its reason."""

from __future__ import annotations

import collections
import dataclasses
import linecache
import os
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NamedTuple

from lanewise._fuse.packages import Kind, kind_of


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        text = linecache.getline(self.file, self.number).strip()
        return f"{os.path.basename(self.file)}:{self.number}  {text}".rstrip()


@dataclasses.dataclass(frozen=True)
class Kernel:
    shape: tuple[int, ...]
    ops: tuple[str, ...]
    lines: tuple[Line, ...]
    reads: int
    writes: int

    def __str__(self) -> str:
        return self.describe(str(self.shape))

    def describe(self, shapes: str) -> str:
        counted = collections.Counter(self.ops)
        ops = ", ".join(name if n == 1 else f"{n} {name}" for name, n in counted.items())
        head = f"kernel over {shapes}, {self.reads} read and {self.writes} written: {ops}"
        return "\n    ".join([head, *map(str, self.lines)])


@dataclasses.dataclass(frozen=True)
class HandOver:
    """Work that NumPy or another library does."""

    name: str
    reason: str
    line: Line | None

    def __str__(self) -> str:
        return f"hand-over of {self.name}: {self.reason}" + (
            f"\n    {self.line}" if self.line else ""
        )


@dataclasses.dataclass(frozen=True)
class Wait:
    """Why the kernels before it ran then, and could not be joined with later work."""

    reason: str
    line: Line | None

    def __str__(self) -> str:
        return f"wait: {self.reason}" + (f"\n    {self.line}" if self.line else "")


@dataclasses.dataclass
class Explanation:
    """What one call of a fused function did. Printing it shows each distinct step once."""

    name: str
    #: In the order that they ran.
    steps: list[Kernel | HandOver | Wait] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)

    @property
    def kernels(self) -> list[Kernel]:
        return [step for step in self.steps if isinstance(step, Kernel)]

    @property
    def hand_overs(self) -> list[HandOver]:
        return [step for step in self.steps if isinstance(step, HandOver)]

    def __repr__(self) -> str:
        counts = (_count(len(self.kernels), "kernel"), _count(len(self.hand_overs), "hand-over"))
        alike = collections.defaultdict(list)
        for step in self.steps:
            alike[dataclasses.replace(step, shape=()) if isinstance(step, Kernel) else step].append(
                step
            )
        lines = [_describe(x) for x in alike.values()]
        return "\n".join([f"{self.name}: {', '.join(counts)}", *lines, *self.notes])


class Observer:
    """A session calls it as the function runs."""

    def __init__(self, explanation: Explanation) -> None:
        self._steps = explanation.steps
        self._pending: list[tuple[str, Line | None]] = []
        self._caller = sys._getframe(1)

    def deferred(self, op: str) -> None:
        self._pending.append((op, self._line()))

    def ran(
        self,
        reason: str,
        kernels: Sequence[tuple[list[int], list[int], int, int]],
        held_back: Sequence[int],
    ) -> None:
        for origins, shape, reads, writes in kernels:
            calls = [self._pending[i] for i in sorted(set(origins))]
            lines = tuple(sorted({line for _, line in calls if line is not None}))
            self._steps.append(
                Kernel(tuple(shape), tuple(op for op, _ in calls), lines, reads, writes)
            )
        self._pending = [self._pending[i] for i in held_back]
        if (line := self._line()) is not None:
            self._steps.append(Wait(reason, line))

    def handed_over(self, name: str, reason: str) -> None:
        line = self._line()
        if self._steps[-1:] == [Wait(name, line)]:
            self._steps.pop()
        self._steps.append(
            HandOver(name.strip("_"), reason or "Lanewise has no kernel for it", line)
        )

    def _line(self) -> Line | None:
        """Of the innermost code that is the user's, within the call."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self._caller:
            names = frame.f_globals
            if type(names) is not dict or kind_of(str(names.get("__name__"))) is Kind.USERS:
                return Line(frame.f_code.co_filename, frame.f_lineno)
            frame = frame.f_back
        return None


def _describe(steps: Sequence[Kernel | HandOver | Wait]) -> str:
    """They are one step, but for the shapes of a kernel."""
    first, others = steps[0], len(set(steps)) - 1
    text = str(first)
    if others and isinstance(first, Kernel):
        text = first.describe(f"{first.shape} and {_count(others, 'other shape')}")
    return f"  {len(steps)} times: {text}" if len(steps) > 1 else f"  {text}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
