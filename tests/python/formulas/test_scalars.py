"""Python numbers, half precision, and values that have broken other engines."""

import math

import numpy as np
import pytest
import torch

import lanewise as lw

from support import assert_same, counting


def test_a_python_float_is_weaker_than_a_zero_dim_tensor():
    whole = torch.ones(2, 2, dtype=torch.int64)
    assert lw.mul(whole, 2.0).dtype == torch.float32
    assert lw.mul(whole, torch.tensor(2.0, dtype=torch.float64)).dtype == torch.float64


def test_the_default_dtype_is_followed():
    whole = torch.arange(3)
    assert lw.div(whole, 3).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert_same(lw.div(whole, 3), whole / 3)
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_factor_is_not_narrowed_to_half_first():
    small = torch.tensor([0.01], dtype=torch.float16)
    assert lw.mul(small, 65536).item() == lw.mul(65536, small).item() == 655.5
    quotient = lw.div(torch.tensor([3388], dtype=torch.float16), 524288.0)
    assert quotient.item() == pytest.approx(0.0065, abs=1e-4)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("constant", [1 / 3, math.nan, math.inf, -0.0, 3.1415926, 1e-45, 5e-324])
def test_constants_keep_every_bit(convert, dtype, constant):
    x = convert(np.array([0.0, -0.0, 1e-3, 7.0], dtype))
    assert_same(lw.pointwise(lambda x: x + constant)(x), x + constant)


def test_an_integer_that_does_not_fit_the_array():
    assert lw.lt(torch.tensor([1], dtype=torch.uint8), 256).item() is False
    assert lw.lt(np.array([1], np.uint8), 256).item() is True
    with pytest.raises(OverflowError, match=r"300 \(from argument 'other'\).*uint8"):
        lw.add(np.array([1], np.uint8), 300)
    with pytest.raises(OverflowError, match="300 is out of bounds for uint8"):
        lw.pointwise(lambda x: x + 300)(np.zeros(0, np.uint8))


def test_integers_past_int64():
    large = np.array([2**63, 2**64 - 1], np.uint64)
    assert lw.sub(large, 2**63).tolist() == [0, 2**63 - 1]
    assert lw.eq(large, 2**64 - 1).tolist() == [False, True]
    assert lw.lt(np.array([-1, 2**63 - 1]), large).tolist() == [True, True]


@pytest.mark.parametrize("huge", [2**64, -(2**63) - 1, math.factorial(25)])
def test_integers_past_64_bits(huge):
    for dtype in ("int8", "int64", "uint64", "float32"):
        x = np.array([0, 1, 100], dtype)
        assert_same(lw.pointwise(lambda x: x / huge)(x), x / huge)
        assert_same(lw.lt(x, huge), x < huge)
        assert_same(lw.eq(huge, x), x == huge)
    for x in (np.arange(3), torch.arange(3)):
        with pytest.raises(OverflowError, match=r"'other'\) is out of bounds for int64"):
            lw.add(x, huge)
    with pytest.raises(OverflowError, match="'other' is an integer too large for any dtype"):
        lw.add(np.ones(1), huge**20)


def test_a_numpy_scalar_has_its_dtype_beside_arrays_but_not_beside_tensors():
    assert lw.mul(np.ones(2, np.float32), np.float64(2)).dtype == np.float64
    assert lw.mul(np.ones(2, np.int8), np.float16(2)).tolist() == [2, 2]
    assert lw.mul(torch.ones(2), np.float64(2)).dtype == torch.float32


def test_scalars_alone_are_computed_as_python_does():
    def formula(x, a, b):
        return x + ((a + b) - a) / b

    x = np.zeros(2, np.float32)
    for a, b in ((1e10, 1.0), (True, True), (2**40, 3), (7, -2.5)):
        assert_same(lw.pointwise(formula)(x, a, b), formula(x, a, b))
    with pytest.raises(ZeroDivisionError, match=r"division by zero.*- a\) / b"):
        lw.pointwise(formula)(x, 1, 0)
    assert_same(lw.pointwise(lambda x, a: x + a * a)(x, 2**32), x + 2**64)


@pytest.mark.parametrize("op", ["eq", "lt", "ge"])
def test_python_integers_compare_by_value(op):
    edges = [-(2**63), -1, 0, 2**63 - 1, 2**63, 2**64 - 1]
    assert getattr(lw, op)(2**64, 2**64 - 1) == (op == "ge")
    for a in edges:
        for b in edges:
            assert getattr(lw, op)(a, b) == getattr(a, f"__{op}__")(b)


def test_a_call_with_no_array_gives_a_number_as_weak_as_its_arguments():
    results = [lw.add(1, 2), lw.sqrt(4), lw.lt(1, 2), lw.sqrt(np.float64(4)), lw.cast(2, "int8")]
    assert results == [3, 2, True, 2, 2]
    assert [type(x) for x in results] == [int, float, bool, np.float64, np.int8]


def test_each_kind_of_scalar_gets_its_own_dtype_and_value():
    flags = np.array([True, False])
    for scalar in (1, True, 1.0, 0.0, -0.0):
        assert_same(lw.mul(flags, scalar), flags * scalar)


def test_integer_and_float_scalars_share_a_kernel():
    x = np.ones(5, np.float32)
    lw.sub(x, 1)
    with counting() as moved:
        assert_same(lw.sub(x, 1.5), x - 1.5)
    assert moved["compiles"] == 0


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_is_rounded_once_or_at_a_cast(half):
    x = torch.linspace(1, 2, 200).to(half)
    wide = x.float()
    assert_same(lw.pointwise(lambda x: x * x - x)(x), (wide * wide - wide).to(half))
    assert_same(lw.pointwise(lambda x: (x * x).to(half) - x)(x), x * x - x)
    assert_same(lw.pointwise(lambda x: (x * x).to(half).to("float32"))(wide), (x * x).float())
    assert_same(lw.mul(x, x, out=torch.empty(200)), (x * x).float())


def test_nan_wins_in_minimum_maximum_and_clamp():
    nan = math.nan
    for op in (lw.maximum, lw.minimum):
        assert np.isnan(op(np.array([nan, -1]), np.array([0, nan]))).all()
    for args in ((nan, 0, 1), (0.5, nan, 1), (0.5, 0, nan)):
        assert np.isnan(lw.clamp(*(np.full(3, x) for x in args))).all()
        assert np.isnan(lw.clamp(np.full(3, args[0]), *args[1:])).all()


def test_of_two_zeros_the_second_is_chosen_at_every_length():
    for length in range(1, 71):
        plus, minus = np.zeros(length, np.float32), np.full(length, -0.0, np.float32)
        for op in (lw.minimum, lw.maximum):
            assert_same(op(plus, minus), minus)
            assert_same(op(minus, plus), plus)


def test_products_are_not_fused():
    x = np.full(40, 0.1, np.float32)
    assert not lw.pointwise(lambda x, y: x * x - y * y)(x, x.copy()).any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_overflow_gives_a_signed_infinity_and_subnormals_survive(dtype):
    info = torch.finfo(dtype)
    x = torch.tensor([info.max, -info.max], dtype=dtype)
    assert lw.mul(x, x.abs()).tolist() == [math.inf, -math.inf]
    assert lw.mul(torch.tensor([info.tiny], dtype=dtype), 0.25).item() == info.tiny / 4


def test_activations_at_their_edges():
    assert lw.tanh(np.float32([50, -50])).tolist() == [1, -1]
    gelu = lw.pointwise(
        lambda y: 0.5 * y * (1 + lw.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))
    )
    x = torch.arange(8, 16, 0.5, dtype=torch.bfloat16)
    assert_same(gelu(x), x)
    assert lw.sigmoid(torch.tensor([-8], dtype=torch.float16)).item() == pytest.approx(
        3.35e-4, 2e-3
    )
