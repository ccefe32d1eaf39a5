"""Runs the steps that prove a back end on a device, and keeps their report up to date.

It uses only the standard library, and leaves the device to the steps' own processes. So whatever
a driver does, this process lives to write the report.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from sweeps import SWEEP

ROOT = Path(__file__).parents[3]
#: A step is stopped after this long, which with the stopping is under eight minutes.
MOST_SECONDS = 450
PASSED, FAILED, NOT_RUN = "passed", "FAILED", "NOT RUN"


class Step(NamedTuple):
    """Its command may write Markdown for the report to the file that PROOF_FINDINGS names."""

    name: str
    title: str
    command: list
    environment: dict | None = None
    #: It needs a package that a host may lack, and does not fail the run if it cannot start.
    is_optional: bool = False


class Outcome(NamedTuple):
    result: str
    detail: str = ""
    seconds: float = 0
    output: str = ""
    findings: str = ""


def pytest(*arguments, workers=0):
    """A test that takes minutes prints where it is, so that the report shows what hung."""
    options = ["-p", "no:cacheprovider", "-o", "faulthandler_timeout=300", "--tb=short"]
    return [sys.executable, "-m", "pytest", *options, f"--numprocesses={workers}", *arguments]


_running = set()


def _kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def execute(command, environment=None, seconds=MOST_SECONDS):
    """The exit status, or None if the time ran out, and the output. It leaves no process behind."""
    # The output goes to a file: a process that is stuck in a driver would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                env=os.environ | {"PYTHONUNBUFFERED": "1"} | (environment or {}),
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return 127, f"{command[0]} cannot be started: {error}"
        _running.add(process)
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _kill(process)
            _running.discard(process)
        output.seek(0)
        return status, output.read().decode(errors="replace")


class _Tests:
    """What pytest or GoogleTest wrote of a run, in JUnit's XML."""

    def __init__(self, path):
        self.counts, self.reasons, self.observed = Counter(), set(), []
        for case in ElementTree.parse(path).iter("testcase"):
            skipped = case.find("skipped")
            has_failed = any(part.tag in ("failure", "error") for part in case)
            result = "failed" if has_failed else "passed" if skipped is None else "skipped"
            self.counts[result] += 1
            if skipped is not None:
                # The last line, since what comes before it is a place in the source.
                words = (skipped.text or skipped.get("message") or "no reason").strip()
                self.reasons.add(words.splitlines()[-1].rpartition(": ")[2].strip("\"')"))
            if seen := " ".join(each.get("value") for each in case.iter("property")):
                name = case.get("name").removeprefix("test_").replace("_", " ")
                self.observed.append(f"| {name} | {result} | {seen} |")

    def summary(self):
        counts = ", ".join(f"{count} {result}" for result, count in sorted(self.counts.items()))
        return (counts or "no tests") + f" ({'; '.join(sorted(self.reasons))})" * bool(self.reasons)

    def findings(self):
        heads = ["| Test | Result | Observed |", "|---|---|---|"]
        return "\n".join(heads + self.observed) if self.observed else ""


def run(step, seconds):
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        xml, markdown = Path(folder, "tests.xml"), Path(folder, "findings.md")
        settings = {
            "PYTEST_ADDOPTS": f"--junitxml='{xml}' -o junit_family=xunit1",
            "GTEST_OUTPUT": f"xml:{xml}",
            "PROOF_FINDINGS": str(markdown),
        }
        status, output = execute(step.command, settings | (step.environment or {}), seconds)
        tests = _Tests(xml) if status in (0, 1, 5) and xml.exists() else None
        findings = markdown.read_text(encoding="utf-8") if markdown.exists() else ""
    result, detail = PASSED if status == 0 else FAILED, tests.summary() if tests else ""
    if status is None:
        detail = f"it was stopped after {seconds:g} s"
    elif status < 0:
        detail = f"it ended by {signal.Signals(-status).name}"
    elif tests and status != 1 and not tests.counts["passed"]:
        result = NOT_RUN
    findings += tests.findings() if tests else ""
    return Outcome(result, detail, time.monotonic() - start, output, findings)


class Report:
    """A file that has a row for each step, from before the first one starts."""

    def __init__(self, path, opening, steps):
        self.path, self.opening, self.steps = path, opening, steps
        self.outcomes = {step.name: Outcome(NOT_RUN, "it was not asked for") for step in steps}
        self._lock = threading.Lock()

    def note(self, steps, outcome):
        with self._lock:
            self.outcomes |= {step.name: outcome for step in steps}
            failures = [
                f"## FAILED: {name}\n\n````\n{each.output[-20_000:]}\n````"
                for name, each in self.outcomes.items()
                if each.result == FAILED
            ]
            self.path.write_text("\n\n".join([self.summary(), *failures]) + "\n", encoding="utf-8")

    def summary(self):
        rows, sections = ["| Step | What | Result | Time |", "|---|---|---|---|"], []
        for step in self.steps:
            each = self.outcomes[step.name]
            result = f"{each.result}: {each.detail}" if each.detail else each.result
            rows.append(f"| {step.name} | {step.title} | {result} | {each.seconds:.0f} s |")
            sections += [f"## {step.title}\n\n{each.findings}"] * bool(each.findings)
        return "\n\n".join([*self.opening, "\n".join(rows), *sections])


def make_parser(description, report):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="by default, all of them")
    parser.add_argument("--list", action="store_true", help="name the steps, and run none")
    parser.add_argument("--report", type=Path, default=report, help="by default, %(default)s")
    return parser


def _stop(number, _frame):
    for process in list(_running):
        _kill(process)
    os._exit(128 + number)


def prove(options, steps, title, inspect, at_once=1, seconds=None if SWEEP else MOST_SECONDS):
    """Returns the exit status. `inspect` gives what the host lacks, and paragraphs about it."""
    if options.list:
        print(*(f"{step.name:10} {step.title}" for step in steps), sep="\n")
        return 0
    names = [step.name for step in steps]
    for unknown in sorted(set(options.steps) - set(names)):
        return f"There is no step '{unknown}'. The steps are: {', '.join(names)}."
    chosen = [step for step in steps if step.name in (options.steps or names)]
    report = Report(options.report, [f"# {title}"], steps)
    try:
        report.note(chosen, Outcome(NOT_RUN, "the run ended before it"))
    except OSError as error:
        return f"The report cannot be written: {error}. Name another file with --report."
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)

    paths = [ROOT, ROOT / "tests/python/helpers", *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    lacks, facts = inspect()
    report.opening += facts
    if lacks:
        words = "No step ran, since this host lacks:\n\n" + "\n".join(f"- {x}" for x in lacks)
        report.opening.append(words)
        report.note(chosen, Outcome(NOT_RUN, "the host lacks something"))
        return words

    def take(step):
        report.note([step], Outcome(FAILED, "the run ended in the middle of it"))
        outcome = run(step, seconds)
        report.note([step], outcome)
        print(f"== {step.name}: {outcome.result}\n{outcome.output[-6000:]}", flush=True)
        return outcome.result == PASSED or (outcome.result == NOT_RUN and step.is_optional)

    with ThreadPoolExecutor(at_once) as pool:
        is_well = list(pool.map(take, chosen))
    print(report.summary(), f"Wrote {report.path}", sep="\n\n")
    return 0 if all(is_well) else 1


def write_findings(text):
    """For a step's own process. A later call replaces the text."""
    Path(os.environ["PROOF_FINDINGS"]).write_text(text, encoding="utf-8")
