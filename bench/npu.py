"""Ascend kernels beside those of torch_npu."""

from __future__ import annotations

import torch

import lanewise as lw
from bench.devices import Race, host_time, make_race, table, timer_on, verdict

#: Native's time for a large add over that of a kernel written by hand.
HAND_WRITTEN = 1.38


def _large_add(count: int, race: Race) -> list[str]:
    a, b = (torch.randn(count).to("npu") for _ in range(2))
    if not torch.equal(lw.add(a, b).cpu(), torch.add(a, b).cpu()):
        raise RuntimeError("a large add is wrong")
    seconds = race(
        {"ours": timer_on("npu", lw.add, a, b), "eager": timer_on("npu", torch.add, a, b)}
    )
    ratio, speed = seconds["eager"] / seconds["ours"], 3 * a.nbytes / seconds["ours"] / 1e9
    name = f"a + b, float32, {a.nbytes / 2**20:g} MiB each"
    return [name, f"{speed:.0f} GB/s", f"{ratio:.2f}", f"eager {verdict(ratio, HAND_WRITTEN)}"]


def report(*, is_simulated: bool = False) -> str:
    """A table in Markdown. A simulation checks each result on small arrays, and has no figures."""
    race = make_race(is_simulated=is_simulated)
    rows = [*host_time("npu", race), _large_add(1 << (15 if is_simulated else 25), race)]
    shown = table(["Case", "Lanewise", "eager", "Target"], rows, is_simulated=is_simulated)
    return f"A ratio is torch_npu's time over Lanewise's.\n\n{shown}"
