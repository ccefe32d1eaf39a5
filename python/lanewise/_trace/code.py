"""What can be told of a function from its bytecode, before it runs."""

from __future__ import annotations

import dis
import functools
from types import CodeType, FrameType
from typing import NamedTuple

from lanewise._trace.bytecode import ATTRIBUTE_LOADS, Steps, with_nested


class Facts(NamedTuple):
    #: The globals that it does nothing with but call.
    only_called: frozenset[str]
    #: The line at which it assigns to each global, and to each variable of an enclosing function.
    global_writes: dict[str, int | None]
    cell_writes: dict[str, int | None]
    #: It has `is True` or `is False`; and any other `is`, but with None.
    tests_bools: bool
    tests_identity: bool
    #: The globals that are the class of a `case`.
    matched: frozenset[str]


@functools.lru_cache(1024)
def facts_of(code: CodeType) -> Facts:
    """With those of the functions that it defines."""
    called, loaded, matched = set[str](), set[str](), set[str]()
    global_writes, cell_writes, tested = {}, {}, []
    for steps in map(Steps, with_nested(code)):
        for place, step in enumerate(steps.all):
            line = step.positions.lineno if step.positions else None
            if step.opname == "LOAD_GLOBAL":
                (loaded if steps.call_of(place) is None else called).add(step.argval)
            elif step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                global_writes[step.argval] = line
            elif step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
                cell_writes[step.argval] = line
            elif step.opname == "IS_OP":
                tested.append(steps.all[place - 1].argval if steps.follows_constant(place) else ...)
            elif step.opname == "MATCH_CLASS":
                matched.add(steps.all[place - 2].argval)
    return Facts(
        frozenset(called - loaded),
        global_writes,
        cell_writes,
        any(isinstance(x, bool) for x in tested),
        any(x is ... for x in tested),
        frozenset(matched),
    )


def is_reading_an_attribute(frame: FrameType) -> bool:
    code, offset = frame.f_code.co_code, frame.f_lasti
    # While Python 3.12 runs a property inline, the offset is at the end of the instruction's cache.
    while dis.opname[code[offset]] == "CACHE":
        offset -= 2
    return dis.opname[code[offset]] in ATTRIBUTE_LOADS
