"""Division, remainders, powers and shifts: exact for every value, and never a trap."""

import math
from fractions import Fraction

import numpy as np
import pytest
import torch

import lanewise as lw

from support import INTEGERS, assert_same, counting, values

divide = lw.pointwise(
    lambda a, b: (a // b, a % b, lw.div(a, b, rounding_mode="trunc"), lw.fmod(a, b))
)


def assert_divided(a, b):
    with np.errstate(all="ignore"):
        rest = np.fmod(a, b)
        expected = (a // b, a % b, (a - rest) // b, rest)
    for ours, wanted in zip(divide(a, b), expected, strict=True):
        assert_same(ours, wanted)


def divisors(dtype):
    info, rng = np.iinfo(dtype), np.random.default_rng(0)
    near_powers = [sign * (2**k + d) for k in range(65) for d in (-1, 0, 1) for sign in (1, -1)]
    wide = rng.integers(info.min, info.max, 300, dtype) >> rng.integers(0, info.bits, 300, dtype)
    return sorted(
        {d for d in [*near_powers, *wide.tolist(), 7, 10] if info.min <= d <= info.max} - {0}
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_by_arrays_and_by_numbers(dtype):
    every = np.array(divisors(dtype), dtype)
    a = np.concatenate([every, values(dtype, 200)])
    assert_divided(a[:, None], every)
    with counting() as moved:
        for d in every.tolist():
            multiples = a // 2 // d * d
            assert_divided(np.concatenate([a, multiples, multiples - 1]), d)
    assert moved["compiles"] == 1
    assert " div " not in divide.explain(a, 7).ir


def test_the_least_integer_over_minus_one():
    least = torch.tensor([-(2**63)])
    for divisor in (-1, torch.tensor([-1])):
        assert [x.item() for x in divide(least, divisor)] == [-(2**63), 0, -(2**63), 0]


@pytest.mark.parametrize("size", [3, 1 << 20])
def test_an_integer_over_zero(size):
    a, b = np.full(size, 7), np.ones(size, int)
    b[-1] = 0
    for divisor in (b, 0):
        with pytest.warns(RuntimeWarning, match="divide by zero"):
            assert [x[-1] for x in divide(a, divisor)] == [0] * 4
    with pytest.raises(RuntimeError, match="divided by zero"):
        divide(torch.from_numpy(a), torch.from_numpy(b))
    out = torch.ones(size, dtype=torch.int64)
    with pytest.raises(RuntimeError, match=r"divided by 0 \(from argument 'other'"):
        lw.remainder(out, 0, out=out)
    assert (out == 1).all()


@pytest.mark.parametrize("prepared", [False, True])
def test_a_queued_fault_is_raised_by_the_next_synchronize(prepared):
    stream, a, b = lw.Stream(), torch.arange(5), torch.arange(5)
    work = lw.prepare(lw.floor_divide, a, b) if prepared else lw.floor_divide
    with lw.capture(stream) as graph:
        quotient = work(a, b)
    graph.replay()
    stream.call(b.fill_, 2)
    graph.replay()
    with pytest.raises(RuntimeError, match="divided by zero"):
        stream.synchronize()
    stream.synchronize()
    assert quotient.tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
def test_unused_lanes_raise_nothing(dtype):
    shifted = lw.pointwise(lambda a, b: a // (b - 1) % b)
    for length in range(1, 71):
        for step in (1, 2):
            a, b = (torch.full((length * step,), v, dtype=dtype)[::step] for v in (45, 16))
            assert shifted(a, b, out=a).tolist() == [3] * length


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fmod_is_exact_for_any_two_floats(dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    exponents = rng.integers(info.minexp - info.nmant + 2, info.maxexp, (2, 3000))
    exponents[:, :1500] //= info.maxexp // 32
    a, b = np.ldexp(rng.uniform(0.5, 1, exponents.shape), exponents).astype(dtype)
    exact = [float(Fraction(x) % Fraction(y)) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    assert lw.fmod(a, -b).tolist() == exact


def test_values_that_have_broken_other_engines():
    x = torch.tensor([1.703125, -1.703125], dtype=torch.bfloat16)
    assert_same(lw.remainder(x, 1.7), torch.tensor([0, -0.0], dtype=torch.bfloat16))
    for length in range(1, 71):
        assert (
            lw.floor_divide(torch.full((length,), 560, dtype=torch.bfloat16), 3).tolist()
            == [186] * length
        )
    assert lw.bitwise_left_shift(torch.tensor([255], dtype=torch.uint8), 32) == 0
    assert lw.bitwise_right_shift(torch.tensor([-2]), 70) == -1
    assert lw.pow(torch.tensor([123456789]), 2) == 15241578750190521
    assert lw.pointwise(lambda x: x**2)(torch.tensor([123456789])) == 15241578750190521


def test_an_integer_to_a_negative_power():
    base, exponent = torch.tensor([1, -1, -1, 2]), torch.tensor([-3, -3, -2, -1])
    assert lw.pow(base, exponent).tolist() == [1, -1, 1, 0]
    for args in ((base, -1), (base.numpy(), -1), (base.numpy(), exponent.numpy())):
        with pytest.raises(ValueError, match="negative integer power"):
            lw.pow(*args)


def test_python_numbers_alone_behave_as_in_python():
    assert divide(-7, 2) == (-4, 1, -3, -1)
    assert (lw.pow(3, 30), lw.bitwise_left_shift(1, 62), lw.gcd(12, -18)) == (3**30, 2**62, 6)
    assert (lw.reciprocal(4), lw.sin(1e22)) == (0.25, math.sin(1e22))
    for action in (lambda: divide(1, 0), lambda: divide(1.5, 0.0), lambda: lw.reciprocal(0)):
        with pytest.raises(ZeroDivisionError):
            action()
    for action in (lambda: lw.pow(3, 50), lambda: lw.bitwise_left_shift(1, 63)):
        with pytest.raises(OverflowError, match="out of bounds for int64"):
            action()
