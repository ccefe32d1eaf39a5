"""What the kit's `run` starts: unpacks the kit's wheels, and runs the steps of `prove.py`."""

import importlib.util
import os
import platform
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

KIT = Path(__file__).absolute().parents[3]
(WHEEL,) = KIT.glob("wheels/lanewise-*.whl")


def wrong_python():
    """Checked first, since another Python may not even read the rest of the kit."""
    _, _, python, _, system = WHEEL.stem.split("-")
    processor = system.split("_", 3)[3]
    if python != "cp{}{}".format(*sys.version_info) or processor != platform.machine():
        return (
            f"No step ran, since this host lacks Python 3.{python[3:]} for {processor}: "
            f"{sys.executable} is {platform.python_version()} for {platform.machine()}. "
            "Name another in PYTHON."
        )
    return None


def main(folder):
    sys.path.insert(0, str(KIT / "tests/cuda"))
    import prove

    def inspect():
        packages = {"torch": "PyTorch", "numpy": "NumPy", "pytest": "pytest"}
        lacks = [words for name, words in packages.items() if not importlib.util.find_spec(name)]
        lacks += [] if shutil.which("g++") else ["g++"]
        if lacks:
            return lacks, []
        for wheel in KIT.glob("wheels/*.whl"):
            zipfile.ZipFile(wheel).extractall(folder / "site")
        return prove.inspect()

    # Nothing that the host has set for Lanewise or pytest counts, and nothing is left on it.
    for name in [x for x in os.environ if x.startswith("LANEWISE_") and x != "LANEWISE_NVRTC"]:
        del os.environ[name]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(filter(None, [f"{folder}/site", os.environ.get("PYTHONPATH")])),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        PYTEST_PLUGINS="xdist.plugin",
        LANEWISE_CACHE_DIR=f"{folder}/cache",
        XDG_DATA_HOME=f"{folder}/data",
    )
    options = prove.parse(Path("gpu-report.md"))
    fake = options.fake and options.fake.absolute() / "fake_for_python/libcuda.so.1"
    return prove.prove(options, prove.steps(KIT / "gpu_tests", KIT / "gpu_tests", fake), inspect)


with tempfile.TemporaryDirectory() as temporary:
    sys.exit(wrong_python() or main(Path(temporary)))
