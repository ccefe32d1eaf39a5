"""What the benchmarks of PyTorch's devices share."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import torch

import lanewise as lw
from bench.timing import Timer, interleave

#: Gives each rival's seconds per call.
Race = Callable[[Mapping[str, Timer]], dict[str, float]]


def make_race(*, is_simulated: bool) -> Race:
    rounds, seconds = (1, 0.0) if is_simulated else (9, 0.05)
    return functools.partial(interleave, rounds=rounds, batch_seconds=seconds, settle_seconds=0)


def timer_on(
    device: str, function: Callable[..., object], *args: object, waits: bool = True
) -> Timer:
    """Unless it `waits`, it has only the host's time, as long as the queue does not fill."""
    synchronize = getattr(torch, device).synchronize

    def timer(calls: int) -> float:
        calls = calls if waits else min(calls, 500)
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            function(*args)
        if waits:
            synchronize()
        return (time.perf_counter() - start) / calls

    return timer


def verdict(ratio: float, least: float) -> str:
    return f"{least:g}, {'met' if ratio >= least else 'MISSED'}"


def host_time(device: str, race: Race) -> Iterator[list[str]]:
    """Rows of a case, Lanewise's time, eager's time over that, and the target."""
    x = torch.arange(16.0).to(device)
    with lw.use(fallback="never"):
        enabled_sum = torch.add(x, x)
    if not all(torch.equal(y.cpu(), (x + x).cpu()) for y in (lw.add(x, x), enabled_sum)):
        raise RuntimeError("a small add is wrong")
    native = timer_on(device, torch.add, x, x, waits=False)

    def enabled(calls: int) -> float:
        with lw.use(fallback="never"):
            return native(calls)

    direct = timer_on(device, lw.add, x, x, waits=False)
    seconds = race({"lw.add": direct, "enable": enabled, "eager": native})
    for name in ("lw.add", "enable"):
        ratio = seconds["eager"] / seconds[name]
        taken = f"{seconds[name] * 1e6:.1f} µs"
        yield [f"host time, {name}", taken, f"{ratio:.2f}", f"eager {verdict(ratio, 1)}"]


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], *, is_simulated: bool) -> str:
    """In Markdown. A simulation's has only the names of the cases."""
    shown = ([name, *(["-"] * len(rest) if is_simulated else rest)] for name, *rest in rows)
    lines = [f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *shown)]
    note = "\n\nEach result was checked. A simulation's figures mean nothing, and are left out."
    return "\n".join(lines) + note * is_simulated
