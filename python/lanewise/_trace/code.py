"""What can be told of a function from its bytecode, before it runs."""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType, FrameType
from typing import NamedTuple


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
    codes = [code]
    for each in codes:
        codes += [x for x in each.co_consts if isinstance(x, CodeType)]
        steps = list(dis.get_instructions(each))
        pairs = zip(steps, steps[2:], strict=False)
        matched |= {x.argval for x, later in pairs if later.opname == "MATCH_CLASS"}
        for last, step in itertools.pairwise(steps):
            line = step.positions.lineno if step.positions else None
            if step.opname == "LOAD_GLOBAL":
                # The low bit has it push the room that a call needs.
                (called if (step.arg or 0) & 1 else loaded).add(step.argval)
            elif step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                global_writes[step.argval] = line
            elif step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
                cell_writes[step.argval] = line
            elif step.opname == "IS_OP":
                tested.append(last.argval if last.opname == "LOAD_CONST" else ...)
    return Facts(
        frozenset(called - loaded),
        global_writes,
        cell_writes,
        any(isinstance(x, bool) for x in tested),
        any(x is ... for x in tested),
        frozenset(matched),
    )


def is_reading_an_attribute(frame: FrameType) -> bool:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("LOAD_ATTR", "LOAD_METHOD")
