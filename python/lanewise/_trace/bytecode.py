"""Reads bytecode in a way that holds for each release of Python."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM", "LOAD_SUPER_ATTR")
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
#: These leave the stack as it is. Python 3.11 counts a call's arguments against its PRECALL.
_IDLE = ("EXTENDED_ARG", "KW_NAMES", "NOP", "NOT_TAKEN", "PRECALL")
#: A walk takes these jumps, which also lead it past a comprehension or an `await`, and no other.
_TAKEN = ("FOR_ITER", "JUMP_FORWARD", "SEND")


class Call(NamedTuple):
    #: How many of its arguments have no keyword. None for `f(*args)` and `f(**kwargs)`.
    positional: int | None
    place: int


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


class Steps:
    """The instructions of one code object, without those that do nothing."""

    def __init__(self, code: CodeType) -> None:
        self.all: list[dis.Instruction] = []
        #: For each offset, the place of the instruction that runs there.
        self._places: dict[int, int] = {}
        self._jump_targets: set[int] = set()
        #: By the place of a call, how many keywords it has.
        self._keywords: dict[int, int] = {}
        for step in dis.get_instructions(code):
            if step.opname == "KW_NAMES":
                self._keywords[len(self.all)] = len(code.co_consts[step.arg or 0])
            elif step.opname == "CALL_KW":
                self._keywords[len(self.all)] = len(self.all[-1].argval)
            self._places[step.offset] = len(self.all)
            if step.is_jump_target:
                self._jump_targets.add(len(self.all))
            if step.opname not in _IDLE:
                self.all.append(step)

    def before(self, place: int) -> dis.Instruction | None:
        """None if it can also be reached by a jump, as the `.x` of `(a or b).x` can."""
        return None if place == 0 or place in self._jump_targets else self.all[place - 1]

    def follows_constant(self, place: int) -> bool:
        """Python 3.14 tests whether `any` is still the builtin, by a constant of its own."""
        step = self.before(place)
        return step is not None and ("CONST" in step.opname or step.opname == "LOAD_SMALL_INT")

    def name_before(self, place: int) -> str | None:
        """The variable or attribute whose value is on top of the stack there."""
        step = self.before(place)
        if step is None or "LOAD_" not in step.opname or "CONST" in step.opname:
            return None
        # From Python 3.13, one instruction may name two variables.
        name = step.argval[-1] if type(step.argval) is tuple else step.argval
        return name if type(name) is str else None

    def call_of(self, place: int) -> Call | None:
        """The call of the value that is loaded here. None if anything else is done with it."""
        above = 0
        while (place := place + 1) < len(self.all):
            step = self.all[place]
            effect = _effect_of(step)
            if above == 0 and step.opname in ATTRIBUTE_LOADS:
                return None
            if step.opname in ("COPY", "SWAP") and (step.arg or 0) > above:
                return None
            if step.opname in _CALLS and above + effect <= 0:
                # Apart from the function, it takes a slot for `self`, and gives a result.
                is_function = above >= -effect - 1
                count = (step.arg or 0) - self._keywords.get(place, 0)
                is_spread = step.opname == "CALL_FUNCTION_EX"
                return Call(None if is_spread else count, place) if is_function else None
            above += effect
            # An instruction that does more than pop has put its result in the value's place.
            is_used = above < 0 or (above == 0 and "POP" not in step.opname)
            if step.opname in _TAKEN:
                place = self._places[step.argval] - 1
            elif is_used or step.opname.startswith(("JUMP_BACKWARD", "RETURN")):
                return None
        return None


def _effect_of(step: dis.Instruction) -> int:
    if step.opname == "CALL":
        return -(step.arg or 0) - 1
    return dis.stack_effect(step.opcode, step.arg, jump=step.opname in _TAKEN)
