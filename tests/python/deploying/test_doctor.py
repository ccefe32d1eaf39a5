"""`lanewise doctor`."""

import os

from support import command


def test_the_doctor_reports_each_part():
    done = command("doctor")
    assert done.returncode == 0, done.stdout
    for fact in (
        "kernels use",
        "in the pool",
        "cpu: ready",
        "ascend: missing",
        "the bridge is /",
        "the defaults for",
        "of at most",
        "passed: ",
    ):
        assert fact in done.stdout


def test_the_doctor_goes_on_after_a_problem():
    done = command("doctor", LANEWISE_BUNDLE=os.devnull, LANEWISE_TUNING=__file__)
    assert done.returncode == 1
    assert f"PROBLEM: {__file__} is ignored" in done.stdout
    assert f"PROBLEM: the bundle {os.devnull} cannot be used" in done.stdout
    assert "passed: " in done.stdout
