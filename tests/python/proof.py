"""Runs the steps that prove a back end on a device, and writes their report."""

import os
import subprocess
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from sweeps import SWEEP


class Outcome(NamedTuple):
    title: str
    passed: bool
    seconds: float
    output: str
    #: Markdown, for a section of its own.
    findings: str = ""


def run(title, command, environment):
    start = time.monotonic()
    try:
        done = subprocess.run(
            command,
            env=os.environ | environment,
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=None if SWEEP else 480,
            check=False,
        )
        passed, written = done.returncode == 0, done.stdout
    except subprocess.TimeoutExpired as error:
        passed, written = False, (error.stdout or b"") + b"\nIt ran out of time."
    output = written.decode(errors="replace")
    print(f"== {title}\n{output}", flush=True)
    return Outcome(title, passed, time.monotonic() - start, output)


def run_together(steps):
    """`steps` gives each title's command, and what it adds to the environment."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda title: run(title, *steps[title]), steps))


def measure(benchmark, *, is_simulated):
    """It passes if the results are right. The table says which targets were met."""
    start = time.monotonic()
    try:
        table, trouble = benchmark.report(is_simulated=is_simulated), ""
    except Exception:
        table, trouble = "", traceback.format_exc()
        print(trouble, flush=True)
    return Outcome("The benchmark", not trouble, time.monotonic() - start, trouble, table)


def write_report(path, opening, outcomes):
    """Returns the exit status."""
    rows = [
        f"| {each.title} | {'passed' if each.passed else 'FAILED'} | {each.seconds:.0f} s |"
        for each in outcomes
    ]
    parts = [*opening, "\n".join(["| Step | Result | Time |", "|---|---|---|", *rows])]
    parts += [f"## {each.title}\n\n{each.findings}" for each in outcomes if each.findings]
    failures = [
        f"## FAILED: {each.title}\n\n```\n{each.output[-20_000:]}\n```"
        for each in outcomes
        if not each.passed
    ]
    path.write_text("\n\n".join(parts + failures) + "\n", encoding="utf-8")
    print(*parts, f"Wrote {path}", sep="\n\n")
    return 1 if failures else 0
