"""What several test files share."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import textwrap
import threading
from pathlib import Path

import numpy as np
import torch

import lanewise as lw
from lanewise import _core

ROOT = Path(__file__).parents[3]
RUNNABLE_ISAS = [isa for isa, runs in _core.isa_table().items() if runs]
#: That of the other architecture.
FOREIGN_ISA = "sse2" if "neon" in RUNNABLE_ISAS else "neon"
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ARRAY_DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
TENSOR_DTYPES = [*ARRAY_DTYPES, "bfloat16"]
COMPLEX_DTYPES = ["complex64", "complex128"]
SPECIAL_FLOATS = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 6e-8, 65504, 3e38, 2.0**31, -(2.0**63)]


def values(dtype, shape, seed=0):
    """Mostly small numbers, so that ties occur, with the dtype's extremes mixed in."""
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in COMPLEX_DTYPES:
        numbers = np.empty(shape, dtype)
        numbers.real, numbers.imag = (
            values(numbers.real.dtype.name, shape, 2 * seed + i) for i in (0, 1)
        )
        return numbers
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        usual = rng.integers(max(info.min, -5), 6, shape, dtype)
        wide = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
        rare = rng.choice(np.array([info.min, info.max], dtype), shape)
    else:
        usual, wide = rng.integers(-8, 9, shape) / 2, rng.standard_normal(shape) * 3
        rare = rng.choice(SPECIAL_FLOATS, shape)
    pick = rng.random(shape)
    with np.errstate(over="ignore"):
        return np.where(pick < 0.1, rare, np.where(pick < 0.55, wide, usual)).astype(dtype)


def tensor_values(dtype, shape, seed=0):
    if dtype == "bfloat16":
        return torch.from_numpy(values("float32", shape, seed)).bfloat16()
    return torch.from_numpy(values(dtype, shape, seed))


def assert_same(ours, expected, *, signed_zeros=True):
    """Equal in type, dtype, shape and bits, but that any NaN equals any other."""
    if isinstance(expected, torch.Tensor):
        assert type(ours) is torch.Tensor
        assert ours.dtype == expected.dtype
        wide = torch.float32 if ours.dtype == torch.bfloat16 else ours.dtype
        ours, expected = ours.to(wide).numpy(), expected.to(wide).numpy()
    assert isinstance(ours, np.ndarray | np.generic)
    np.testing.assert_array_equal(ours, expected, strict=True)
    if ours.dtype.kind == "c":
        assert_same(ours.real, expected.real, signed_zeros=signed_zeros)
        assert_same(ours.imag, expected.imag, signed_zeros=signed_zeros)
    if signed_zeros and ours.dtype.kind == "f":
        np.testing.assert_array_equal(
            np.signbit(ours) & ~np.isnan(ours), np.signbit(expected) & ~np.isnan(expected)
        )


@contextlib.contextmanager
def counting():
    """Yields a dict that, after the block, holds how far each of `lw.stats()` moved."""
    before, moved = lw.stats(), {}
    yield moved
    moved.update({name: count - before[name] for name, count in lw.stats().items()})


@contextlib.contextmanager
def blocked(stream):
    """Holds back what is queued on the stream, until the block ends or a minute has passed."""
    gate = threading.Event()

    def hold():
        assert gate.wait(60), "the block waits for the stream that it holds back"

    stream.call(hold)
    try:
        yield
    finally:
        gate.set()


_MOST_SECONDS = 600
_IMPORTS = "import numpy as np\nimport lanewise as lw\n"


def _environment(settings):
    inherited = {k: v for k, v in os.environ.items() if k != "LANEWISE_NUM_THREADS"}
    return inherited | {name: str(value) for name, value in settings.items()}


def python(*arguments, cwd=None, **settings):
    """Runs Python in a new process, with these settings added to its environment."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=_environment(settings),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=_MOST_SECONDS,
        check=False,
    )


def command(*arguments, **settings):
    """Runs the `lanewise` command in a new process."""
    return python("-m", "lanewise", *arguments, **settings)


def run_python(code, **settings):
    """Runs a script in a new process that has `np` and `lw`, and returns what it printed."""
    done = python("-c", _IMPORTS + textwrap.dedent(code), **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


_FORKED_START = """
import os
os.environ.clear()
os.environ.update(environment)
for stream, path in streams.items():
    os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream)
import torch
"""


def run_with_torch(code, **settings):
    """As `run_python`, with `torch` too, and seconds sooner.

    The process is forked from one that has imported PyTorch and not Lanewise. So only Lanewise
    sees the settings, the path is this process's, and nothing runs at exit.
    """
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["torch"])
    with tempfile.TemporaryDirectory() as folder:
        printed, errors = Path(folder, "printed"), Path(folder, "errors")
        names = {"environment": _environment(settings), "streams": {1: printed, 2: errors}}
        script = _FORKED_START + _IMPORTS + textwrap.dedent(code)
        process = forks.Process(target=exec, args=(script, names))
        process.start()
        process.join(_MOST_SECONDS)
        if process.is_alive():
            process.kill()
        assert process.exitcode == 0, errors.read_text()
        return printed.read_text().strip()
