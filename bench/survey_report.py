"""Runs the random cases under each condition, and sums them up."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.report import judged, table
from lanewise import _core

#: Nothing was tuned on its cases. Whoever tunes on them moves this on.
SEED = 12
CASES = 100
WORST = 5


@dataclass(frozen=True)
class Condition:
    settings: Mapping[str, str] = field(default_factory=dict)
    has_one_core: bool = False
    has_rival: bool = False
    #: The folder of Inductor's cache. From one that is shared with another instruction set, it
    #: would take code of the wrong vector width, and give wrong results.
    cache: str = "inductor"


_AVX2 = {
    "LANEWISE_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
CONDITIONS = {
    "all threads": Condition(),
    "one thread": Condition(has_one_core=True),
    "a core busy": Condition(has_rival=True),
    "AVX2": Condition(_AVX2, cache="inductor-avx2"),
}


@dataclass(frozen=True)
class Timed:
    """A line that `bench.survey` prints."""

    number: int
    ops: int
    elements: int
    operands: list[str]
    expression: str
    seconds: dict[str, float]
    copy: float | None

    @property
    def fastest_peer(self) -> str:
        return min(self.seconds.keys() - {"Lanewise"}, key=self.seconds.__getitem__)

    def against(self, peer: str) -> float:
        return self.seconds[peer] / self.seconds["Lanewise"]

    @property
    def against_fastest(self) -> float:
        return self.against(self.fastest_peer)

    @property
    def share_of_copy(self) -> float:
        return (self.copy or 0) / self.seconds["Lanewise"]


@contextmanager
def _rival(*, is_wanted: bool) -> Iterator[None]:
    """Another process, which spins on one of our cores until we end it or are gone."""
    if not is_wanted:
        yield
        return
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", spin]) as rival:
        try:
            os.sched_setaffinity(rival.pid, {max(os.sched_getaffinity(0))})
            yield
        finally:
            rival.kill()


def _run(condition: Condition, seed: int, cases: int, path: Path) -> list[Timed]:
    command = [sys.executable, "-m", "bench.survey", str(seed), *map(str, range(cases))]
    if condition.has_one_core:
        command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]
    cache = {"TORCHINDUCTOR_CACHE_DIR": str(path.with_name(condition.cache).absolute())}
    with _rival(is_wanted=condition.has_rival), path.open("w") as lines:
        subprocess.run(
            command,
            cwd=Path(__file__).parents[1],
            env=os.environ | cache | dict(condition.settings),
            stdout=lines,
            check=True,
        )
    return [Timed(**json.loads(line)) for line in path.read_text().splitlines()]


def summary(runs: Mapping[str, list[Timed]]) -> str:
    def row(
        title: str,
        ratio: Callable[[Timed], float],
        gather: Callable[[list[float]], float],
        target: float,
    ) -> list[str]:
        cells = []
        for cases in runs.values():
            ratios = list(filter(None, map(ratio, cases)))
            value = gather(ratios) if ratios else None
            cells.append("" if value is None else judged(value, target))
        return [title, f"{target:.2f}", *cells]

    def count(title: str, ratio: Callable[[Timed], float], least: float) -> list[str]:
        kept = (list(filter(None, map(ratio, cases))) for cases in runs.values())
        return [title, "", *(f"{sum(x < least for x in each)} of {len(each)}" for each in kept)]

    mean = statistics.geometric_mean
    rows = [
        row("fastest peer ÷ ours, geometric mean", lambda case: case.against_fastest, mean, 5),
        count("cases under 0.9 of the fastest peer", lambda case: case.against_fastest, 0.9),
        row("eager ÷ ours, geometric mean", lambda case: case.against("eager"), mean, 3),
        row("eager ÷ ours, the worst case", lambda case: case.against("eager"), min, 0.9),
        row("share of a copy's speed, geometric mean", lambda case: case.share_of_copy, mean, 0.8),
        count("memory-bound cases under 0.8 of a copy", lambda case: case.share_of_copy, 0.8),
    ]
    return table(["", "Target", *runs], rows)


def _worst(cases: list[Timed]) -> str:
    def cells(case: Timed) -> list[Any]:
        operands = ", ".join(f"`{operand}`" for operand in case.operands)
        return [case.number, case.ops, operands, case.fastest_peer, f"{case.against_fastest:.2f}"]

    worst = sorted(cases, key=lambda case: case.against_fastest)[:WORST]
    heading = ["Worst cases", "Ops", "Operands", "Fastest peer", "Its time ÷ ours"]
    return table(heading, (map(str, cells(case)) for case in worst))


def section(seed: int, cases: int, output: Path) -> str:
    runs = {}
    for title, condition in CONDITIONS.items():
        if title == "AVX2" and _core.host_isa() != "avx512":
            continue
        print(f"timing random cases: {title}", file=sys.stderr)
        runs[title] = _run(
            condition, seed, cases, output / f"random-{title.replace(' ', '-')}.jsonl"
        )
    return "\n".join(
        [
            f"The first {cases} cases of seed {seed}. A miss is in bold.\n",
            summary(runs),
            _worst(runs["all threads"]),
        ]
    )
