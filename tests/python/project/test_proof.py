"""What runs the steps that prove a device: it reports each, and none can hold it up."""

import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from support import python

HELPERS = Path(__file__).parents[1] / "helpers"


@pytest.fixture
def prove(tmp_path):
    def run(steps, *arguments, lacks=(), seconds=100):
        script = f"""
            import sys, proof
            def step(name, code, **options):
                return proof.Step(name, "words", [sys.executable, "-c", code], **options)
            def tests(name, **options):
                return proof.Step(name, "words", proof.pytest("{tmp_path}/test_it.py"), **options)
            options = proof.make_parser("", proof.Path("{tmp_path}/report.md")).parse_args()
            steps = [{steps}]
            inspect = lambda: ({list(lacks)}, [])
            sys.exit(proof.prove(options, steps, "Title", inspect, 1, {seconds}))
        """
        done = python("-c", textwrap.dedent(script), *arguments, PYTHONPATH=HELPERS)
        report = tmp_path / "report.md"
        done.report = report.read_text() if report.exists() else ""
        done.results = dict(re.findall(r"^\| (\w+) \| words \| (.+) \| \d+ s", done.report, re.M))
        return done

    return run


def test_a_step_that_hangs_or_crashes_is_reported_and_the_next_runs(prove, tmp_path):
    child = f"import subprocess; subprocess.run(['flock', '{tmp_path}/held', 'sleep', '600'])"
    done = prove(
        f"""step("hangs", "{child}"), step("crashes", "print('last words'); import os; os.abort()"),
            step("well", "")""",
        seconds=3,
    )
    assert done.returncode == 1
    assert done.results == {
        "hangs": "FAILED: it was stopped after 3 s",
        "crashes": "FAILED: it ended by SIGABRT",
        "well": "passed",
    }
    assert "last words" in done.report
    assert subprocess.run(["flock", "-w10", tmp_path / "held", "true"], check=False).returncode == 0


def test_the_report_is_whole_when_the_run_is_killed(prove):
    kill = "import os; os.kill(os.getppid(), 9)"
    done = prove(f"step('a', ''), step('b', '{kill}'), step('c', ''), step('d', '')", "a", "b", "c")
    assert list(done.results.values()) == [
        "passed",
        "FAILED: the run ended in the middle of it",
        "NOT RUN: the run ended before it",
        "NOT RUN: it was not asked for",
    ]


@pytest.mark.parametrize("is_optional", [False, True])
def test_a_step_whose_tests_were_all_skipped_did_not_run(prove, tmp_path, is_optional):
    (tmp_path / "test_it.py").write_text("import pytest\npytest.importorskip('absent_module')\n")
    done = prove(f"tests('skips', is_optional={is_optional})")
    assert re.fullmatch(r"NOT RUN: 1 skipped \(.*absent_module.*\)", done.results["skips"])
    assert done.returncode == (0 if is_optional else 1)


def test_what_is_wrong_is_named_before_any_step(prove, tmp_path):
    steps = f"""step("a", "open('{tmp_path}/ran', 'w')")"""
    assert "There is no step 'b'. The steps are: a." in prove(steps, "b").stderr
    assert "cannot be written" in prove(steps, "--report", tmp_path / "no/report.md").stderr
    done = prove(steps, lacks=["a GPU", "g++"])
    assert done.returncode == 1
    assert "lacks:\n\n- a GPU\n- g++" in done.stderr
    assert done.results == {"a": "NOT RUN: the host lacks something"}
    assert not (tmp_path / "ran").exists()
