"""The wheel under several releases of PyTorch. Run with `make test-versions`.

Each environment is kept under build/versions/, since a release is a download of about 3 GB.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from environment import ROOT, TENSORS, Environment, built_wheel, pins

RELEASES = ["2.7.1", "2.10.0", "2.11.0", "2.16.0"]
NPU_RELEASES = ["2.7.1", "2.10.0", "2.11.0", "2.14.0"]
#: What the tests need, of the packages that requirements/checks.txt pins.
CHECKS = ["expecttest", "hypothesis", "ml_dtypes", "mpmath", "pytest", "scipy"]
SUITES = {
    "formulas": "division errors existing_functions frameworks indices_and_promotion scalars",
    "threads": "threads",
    "tracing": "outside_values program_closures random_functions",
    "autograd": "autograd autograd_modes autograd_node",
    "enable": "enable overrides",
    "backend": "backend graph_runner",
    "optimisers": "optim",
    "releases": "releases",
}
NPU_TESTS = [
    "test_pytorch.py",
    "test_calls.py::test_autograd",
    "test_calls.py::test_another_npu_has_its_own_queue_drained",
    "test_calls.py::test_a_private_format_is_refused_by_name",
    "test_queues.py::test_a_kept_stream_overtakes_a_full_task_queue_and_ours_does_not",
]


class WithPyTorch(Environment):
    """Its bridge is built at the first use of a tensor, so its programs have a compiler."""

    def __init__(self, release):
        folder = ROOT / "build/versions" / release
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder, f"torch=={release}", built_wheel(), *CHECKS, *pins("checks"))
        self.install("--force-reinstall", "--no-deps", built_wheel())
        # The main job counts compiles, so it starts with nothing stored.
        shutil.rmtree(folder / ".cache", ignore_errors=True)
        (folder / "record").unlink(missing_ok=True)
        self.release = release
        self.settings = {"PATH": os.environ["PATH"], "XDG_DATA_HOME": str(folder / "data")}

    def run(self, program, *arguments, **settings):
        return super().run(program, *arguments, **self.settings, **settings)

    def passes(self, *tests, **settings):
        """Runs the checkout's tests on the installed package."""
        command = [self.folder / "venv/bin/python", "-m", "pytest", "-p", "no:cacheprovider"]
        environment = os.environ | self.settings | settings
        subprocess.run([*command, "--tb=short", *tests], cwd=ROOT, env=environment, check=True)


@pytest.fixture(scope="module", params=RELEASES)
def installed(request):
    return WithPyTorch(request.param)


def test_the_main_job(installed):
    version, package = installed.run(
        "python", "-c", TENSORS + "print(torch.__version__, lw.__file__)"
    ).split(maxsplit=1)
    assert version.partition("+")[0] == installed.release
    assert package.startswith(str(installed.folder))
    assert installed.does_the_main_job()


@pytest.mark.parametrize("suite", SUITES)
def test_the_suite(installed, suite):
    names = SUITES[suite].split()
    installed.passes(*(next(ROOT.glob(f"tests/python/*/test_{name}.py")) for name in names))


def test_tensors_of_the_stand_in_for_torch_npu(installed):
    (torch,) = installed.folder.glob("venv/lib/*/site-packages/torch")
    library = installed.folder / "libtorch_npu.so"
    command = ["c++", "-std=c++20", "-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
    command += [f"-isystem{torch / 'include'}", ROOT / "tests/ascend/stand_in/device.cpp"]
    command += [f"-L{torch / 'lib'}", "-lc10", "-ltorch_cpu", "-ltorch_python", "-o", library]
    subprocess.run(command, check=True)
    installed.passes(
        *(f"tests/ascend/{test}" for test in NPU_TESTS),
        FAKE_ASCEND=str(ROOT / "build/sanitize/tests/ascend"),
        FAKE_TORCH_NPU_LIBRARY=str(library),
    )


@pytest.mark.parametrize("release", NPU_RELEASES)
def test_torch_npu_exports_what_the_bridge_calls(release, tmp_path):
    download = ["pip", "download", "-q", "--no-deps", "-d", tmp_path, f"torch-npu=={release}"]
    subprocess.run([sys.executable, "-m", *download], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    library = zipfile.ZipFile(wheel).extract("torch_npu/lib/libtorch_npu.so", tmp_path)
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).split()
    called = re.findall(r'"(_Z\w+)"', (ROOT / "src/bridge/npu.cpp").read_text())
    assert called
    assert not set(called) - set(exported)
