"""What several test files share."""

import contextlib
import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import numpy as np
import torch

import lanewise as lw

ROOT = Path(__file__).parents[2]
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
    """Holds back what is queued on the stream, until the block ends."""
    gate = threading.Event()
    stream.call(gate.wait)
    try:
        yield
    finally:
        gate.set()


def run_python(code, **environment):
    """Runs a script in a new process that has `np` and `lw`, and returns what it printed."""
    script = "import numpy as np\nimport lanewise as lw\n" + textwrap.dedent(code)
    inherited = {k: v for k, v in os.environ.items() if k != "LANEWISE_NUM_THREADS"}
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def command(*arguments, **environment):
    """Runs the `lanewise` command in a new process."""
    return subprocess.run(
        [sys.executable, "-m", "lanewise", *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
