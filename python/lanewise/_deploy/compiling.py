"""Compiles lines into the bytes of a bundle."""

from __future__ import annotations

import ctypes
import itertools
import multiprocessing
import signal
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from tqdm import tqdm

from lanewise import _core
from lanewise._deploy.lines import Line, Recipe

_KERNELS_IN_A_TASK = 8


class Job(NamedTuple):
    recipe: Recipe
    access: str
    target: str
    #: On a GPU, several kernels serve one access.
    which: int


def merge(lines: Iterable[Line]) -> list[Line]:
    """One for each recipe, in an order that does not depend on the given one."""
    merged: dict[Recipe, Line] = {}
    for line in sorted(lines):
        first = merged.get(line.recipe, line)
        merged[line.recipe] = first._replace(access=tuple(sorted({*first.access, *line.access})))
    return list(merged.values())


def _copies(lines: Iterable[Line]) -> Iterator[Line]:
    """With NumPy's arrays, an input that an output overlaps is first copied."""
    operands = {
        x for line in lines if line.recipe.framework == "NumPy" for x in line.recipe.operands
    }
    for operand in sorted(x for x in operands if x.endswith(" array")):
        recipe = Recipe("NumPy", "float64", (operand, "new"), "inputs 1; return 0")
        yield Line("copy", recipe, ("cc",), "a copy")


def plan(lines: Sequence[Line], targets: Sequence[str]) -> dict[bytes, Job]:
    """Each distinct kernel by its key, with one for any strides. It refuses a bad line."""
    jobs: dict[bytes, Job] = {}
    for line in (*lines, *_copies(lines)):
        try:
            lowered = line.recipe.lowered()
            patterns = (*line.access, "s" * (len(line.recipe.operands) + len(line.recipe.hoisted)))
            for access, target in itertools.product(patterns, targets):
                for which, key in enumerate(lowered.keys(access, target)):
                    jobs.setdefault(key, Job(line.recipe, access, target, which))
        except (TypeError, ValueError, IndexError, OverflowError, RuntimeError) as error:
            raise ValueError(f"{line.place}: {error}") from None
    return jobs


def _start_worker() -> None:
    """The parent alone hears an interrupt, and no worker outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_signal_for_parents_death = 1
    ctypes.CDLL(None).prctl(set_signal_for_parents_death, ctypes.c_ulong(signal.SIGKILL))


def _compile(job: Job) -> bytes:
    return job.recipe.lowered().compile(job.access, job.target, job.which)


def make_bundle(lines: Sequence[Line], targets: Sequence[str], processes: int) -> tuple[bytes, int]:
    """The bundle, and how many kernels it has. The same lines give the same bytes."""
    jobs = plan(lines, targets)
    # LLVM compiles one kernel at a time in a process.
    pool = ProcessPoolExecutor(
        min(processes, len(jobs)),
        multiprocessing.get_context("fork"),
        initializer=_start_worker,
    )
    try:
        chunk = min(_KERNELS_IN_A_TASK, 1 + len(jobs) // (8 * processes))
        compiled = pool.map(_compile, jobs.values(), chunksize=chunk)
        entries = list(tqdm(compiled, total=len(jobs), unit=" kernels", dynamic_ncols=True))
    finally:
        pool.shutdown(cancel_futures=True)
    record = "".join(line.text() for line in merge(lines))
    return _core.pack_bundle(targets, dict(zip(jobs, entries, strict=True)), record), len(jobs)
