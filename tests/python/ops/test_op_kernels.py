"""Each op and each cast as a kernel, and the values at their edges."""

import contextlib
from fractions import Fraction

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise._formula.probes import interpret

from peers import numpy_op, safe_for
from strategies import OPS
from support import TENSOR_DTYPES, assert_same, tensor_values, values
from sweeps import sample

pytestmark = pytest.mark.filterwarnings("ignore:.*divide by zero")

SIZE = 75
FLOATS = ["float32", "float64"]


def compiled(formula, *args):
    return formula(*args)


@pytest.mark.parametrize("op", OPS)
def test_each_op_agrees_with_the_interpreter(op):
    """In float32 and float64, and a sample of the other dtypes that it takes."""
    formula, taken = getattr(lw, op), {}
    for dtype in TENSOR_DTYPES:
        args = safe_for(op, [tensor_values(dtype, SIZE, i) for i in range(OPS[op])])
        with contextlib.suppress(TypeError, OverflowError):
            taken[dtype] = args, interpret(formula, *args)
    assert taken
    floats = [dtype for dtype in taken if dtype in FLOATS]
    others = [dtype for dtype in taken if dtype not in FLOATS]
    for dtype in floats + sample(others, 1 / 12 if floats else 1 / 3, op):
        args, expected = taken[dtype]
        assert_same(formula(*args), expected)


@pytest.mark.parametrize("source", TENSOR_DTYPES)
def test_casts(source):
    for target in TENSOR_DTYPES:
        x = tensor_values(source, 300)
        if x.is_floating_point() and "int" in target:
            x = x.nan_to_num().clamp(0, 127)  # The frameworks define no more than this.
        assert_same(lw.cast(x, target), x.to(getattr(torch, target)))
        if "bfloat16" not in (source, target):
            assert_same(lw.cast(x.numpy(), target), numpy_op("cast", x.numpy(), target))


@pytest.mark.parametrize("source", ["float32", "float64"])
def test_floats_out_of_an_integers_range(source):
    x = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, -1.9, 300.7], source)
    for target in ("int32", "int64"):
        low, high = np.iinfo(target).min, np.iinfo(target).max
        assert lw.cast(x, target).tolist() == [0, high, low, high, low, -1, 300]
    assert lw.cast(x, "uint64").tolist() == [0, 2**64 - 1, 0, 2**64 - 1, 0, 0, 300]
    assert lw.cast(x[-2:], "uint8").tolist() == [255, 44]


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("target", ["int64", "uint64"])
def test_floats_of_every_size_are_truncated_to_64_bits(source, target):
    powers = np.ldexp([[1], [1.5]], np.arange(-2, 66)).ravel().astype(source)
    drawn = np.outer(np.random.default_rng(0).random(20), powers).ravel().astype(source)
    x = np.concatenate([powers, np.nextafter(powers, 0), powers + 0.5, powers + 2**31, drawn])
    x = np.concatenate([x, -x])
    info = np.iinfo(target)
    assert lw.cast(x, target).tolist() == [min(max(int(v), info.min), info.max) for v in x.tolist()]


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_every_half_value_and_every_tie_between_two(half):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(half)
    wide = every.float()
    ties = ((wide[:-1].double() + wide[1:].double()) / 2).float()
    near = torch.cat([wide, ties, ties.nextafter(wide[:-1]), ties.nextafter(wide[1:])])
    for run in (compiled, interpret):
        assert_same(run(lw.cast, every, torch.float32), wide)
        assert_same(run(lw.cast, near, half), near.to(half))


def test_float64_reaches_float16_as_each_framework_rounds_it():
    just_past_a_tie = np.array([1 + 2**-11 + 2**-30])
    assert lw.cast(just_past_a_tie, np.float16)[0] == 1 + 2**-10
    assert lw.cast(torch.from_numpy(just_past_a_tie), torch.float16)[0] == 1


def test_fma_rounds_once():
    a, b = np.random.default_rng(0).standard_normal((2, SIZE))
    expected = [
        float(Fraction(x) * Fraction(y) - Fraction(x * y)) for x, y in zip(a, b, strict=True)
    ]
    assert lw.fma(a, b, -(a * b)).tolist() == expected
    assert lw.fma(np.array([100], np.int8), 2, 1).tolist() == [-55]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
@pytest.mark.parametrize("divisor", [255, 127.5, 3, -7, 256, 65535, 0, 1e-42, np.inf, np.nan])
def test_small_integers_over_a_constant_are_divided_exactly(dtype, divisor):
    every = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)
    formula = lw.pointwise(lambda x: x / divisor)
    assert_same(formula(every), numpy_op("div", every, divisor))
    tensor = torch.from_numpy(every)
    assert_same(formula(tensor), tensor.float() / divisor)


def test_pixels_over_255_need_no_division():
    assert (
        "div" not in lw.pointwise(lambda x: x / 255).explain(torch.zeros(4, dtype=torch.uint8)).ir
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_constant_power_of_two_needs_no_division(dtype):
    info = np.finfo(dtype)
    tiny = np.arange(-20, 20, dtype=dtype) * info.smallest_subnormal
    x = np.concatenate([values(dtype, 300), tiny])
    least = float(info.smallest_normal)
    divisors = [4, -0.5, least, 1 / least, least / 4, 2 / least]
    formula = lw.pointwise(lambda x: tuple(x / divisor for divisor in divisors))
    with np.errstate(all="ignore"):
        for ours, divisor in zip(formula(x), divisors, strict=True):
            assert_same(ours, x / divisor)
    assert "div" not in lw.pointwise(lambda x: x / 4).explain(x).ir


def test_any_nonzero_byte_is_true():
    odd = np.array([0, 1, 2, 255] * 20, np.uint8).view(bool)
    assert lw.logical_not(odd).tolist() == [True, False, False, False] * 20
    assert lw.where(odd, 1, 0).tolist() == [0, 1, 1, 1] * 20


def test_values_that_a_conversion_on_the_way_would_lose():
    assert lw.ldexp(np.float32(1e-45), np.float32(100.5)) == pytest.approx(
        2**-48.5, rel=2e-7, abs=0
    )
    assert not lw.isclose(torch.tensor([1700000001]), torch.tensor([1700000060]), 0.0, 0.0)
    assert lw.legendre_polynomial_p(torch.tensor([-1.0]).bfloat16(), 257) == -1
    assert lw.chebyshev_polynomial_t(np.float16([-1, 0.5]), np.int64([2049])).tolist() == [-1, -1]
