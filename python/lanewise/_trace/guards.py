"""Holds what a trace read to the values that it gave, for one who builds those values in.

A graph of TorchDynamo's and a prepared program do, since neither calls the formula again.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from lanewise import _core
from lanewise._trace import frameworks
from lanewise._trace.reads import Expect, Kind, Step


class Guard:
    """`values` are what the steps gave. The arguments at the places in `free` may change."""

    def __init__(
        self,
        steps: Sequence[Step],
        paths: Sequence[str],
        values: Sequence[Any],
        free: Collection[int] = (),
    ) -> None:
        #: The steps that depend on a free argument, and so are left out.
        self.left_out: set[int] = set()
        #: Whether one of those does more than give that argument.
        self.computes_with_arguments = False
        self._steps: list[Step] = []
        self._paths: list[str] = []
        places: dict[int, int] = {}
        for i, (step, value) in enumerate(zip(steps, values, strict=True)):
            is_argument = step.kind == Kind.ARGUMENT
            if (is_argument and step.place in free) or self.left_out.intersection(step.sources):
                self.left_out.add(i)
                self.computes_with_arguments |= not is_argument
                continue
            kept = step._replace(sources=[places[source] for source in step.sources])
            if is_argument or step.kind == Kind.CONSTANT:
                kept = kept._replace(kind=Kind.CONSTANT, owner=value, expect=Expect.NOTHING)
            elif frameworks.is_array(value) or frameworks.is_deferred(value):
                kept = kept._replace(expect=Expect.SAME, expected=value)
            elif frameworks.number_class(value):
                kept = kept._replace(expect=Expect.EQUAL, expected=value)
            places[i] = len(self._steps)
            self._steps.append(kept)
            self._paths.append(paths[i])
        self._reads = _core.Reads(self._steps)

    def joined(self, others: Sequence[Guard]) -> Guard:
        """One that holds all that this and those do."""
        whole = Guard((), (), ())
        for guard in filter(None, (self, *others)):
            first = len(whole._steps)
            whole._steps += [
                x._replace(sources=[first + i for i in x.sources]) for x in guard._steps
            ]
            whole._paths += guard._paths
        whole._reads = _core.Reads(whole._steps)
        return whole

    def __bool__(self) -> bool:
        """Whether it holds anything that can change."""
        return any(step.kind != Kind.CONSTANT for step in self._steps)

    def path(self, step: int) -> str:
        """Names what a step reads."""
        return self._paths[step]

    def change(self) -> str | None:
        """Names the first thing that is not as it was."""
        step = self._reads.first_change(())
        return None if step is None else self._paths[step]
