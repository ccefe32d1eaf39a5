"""A virtual environment that has a built package, as a user's would."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORKLOAD = ROOT / "tests/python/helpers/workload.py"
TENSORS = """
import torch, lanewise as lw
x = torch.linspace(-1, 1, 99)
expected = x.tanh() + 1
with lw.use(fallback="never"):
    ours = x.tanh() + 1
torch.testing.assert_close(ours, expected)
torch.testing.assert_close(torch.compile(lambda x: x.tanh() + 1, backend="lanewise")(x), expected)
assert lw.stats()["launches"] >= 3
"""


def built_wheel():
    """The one for this Python."""
    (found,) = ROOT.glob(f"dist/*-cp3{sys.version_info.minor}-*manylinux*.whl")
    return found


def pins(*files):
    return [f"--constraint={ROOT / 'requirements' / file}.txt" for file in files]


class Environment:
    """Its programs run with nothing on the path, and so with no compiler."""

    def __init__(self, folder, *packages):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        self.install(*packages)

    def install(self, *packages):
        pip = self.folder / "venv/bin/pip"
        subprocess.run(
            [pip, "install", "-q", "--no-cache-dir", "--no-compile", *packages],
            cwd=self.folder,
            check=True,
        )

    def run(self, program, *arguments, **settings):
        done = subprocess.run(
            [self.folder / "venv/bin" / program, *arguments],
            cwd=self.folder,
            env={"HOME": str(self.folder), "PATH": os.devnull, **settings},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def does_the_main_job(self):
        shutil.copy(WORKLOAD, self.folder)
        assert self.run("python", WORKLOAD.name, "5", "3", LANEWISE_RECORD="record") == "2\n"
        assert self.run("python", WORKLOAD.name, "5", "3") == "0\n"
        self.run("lanewise", "precompile", "record", "-o", "bundle")
        strictly = {"LANEWISE_BUNDLE": "bundle", "LANEWISE_STRICT": "1"}
        assert self.run("python", WORKLOAD.name, "500", "100", **strictly) == "0\n"
        return "passed: " in self.run("lanewise", "doctor")
