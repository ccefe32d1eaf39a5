"""Traces one of Lanewise's own ops. It reads nothing, so one trace serves all dtypes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lanewise import _core
from lanewise._trace.reads import Expect, Reads
from lanewise._trace.recording import Tracer, recording
from lanewise._trace.traced import Traced


def trace(
    name: str,
    function: Callable[..., Any],
    call: Callable[..., Any],
    values: Sequence[object],
    names: Sequence[str],
) -> Traced:
    """A string, None or a dtype is passed as it is. Any other value is an operand."""
    reads = Reads(values)
    for place, parameter in enumerate(names):
        read = reads.argument(place, parameter)
        read.expects(Expect.EQUAL if _core.is_selector(reads.value_of(read)) else Expect.OPERAND)
    places = [i for i, value in enumerate(values) if not _core.is_selector(value)]
    with recording(name, [names[i] for i in places]) as active:
        stand_ins = {place: Tracer(active, step) for step, place in enumerate(places)}
        returned = call([stand_ins.get(i, value) for i, value in enumerate(values)], function)
        is_tuple = isinstance(returned, tuple)
        steps = [active.step_of(x, "a result") for x in (returned if is_tuple else [returned])]
    return Traced(
        active.builder.finish(steps, is_tuple), len(values), reads.as_steps(), places, names
    )
