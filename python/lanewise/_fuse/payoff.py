"""Whether deferring pays for a call, judged by what it did for an earlier one like it."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable

import numpy as np

from lanewise._core import Session, SmallOps
from lanewise._fuse import formulas

#: An op on fewer elements is small. It is deferred only where no Python of Lanewise's is needed.
LEAST_ELEMENTS = 2048

# In nanoseconds. They need only be right within a factor of two.
_SAVED_FOR_AN_ELEMENT = 0.3
_COST_OF_A_CALL, _COST_OF_A_REACHED_ARRAY = 15_000, 5_000
_SAVED_FOR_AN_OP, _COST_OF_A_RUN, _COST_OF_A_MISS = 300, 400, 40_000
_COST_OF_A_DIRECT_OP, _COST_OF_A_HAND_OVER = 60, 1_200

#: After this many calls as it is, a function gets another trial.
_CALLS_BETWEEN_TRIALS = 256
#: And so it does after this many calls through its entry.
CALLS_THROUGH_ENTRY = 4096
_MOST_VERDICTS = 256
#: Fusing small ops for new sizes costs as much as tens of calls. A function that has met more
#: sizes than this does so only for sizes that come back.
_FEW_SIZES, _WARY_TRIALS = 8, 2
#: A history that grows makes each call dearer. Past this growth, speed comes before equal bits.
_MOST_ADDED_ARRAYS = 32


@dataclasses.dataclass
class Verdict:
    """For calls with arguments of the same sizes."""

    #: How many more calls are to run the function as it is.
    plain_calls: int = 0
    trials: int = 0
    #: How many arrays the first trial could reach.
    first_arrays: int = 0
    #: Of the fastest call since the last trial.
    seconds: float = float("inf")
    was_slow: bool = False
    #: How many of the first trials leave small exact ops to NumPy.
    wary_trials: int = 0
    #: Its small ops keep missing the caches.
    is_irregular: bool = False

    def small_ops(self) -> SmallOps:
        """For a function whose small ops can be noted quickly."""
        is_wary = self.is_irregular or self.trials < self.wary_trials
        return SmallOps.INEXACT if is_wary else SmallOps.ALL

    def is_warm(self) -> bool:
        """Whether the last trial repeated the work of an earlier trial."""
        return self.trials > self.wary_trials + 1

    def note_trial(self, session: Session | None, arrays: int | None = None) -> None:
        """With no session, the function could not run on stand-ins.

        `arrays` counts those that each call must look for. It is None if there is an entry.
        """
        self.trials += 1
        self.seconds = float("inf")
        if session is None:
            # The first call may have imported what the second then finds.
            self.plain_calls = min(self.trials**4 - 1, _CALLS_BETWEEN_TRIALS)
            return
        self.first_arrays = self.first_arrays or arrays or 0
        self.is_irregular |= self.is_warm() and session.small_ops() is SmallOps.INEXACT
        if arrays and arrays > self.first_arrays + _MOST_ADDED_ARRAYS:
            defers = _pays(session, arrays, is_warm=True)
        else:
            defers = should_defer(session, arrays, is_warm=self.is_warm())
        if not defers:
            self.rest()

    def rest(self) -> None:
        self.seconds, self.plain_calls = float("inf"), _CALLS_BETWEEN_TRIALS

    def note_plain_call(self, seconds: float) -> None:
        """Two slow calls in a row have other data. A single one may have met a busy machine."""
        is_slow = seconds > 8 * self.seconds + 1e-3
        self.plain_calls = 0 if is_slow and self.was_slow else self.plain_calls - 1
        self.was_slow = is_slow
        if seconds < self.seconds:
            self.seconds = seconds


def should_defer(session: Session, arrays: int | None, *, is_warm: bool) -> bool:
    # A later call must give the same bits, which NumPy's own functions might not.
    is_inexact = session.has_complex_numbers() or not formulas.inexact.isdisjoint(session.ops())
    return is_inexact or _pays(session, arrays, is_warm=is_warm)


def _pays(session: Session, arrays: int | None, *, is_warm: bool) -> bool:
    deferred, elements, runs, misses, direct, hand_overs = session.counts()
    return _SAVED_FOR_AN_ELEMENT * elements + _SAVED_FOR_AN_OP * deferred > (
        (0 if arrays is None else _COST_OF_A_CALL + _COST_OF_A_REACHED_ARRAY * arrays)
        + _COST_OF_A_RUN * runs
        + _COST_OF_A_MISS * misses * is_warm
        + _COST_OF_A_DIRECT_OP * direct
        + _COST_OF_A_HAND_OVER * hand_overs
    )


class Verdicts(dict[Hashable, Verdict]):
    _sizes_met = 0

    def __missing__(self, key: Hashable) -> Verdict:
        self._sizes_met += 1
        if len(self) >= _MOST_VERDICTS:
            self.clear()
        return self.setdefault(
            key, Verdict(wary_trials=_WARY_TRIALS * (self._sizes_met > _FEW_SIZES))
        )


def sizes_of(arguments: Iterable[object]) -> Hashable:
    """What is cheap to see of how much work a call is."""
    return tuple([x.size if type(x) is np.ndarray else _size_of(x) for x in arguments])


def _size_of(value: object) -> Hashable:
    if type(value) is int:
        return value.bit_length()
    if type(value) is tuple or type(value) is list:
        return sizes_of(value[:2]) if not value or type(value[0]) is not list else len(value)
    if type(value).__module__ == "cupy":
        return getattr(value, "size", None)
    return id(value if type(value).__dictoffset__ else type(value))
