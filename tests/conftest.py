"""The settings of every Python test, which the processes that a test starts inherit."""

import gc
import os
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("device_tests")

# The thresholds are the defaults, whatever this user has tuned.
os.environ["XDG_DATA_HOME"] = str(Path(__file__).parents[1] / "build/data")
# Tests count compiles, so no kernel comes from disk unless a test asks for that.
os.environ["LANEWISE_CACHE_BYTES"] = "0"
for name in ("BUNDLE", "RECORD", "STRICT", "TUNING"):
    os.environ.pop(f"LANEWISE_{name}", None)

# Each core has a worker, so a thread that spins takes its time from another test.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Hundreds of processes import the package, and would each compile its source.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def pytest_ignore_collect(collection_path):
    """The search for doctests would import each script here, and some take seconds."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return True
    return None


def pytest_collection_finish():
    """Spares each later collection a walk over all that PyTorch and the others have imported."""
    gc.freeze()
