"""Each reduction has its framework's dtypes, values, errors and gradients, and is accurate."""

import math

import dask.array as da
import numpy as np
import pytest
import torch
from scipy import special
from torch.testing import assert_close

import lanewise as lw
from lanewise._formula.reductions import by_framework, dispatch
from lanewise._formula.reductions.functions import __all__ as every_name

from support import ROOT, assert_same, command, counting, python, run_python, tensor_values, values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = ["bool", "int8", "uint8", "float16", "float32", "float64", "complex64"]
ONLY_NUMPYS = [x for x in every_name if x.startswith("nan") and not hasattr(torch, x)]


def by_numpy(name, x, axis):
    if name == "vector_norm":
        return np.linalg.vector_norm(x, axis=axis)
    if hasattr(np, name):
        return getattr(np, name)(x, axis=axis)
    return getattr(special, name)(x.astype(np.float64) if x.dtype.kind in "biu" else x, axis=axis)


def by_pytorch(name, x, dim):
    return getattr(torch.linalg if name == "vector_norm" else torch, name)(x, dim=dim)


def sample(dtype):
    """Its first rows hold NaN and infinities."""
    x = values(dtype, (7, 6))
    if x.dtype.kind in "fc":
        x[0 if dtype == "complex64" else 3 :] = np.random.default_rng(1).normal(size=6)
        x[np.isfinite(x) & (np.abs(x) > 10)] = 2
    return x


@pytest.mark.parametrize("name", every_name)
def test_numpys_rules(name):
    for dtype in DTYPES:
        x = sample(dtype)
        ours, wanted = getattr(lw, name)(x, axis=1), by_numpy(name, x, 1)
        if "softmax" in name:  # SciPy has rules of its own for a row with an infinity.
            ours, wanted = ours[3:], wanted[3:]
        assert ours.dtype == wanted.dtype, dtype
        tolerance = 8 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
        np.testing.assert_allclose(ours, wanted, tolerance, tolerance, err_msg=dtype)


@pytest.mark.parametrize("name", [x for x in every_name if x not in ONLY_NUMPYS])
def test_pytorchs_rules(name):
    for dtype in [*DTYPES, "bfloat16"]:
        x = tensor_values(dtype, (4, 6)) if dtype == "bfloat16" else torch.from_numpy(sample(dtype))
        try:
            wanted = by_pytorch(name, x, 1)
        except (RuntimeError, NotImplementedError) as error:
            with pytest.raises(type(error)):
                getattr(lw, name)(x, dim=1)
            continue
        loose = {"rtol": 0.03, "atol": 0.03} if "16" in dtype else {}
        assert_close(getattr(lw, name)(x, dim=1), wanted, equal_nan=True, **loose)


@pytest.mark.parametrize("name", every_name)
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_the_framework_gives_what_the_kernel_does(name, kind, monkeypatch):
    x = np.random.default_rng(0).normal(size=(3, 4, 5))
    x[0, 1, 2] = np.nan if name.startswith("nan") else 0
    axes = [1, None] if "arg" in name or name in ("max", "min") else [1, None, (0, 2)]
    calls = [{"axis": axis, "keepdims": keeps} for axis in axes for keeps in (False, True)]
    with counting() as moved:
        ours = [getattr(lw, name)(kind(x), **options) for options in calls]
    assert moved["launches"] >= len(calls)
    monkeypatch.setattr(
        dispatch, "_by_kernel", lambda r, x, out, *_: by_framework.reduce(r, x, out)
    )
    assert_close([getattr(lw, name)(kind(x), **options) for options in calls], ours)


@pytest.mark.parametrize("name", ["sum", "prod", "std", "amax", "max", "softmax", "nanvar"])
def test_a_tensor_gets_its_gradient(name):
    x = torch.randn(3, 4, dtype=torch.float64, generator=torch.manual_seed(0), requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: getattr(lw, name)(x, 1)[0], x)


@pytest.mark.parametrize("order", [0, 1, 2, 3, -1.5, math.inf, -math.inf])
def test_norms_of_any_order(order):
    x = np.random.default_rng(0).normal(size=(5, 70))
    wanted = np.linalg.vector_norm(x, ord=order, axis=1)
    np.testing.assert_allclose(lw.vector_norm(x, order, 1), wanted, 1e-14)


def test_options():
    x = np.arange(100, 124, dtype=np.int8).reshape(2, 3, 4)
    assert_same(lw.sum(x, (0, -1), dtype=np.int8), x.sum((0, -1), np.int8))
    assert_same(lw.mean(x, dtype="float32"), x.mean(dtype="float32"))
    assert_same(lw.mean(x, 1, dtype=int), x.mean(1, dtype=int))
    assert_same(lw.sum(x, ()), x.sum(()))
    assert lw.sum(torch.from_numpy(x), ()) == x.sum()
    assert lw.var(x, ddof=1) == lw.var(torch.from_numpy(x).double()) == 50
    assert lw.sum([[1, 2], [3, 4]]) == 10
    assert lw.sum(x.T, 1).strides == x.T.sum(1).strides
    assert lw.sum(torch.ones(2, 3, 4).permute(2, 1, 0), 1).is_contiguous()
    assert lw.sum(np.ma.masked_greater(x, 101)) == 201
    assert lw.sum(x.astype(">f4")) == x.sum()
    assert lw.any(np.array([0, 2], np.uint8).view(bool)).view(np.uint8) == 1
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        lw.sum(np.full(2, 1e308))


def test_accuracy():
    tenths = np.full((1_000_000, 2), 0.1, np.float32)
    np.testing.assert_allclose(lw.sum(tenths, 0), 1e6 * float(tenths[0, 0]), 2e-7)
    assert_same(lw.sum(np.ones((5000, 2), np.float16), 0), np.full(2, 5000, np.float16))
    far = (1e6 + np.random.default_rng(0).normal(size=100_000)).astype(np.float32)
    np.testing.assert_allclose(lw.var(far), far.astype(float).var(), 3e-7)
    np.testing.assert_allclose(lw.sum(far), math.fsum(far), 2e-7)


@pytest.mark.parametrize(
    ("call", "for_numpy", "for_pytorch"),
    [
        (lambda x: lw.sum(x, 2), np.exceptions.AxisError, IndexError),
        (lambda x: lw.sum(x, (0, -2)), ValueError, RuntimeError),
        (lambda x: lw.sum(x, 1.0), TypeError, TypeError),
        (lambda x: lw.sum(x, True), TypeError, TypeError),
        (lambda x: lw.sum(x, 0, dim=0), TypeError, TypeError),
        (lambda x: lw.argmax(x, (0, 1)), TypeError, TypeError),
        (lambda x: lw.amax(x[:0], 0), ValueError, IndexError),
        (lambda x: lw.argmin(x[:0]), ValueError, IndexError),
        (lambda x: lw.nanargmax(x * math.nan, 0), ValueError, ValueError),
        (lambda x: lw.sum(x, 0, out=x[:, 0] * 1), ValueError, ValueError),
    ],
)
def test_bad_input_raises_what_the_framework_raises(call, for_numpy, for_pytorch):
    with pytest.raises(for_numpy):
        call(np.ones((2, 3)))
    with pytest.raises(for_pytorch):
        call(torch.ones(2, 3))


def test_a_program_refuses_the_maximum_of_nothing():
    with pytest.raises(ValueError, match=r"axis 0 of shape \(0, 3\) is empty"):
        lw.prepare(lambda x: lw.amax(x, 0), np.ones((0, 3)))


@pytest.mark.parametrize("reduce", [lw.sum, lw.softmax, np.sum, lambda x: (x + 1).max()])
def test_a_reduction_inside_pointwise_points_to_fuse(reduce):
    with pytest.raises((TypeError, AttributeError), match=r"lw\.fuse"):
        lw.pointwise(lambda x: x / reduce(x))(np.ones(3))


def test_a_formula_may_reduce_an_array_that_is_not_its_argument():
    weights = np.ones(4)
    scaled = lw.pointwise(lambda x: x / lw.sum(weights))
    assert scaled(np.ones(1)) == 1 / 4
    weights[0] = 5
    assert scaled(np.ones(1)) == 1 / 8


def test_a_reduction_waits_its_turn_on_a_stream():
    x = np.ones(300_000)
    with lw.Stream() as stream:
        spread = lw.var(lw.mul(x, np.arange(300_000.0)))
    stream.synchronize()
    assert spread == pytest.approx(np.arange(300_000.0).var())


@pytest.mark.parametrize("name", ["sum", "all", "logsumexp", "count_nonzero", "var", "softmax"])
def test_dask_arrays_stay_lazy(name):
    x = np.random.default_rng(0).normal(size=(30, 40))
    result = getattr(lw, name)(da.from_array(x, (7, 9)), 1)
    assert isinstance(result, da.Array)
    assert_close(result.compute(scheduler="synchronous"), by_numpy(name, x, 1))


def test_a_bundle_serves_any_size(tmp_path):
    code = """
        for shape in SHAPES:
            x = np.ones(shape, np.float32)
            for axis in (0, 1):
                assert abs(lw.softmax(x, axis).sum(axis, float) - 1).max() < 1e-6
                assert not lw.std(x, axis).any()
        print(lw.stats()["compiles"])
    """
    record, bundle = tmp_path / "rows.jsonl", tmp_path / "rows.lwb"
    run_python(code.replace("SHAPES", "[(3, 4)]"), LANEWISE_RECORD=record)
    assert command("precompile", record, "-o", bundle).returncode == 0
    others = code.replace("SHAPES", "[(1, 1), (3, 200_000), (500, 300), (20, 20)]")
    assert run_python(others, LANEWISE_BUNDLE=bundle, LANEWISE_STRICT="1") == "0"


def test_a_sample_of_opinfo():
    done = python(ROOT / "tests/python/helpers/opinfo_rows.py", "--sample=4")
    assert done.returncode == 0, done.stderr


def test_autocast_chooses_the_dtype():
    with torch.autocast("cpu"):
        assert lw.prod(torch.ones(2, dtype=torch.bfloat16)).dtype == torch.float32
