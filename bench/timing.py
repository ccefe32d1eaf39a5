"""Times rivals in turn, so that a change in the machine's speed falls on all of them alike."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Callable, Mapping

#: Makes this many calls and returns the seconds that each took.
Timer = Callable[[int], float]

#: Long enough for the last rival's threads to stop spinning.
SETTLE_SECONDS = 0.02
#: A call that takes longer gains nothing from a warm-up, and is timed alone.
LONG_SECONDS = 0.2


def timer_of(function: Callable[..., object], *args: object) -> Timer:
    """Each result is dropped at once, so its allocation and its release are both timed."""

    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function(*args)
        return (time.perf_counter() - start) / calls

    return timer


def _calls_in(seconds: float, timer: Timer) -> int:
    least = timer(1)
    for _ in range(1 if least > LONG_SECONDS else 4):
        least = min(least, timer(1))
    return 1 if least > LONG_SECONDS else max(2, round(seconds / least))


def interleave(
    timers: Mapping[str, Timer],
    rounds: int,
    batch_seconds: float = 0.02,
    settle_seconds: float = SETTLE_SECONDS,
) -> dict[str, float]:
    """The median over `rounds` of each rival's seconds per call."""
    calls = {name: _calls_in(batch_seconds, timer) for name, timer in timers.items()}
    samples: dict[str, list[float]] = {name: [] for name in timers}
    names = list(timers)
    gc.collect()
    gc.disable()
    try:
        for turn in range(rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                time.sleep(settle_seconds)
                if calls[name] > 1:
                    timers[name](max(1, calls[name] // 4))  # Wakes its threads, warms the caches.
                samples[name].append(timers[name](calls[name]))
    finally:
        gc.enable()
    return {name: statistics.median(times) for name, times in samples.items()}
