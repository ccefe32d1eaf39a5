"""A sample of the accuracy sweep, and each function's special values."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
import torch

import lanewise as lw

import measure_accuracy as accuracy
from support import assert_same

INF, NAN = math.inf, math.nan
BOUNDS = dict.fromkeys(accuracy.REFERENCES, 2.5) | dict.fromkeys(
    ["exp", "log", "sin", "cos", "tanh"], 1.5
)
UNARY = [name for name in BOUNDS if name not in accuracy.BINARY]
SPECIAL = [0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e-40, -1e-40, 3e38, -3e38, INF, -INF, NAN]


def largest_error(name, batches, function=None):
    return accuracy.largest_errors(name, batches, [function or getattr(lw, name)])[0]


@pytest.mark.parametrize("name", BOUNDS)
def test_error_bounds(name):
    for dtype in (np.float32, np.float64):
        assert (
            largest_error(name, accuracy.samples(name, dtype, 500 if name == "erf" else 5000))
            <= BOUNDS[name]
        )
        grid = np.meshgrid(*[np.array(SPECIAL, dtype)] * (1 if name in UNARY else 2))
        assert largest_error(name, [[x.ravel() for x in grid]]) <= BOUNDS[name]
    if name in UNARY:
        assert largest_error(name, accuracy.every_float32(9973)) <= BOUNDS[name]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_measure_sees_a_wrong_last_place_sign_or_nan(dtype):
    def error(x, spoil):
        return largest_error("cbrt", [(np.array([x], dtype),)], lambda x: spoil(lw.cbrt(x)))

    assert error(27, lambda y: y) < 0.01
    assert error(27, lambda y: y + 3 * np.spacing(y)) == pytest.approx(3, abs=0.01)
    assert error(0, np.negative) == error(27, lambda y: y * NAN) == error(NAN, np.zeros_like) == INF


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", [*UNARY, "logit", "sinc"])
def test_every_half_input_is_within_one_ulp(name, half):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(half)
    ours = getattr(lw, name)(x)
    reference = np.cbrt if name == "cbrt" else getattr(torch, name)
    exact = torch.as_tensor(reference(x.double() if name != "cbrt" else x.double().numpy())).to(
        half
    )
    assert torch.equal(ours.isnan(), exact.isnan())
    kept = ~exact.isnan() & ((x != x.round()) | (name != "sinc"))
    assert (ours.view(torch.int16).int() - exact.view(torch.int16).int())[kept].abs().max() <= 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tanh_where_its_reduction_steps(dtype):
    steps = 0.55 + math.log(2) * np.arange(30)
    x = np.add.outer(steps, np.linspace(-0.04, 0.04, 5000)).ravel().astype(dtype)
    assert largest_error("tanh", [(x,)]) <= BOUNDS["tanh"]
    assert lw.tanh(x).max() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gelu_is_within_a_unit_of_its_input(dtype):
    x = np.concatenate([np.linspace(-9, 9, 4001), np.geomspace(1e-30, 1e30, 200)]).astype(dtype)
    x, unit = np.concatenate([x, -x]), np.finfo(dtype).eps
    with mp.workprec(80):
        pairs = zip(x.tolist(), lw.gelu(x).tolist(), strict=True)
        errors = [abs(mp.mpf(y) / v - mp.ncdf(np.clip(v, -40, 40))) for v, y in pairs if v]
    assert max(errors) < 1.25 * unit
    edges = np.array([-0.0, -40, 40, INF, -INF, NAN], dtype)
    assert_same(lw.gelu(edges), np.array([-0.0, -0.0, 40, INF, NAN, NAN], dtype))


def test_results_that_users_know_are_exact():
    for dtype, digits in ((np.float32, 10), (np.float64, 22)):
        n = np.arange(digits + 1, dtype=dtype)
        tens = np.array([10**k for k in range(digits + 1)], dtype)
        assert_same(lw.log10(tens), n)
        assert_same(lw.log2(lw.exp2(-n)), -n + 0)
        assert_same(lw.cbrt(n**3), n)
        assert_same(lw.pow(np.array(10, dtype), n), tens)
        assert_same(lw.hypot(3 * n, 4 * n), 5 * n)
        assert_same(lw.sinc(n), (n == 0).astype(dtype))


def test_small_whole_powers_are_exact():
    for dtype in (np.float32, np.float64):
        most = 2 ** (np.finfo(dtype).nmant + 1)
        pairs = [(b, e) for b in range(-60, 61) for e in range(53) if abs(b) ** e <= most]
        base, exponent = np.array(pairs, dtype).T
        assert lw.pow(base, exponent).tolist() == [b**e for b, e in pairs]


def test_huge_angles_and_those_nearest_a_multiple_of_half_pi():
    single = np.array([1e9, 1e10], np.float32)
    np.testing.assert_allclose(lw.sin(single), [0.54584342, -0.48750603], rtol=1e-7)
    x = np.array([6381956970095103 * 2.0**797, math.pi, math.pi / 2, 1e22, np.finfo(float).max])
    with mp.workprec(2000):
        for name in ("sin", "cos", "tan"):
            exact = np.array([float(getattr(mp, name)(mp.mpf(v))) for v in x])
            np.testing.assert_array_max_ulp(getattr(lw, name)(x), exact, 1)


@pytest.mark.parametrize("name", ["sin", "pow", "fmod", "hypot"])
def test_a_rare_neighbour_changes_no_bit(name):
    function = getattr(lw, name)
    usual = np.linspace(0.1, 30, 200, dtype=np.float32)
    args = [usual, usual[::-1] / 7][: 1 if name == "sin" else 2]
    expected = function(*args)
    for place, rare in itertools.product((0, 77, 199), (-3e38, 1e-42)):
        first = usual.copy()
        first[place] = rare
        ours = function(first, *args[1:])
        assert_same(np.delete(ours, place), np.delete(expected, place))
        assert_same(ours[place], function(first[place], *(x[place] for x in args[1:])))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, 0.5, -0.5, 2.5, -7, NAN])
def test_a_power_by_a_number_is_the_same_as_a_constant_or_an_argument(exponent):
    x = np.array([*SPECIAL, 0.1, 7.3], np.float32)
    ours = lw.pow(x, exponent)
    assert_same(lw.pointwise(lambda x: x**exponent)(x), ours)
    with np.errstate(all="ignore"):
        expected = (x.astype(float) ** exponent).astype(np.float32)
    np.testing.assert_allclose(ours, expected, rtol=2e-7)
    assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(expected[ours == 0]))


def test_a_long_formula_shares_its_routines():
    def chain(x, sin=lw.sin):
        for _ in range(40):
            x = sin(x) * 3
        return x

    x = np.array([1e30, 0.5, math.pi] * 30, np.float32)
    formula = lw.pointwise(lambda x: chain(x))
    assert formula.explain(x).source.count("@routine0(<") == 40 + 1
    assert_same(formula(x), chain(x))


def test_values_that_have_broken_other_engines():
    assert lw.tanh(np.float32(50)) == 1
    x = torch.arange(8, 16, 0.5, dtype=torch.bfloat16)
    assert_same(lw.gelu(x, approximate="tanh"), x)
    assert lw.expm1(np.array([-88, 90], np.float32)).tolist() == [-1, INF]
    assert lw.sigmoid(np.float16(-8)) == pytest.approx(0.000335, rel=2e-3)
