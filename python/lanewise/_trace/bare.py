"""A formula that is made from a finished trace."""

from __future__ import annotations

from lanewise import _core
from lanewise._trace.reads import Reads
from lanewise._trace.traced import Traced


class BareSource:
    """Stands for a Source whose trace is already made."""

    variadic = ""
    bind = None

    def __init__(self, trace: _core.Trace, is_bare: bool, is_aten: bool) -> None:
        self.is_bare, self.is_aten = is_bare, is_aten
        self.name = trace.name
        self.names = tuple(trace.parameters)
        self.defaults: dict[str, object] = {}
        self.positional = self.positional_only = len(self.names)
        self._trace = trace

    def trace(self, values: list[object]) -> Traced:
        reads = Reads(values)
        for place in range(len(values)):
            reads.value_of(reads.argument(place, ""))
        return Traced(self._trace, len(values), reads.as_steps(), range(len(values)))

    def prepare_for(self, *_: object) -> None:
        pass

    def divert(self, *_: object) -> object:
        return NotImplemented


def bare(trace: _core.Trace, *, is_aten: bool = False) -> _core.Pointwise:
    """It runs at once, whatever the current stream, and autograd does not see it."""
    return _core.Pointwise(BareSource(trace, True, is_aten))


def recorded(trace: _core.Trace) -> _core.Pointwise:
    """For calls on the stand-ins of a prepared function."""
    return _core.Pointwise(BareSource(trace, False, False))
