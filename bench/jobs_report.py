"""Times whole jobs in each way, once each way has given eager's results for the same seed."""

from __future__ import annotations

import sys

import torch

from bench.grid import under_enable, warmed
from bench.job_ways import EAGER, FLOOR, INDUCTOR, JOBS, WAYS, Job, check, started
from bench.report import judged, table
from bench.timing import interleave, timer_of


def times(job: Job, rounds: int) -> dict[str, float]:
    timers, results = {}, {}
    torch.compiler.reset()
    for name in job.ways():
        step, results[name] = started(job, WAYS[name])
        if not (job.draws and name == INDUCTOR):
            check(results[name], results[EAGER])
        timer = warmed(timer_of(step))
        timers[name] = under_enable(timer) if WAYS[name].enable else timer
    return interleave(timers, rounds, batch_seconds=0.06)


def _row(title: str, rounds: int) -> list[str]:
    print(f"timing {title}", file=sys.stderr)
    job = JOBS[title]
    seconds = times(job, rounds)

    def cell(name: str) -> str:
        if name not in seconds:
            return ""
        target = 0 if name == INDUCTOR else job.targets.get(name, FLOOR)
        shown = judged(seconds[EAGER] / seconds[name], target)
        return f"{shown} ({target})" if name in job.targets else shown

    return [title, f"{seconds[EAGER] * 1e3:.3g}", *map(cell, list(WAYS)[1:])]


def section(rounds: int) -> str:
    return table(["Job", "Eager, ms", *list(WAYS)[1:]], (_row(title, rounds) for title in JOBS))


if __name__ == "__main__":
    for chosen in (x for x in JOBS if any(word in x for word in sys.argv[1:])):
        print(*_row(chosen, 9), sep=" | ")
