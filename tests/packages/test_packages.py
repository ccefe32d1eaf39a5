"""Each package, in a new environment outside the checkout. Run with `make test-dist`."""

import itertools
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKLOAD = ROOT / "tests/python/workload.py"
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
#: Each has an LLVM of its own, and is made to use it.
NEIGHBOURS = {
    "lanewise": "import lanewise; assert lanewise.add(numpy.ones(2), 1)[0] == 2",
    "numba": "import numba; assert numba.njit(lambda x: x + 1)(1) == 2",
    "jax": "import jax; assert jax.jit(lambda x: x + 1)(1) == 2",
    "triton": "import triton._C.libtriton as t; t.llvm.init_targets(); t.llvm.context()",
}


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
            [pip, "install", "-q", "--no-cache-dir", *packages], cwd=self.folder, check=True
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


@pytest.fixture(scope="module")
def wheel():
    (found,) = ROOT.glob("dist/*manylinux*.whl")
    return found


@pytest.fixture(scope="module")
def with_wheel(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("wheel"), wheel)


def test_the_wheel_has_its_types_and_no_copy_of_pytorch(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {"lanewise/py.typed", "lanewise/_core.pyi"} <= set(names)
    assert not [name for name in names if "libtorch" in name or "libc10" in name]


def test_the_wheel_does_the_main_job(with_wheel):
    assert with_wheel.does_the_main_job()


def test_the_wheel_imports_beside_other_compilers_in_any_order(with_wheel):
    with_wheel.install("numba", "jax", "triton", *pins("peers"))
    for order in itertools.permutations(NEIGHBOURS.values()):
        code = "\n".join(["import numpy", *order, "print(lanewise.sub(numpy.ones(1), 3))"])
        assert with_wheel.run("python", "-c", code, LANEWISE_CACHE_BYTES="0") == "[-2.]\n"


def test_the_wheel_serves_pytorch(with_wheel):
    with_wheel.install("torch", *pins("build"))
    assert with_wheel.run("python", "-c", TENSORS + "print('served')") == "served\n"


def test_the_source_package_does_the_main_job(tmp_path):
    (source,) = ROOT.glob("dist/*.tar.gz")
    assert Environment(tmp_path, source).does_the_main_job()


def test_a_git_url_does_the_main_job(tmp_path):
    assert Environment(tmp_path, f"git+{ROOT.as_uri()}").does_the_main_job()
