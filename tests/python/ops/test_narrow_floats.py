"""float8, and NumPy's narrow floats from ml_dtypes."""

import itertools

import ml_dtypes
import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._formula.probes import interpret

from support import ARRAY_DTYPES, COMPLEX_DTYPES, assert_same, run_python, values

FLOAT8 = ["float8_e4m3fn", "float8_e5m2"]
NARROW = [*FLOAT8, "bfloat16"]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


def near_each_tie(name, dtype):
    known = np.unique(every(name).astype(np.float64))[:-1]
    known = known[np.isfinite(known)]
    known = np.append(known, 2 * known[-1] - known[-2])
    ties = ((known[1:] + known[:-1]) / 2).astype(dtype)
    sides = [np.nextafter(ties, dtype(end)) for end in (-np.inf, np.inf)]
    return np.concatenate([known.astype(dtype), ties, *sides, values(dtype.__name__, 200)])


@pytest.mark.parametrize("name", NARROW)
def test_every_value_and_tie_in_arrays(name):
    for run in (lambda formula, *args: formula(*args), interpret):
        assert_same(run(lw.cast, every(name), "float32"), every(name).astype(np.float32))
        for dtype in (np.float32, np.float64):
            x = near_each_tie(name, dtype)
            ours = run(lw.cast, x, getattr(ml_dtypes, name))
            assert ours.dtype.name == name
            assert_same(ours.astype(np.float32), x.astype(name).astype(np.float32))


@pytest.mark.parametrize("name", FLOAT8)
def test_every_value_and_tie_in_tensors(name):
    dtype = getattr(torch, name)
    stored = torch.arange(256, dtype=torch.uint8).view(dtype)
    assert_same(lw.cast(stored, torch.float32), stored.float())
    for source in (np.float32, np.float64):
        x = torch.from_numpy(near_each_tie(name, source))
        assert_same(lw.cast(x, dtype).float(), x.to(dtype).float())


def test_quantising_is_one_kernel():
    quantise = lw.pointwise(
        lambda x, scale: (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn)
    )
    x = torch.from_numpy(values("float32", (40, 70))).bfloat16().T
    scale = torch.linspace(0.01, 2, 40)
    assert_same(quantise(x, scale).float(), quantise.__wrapped__(x, scale).float())
    with pytest.raises(TypeError, match="PyTorch does not promote float8_e4m3fn with float32"):
        lw.mul(quantise(x, scale), scale)


@pytest.mark.parametrize("name", NARROW)
def test_promotion_and_arithmetic_are_ml_dtypes(name):
    x = every(name)[:: 1 if name in FLOAT8 else 257]
    arrays = [values(dtype, len(x)) for dtype in ARRAY_DTYPES + COMPLEX_DTYPES]
    arrays += [values("float32", len(x)).astype(dtype) for dtype in NARROW]
    for other in [*arrays, True, 3, 0.5, 2j, x[70]]:
        ours, expected = interpret(lw.add, x, other), x + other
        assert ours.dtype == expected.dtype
        if getattr(other, "dtype", x.dtype) == x.dtype:
            np.testing.assert_array_equal(ours.astype(complex), expected.astype(complex))
    for op, args in itertools.product(("mul", "nextafter"), [(x, x[::-1])]):
        expected = {"mul": np.multiply, "nextafter": np.nextafter}[op](*args).astype(float)
        np.testing.assert_array_equal(getattr(lw, op)(*args).astype(float), expected)


def test_ml_dtypes_is_needed_only_for_its_own_dtypes():
    printed = run_python("""
        import sys
        sys.modules["ml_dtypes"] = None
        print(lw.pointwise(lambda x: x.to("bfloat16").to("float32"))(np.array([1.001]))[0])
        try:
            lw.cast(np.ones(2), "bfloat16")
        except TypeError as error:
            print(error)
    """)
    assert printed.startswith("1.0\ncast: ")
    assert "dtype bfloat16, NumPy needs the package ml_dtypes" in printed


def test_another_dtype_of_ml_dtypes_is_refused():
    with pytest.raises(TypeError, match="has dtype int4, which is not supported"):
        lw.neg(np.zeros(2, ml_dtypes.int4))
