"""The GPU kit, on a host that has only what it asks for. Run with `make test-gpu-kit`."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PYTHON = ROOT / "build/gpu-host/bin/python"
FAKE = ROOT / "build/sanitize/tests/cuda"


@pytest.fixture
def run(tmp_path):
    """From a copy elsewhere, with nothing on the path but the compiler and what it runs."""
    shutil.copytree(ROOT / "build/gpu-kit", tmp_path / "the kit")
    (tmp_path / "bin").mkdir()
    for program in ("g++", "as", "ld", "dirname"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))

    def start(*arguments, python=PYTHON):
        done = subprocess.run(
            [tmp_path / "the kit/run", *arguments],
            env={"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "PYTHON": str(python)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        report = tmp_path / "gpu-report.md"
        done.report = report.read_text() if report.exists() else None
        done.results = dict(re.findall(r"^\| (\w+) \|.*?\| (.+) \| \d+ s", done.report or "", re.M))
        return done

    return start


def test_each_step_passes_on_the_fake_driver(run, tmp_path):
    fake = tmp_path / "fake"
    fake.mkdir()
    for part in ("fake_for_python", "for_kit/stand_in.so"):
        (fake / Path(part).name).symlink_to(FAKE / part)
    done = run("--fake", fake)
    print(done.report)
    assert done.returncode == 0
    assert "SIMULATED" in done.report
    assert "PyTorch 2.11" in done.report
    assert len(done.results) == 10
    assert all(result.startswith("passed") for result in done.results.values())
    assert "building the bridge" not in done.stdout


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this host has a GPU")
def test_with_no_gpu_it_fails_and_no_step_runs(run):
    done = run()
    assert done.returncode != 0
    assert "lacks:\n\n- a GPU: NVIDIA's driver cannot be loaded" in done.stderr
    assert set(done.results.values()) == {"NOT RUN: the host lacks something"}


def test_it_names_all_that_the_host_lacks(run, tmp_path):
    (tmp_path / "bin/g++").unlink()
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    done = run(python=tmp_path / "bare/bin/python")
    assert done.returncode != 0
    assert "- PyTorch\n- NumPy\n- pytest\n- g++" in done.stderr
    assert "lacks nothing here" in run(python="nothing here").stderr
    if sys.version_info[:2] != (3, 12):
        assert "lacks Python 3.12 for x86_64" in run(python=sys.executable).stderr
