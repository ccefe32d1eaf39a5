"""The special functions: a sample of their accuracy sweep, and their limits."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
import scipy.special
import torch

import lanewise as lw
from lanewise._formula.probes import interpret

import measure_accuracy
import measure_special as accuracy
from peers import FAMILIES, torch_function
from strategies import ARITIES
from support import assert_same

INF, NAN = math.inf, math.nan
EXTREMES = [
    0,
    -0.0,
    1,
    -1,
    0.5,
    -2,
    -2.5,
    7.3,
    -60,
    1e-30,
    -1e-30,
    1e30,
    -1e30,
    1e308,
    INF,
    -INF,
    NAN,
]
FUNCTIONS = [op for op in ARITIES if FAMILIES[op] == "Special functions"]
#: In float64. The rest, and all but `ndtr` in float32, are within 0.8.
BOUNDS = {"igamma": 16, "igammac": 16, "airy_ai": 2, "ndtr": 4}
BOUNDS |= {name: 2 for name in accuracy.SPECIALS if name.startswith("bessel")}


def test_each_function_is_measured():
    families = ("Special functions", "Orthogonal polynomials")
    assert accuracy.SPECIALS.keys() == {op for op in FAMILIES if FAMILIES[op] in families}


@pytest.mark.parametrize("name", accuracy.SPECIALS)
def test_error_bounds(name):
    single = 4 if name == "ndtr" else 0.8
    for dtype, bound in ((np.float32, single), (np.float64, BOUNDS.get(name, 0.8))):
        ours, pytorchs = accuracy.largest_errors(name, dtype, 12)
        # A dozen inputs may miss PyTorch's worst erfc, which is over 0.9.
        assert ours <= min(bound, max(pytorchs, 0.75 if name == "erfc" else 0.52))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tails_are_exact_at_zero_and_at_their_ends(dtype):
    x = np.array([0, -0.0, 39, -39, INF, -INF], dtype)
    assert lw.erfc(x).tolist() == [1, 1, 0, 2, 0, 2]
    assert lw.ndtr(x).tolist() == [0.5, 0.5, 1, 0, 1, 0]


def test_erfc_rounds_a_subnormal_once():
    x = np.linspace(9.1, 10.25, 20_000, dtype=np.float32)
    exact = scipy.special.erfc(x.astype(float))
    assert np.max(np.abs(lw.erfc(x) - exact) / np.spacing(exact.astype(np.float32))) < 0.75


def test_gamma_gives_the_factorials_that_a_float_holds():
    assert lw.gamma(np.arange(1.0, 24)).tolist() == [math.factorial(n) for n in range(23)]


@pytest.mark.parametrize("family", ["hermite_polynomial_h", "laguerre_polynomial_l"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_degree_counts_by_its_whole_part(family, dtype):
    degrees = np.arange(-0.75, 12, 0.25, dtype)
    exact = scipy.special.eval_hermite if "hermite" in family else scipy.special.eval_laguerre
    ours = getattr(lw, family)(dtype(0.375), degrees)
    np.testing.assert_allclose(ours, exact(degrees.astype(int), 0.375), rtol=2e-7)
    assert getattr(lw, family)(dtype(0.375), np.array([-1, -1.5], dtype)).tolist() == [0, 0]


@pytest.mark.parametrize("heading", [measure_accuracy.HEADING, accuracy.HEADING], ids=len)
def test_a_measurement_replaces_its_own_table_of_the_manual(heading):
    page = measure_accuracy.PAGE.read_text()
    before, _, after = page.partition(heading)
    expected = f"{before}{heading}| new |\n\n" + after.partition("\n\n")[2]
    assert measure_accuracy.with_table(page, heading, ["| new |\n"]) == expected
    with pytest.raises(ValueError, match="has no table"):
        measure_accuracy.with_table(before, heading, [])


def test_the_measure_sees_a_wrong_last_place_or_infinity():
    info = np.finfo(np.float32)
    assert accuracy.error_of(1 + 3 * 2.0**-23, mp.mpf(1), 0, info) == 3
    assert accuracy.error_of(NAN, mp.mpf(1), 0, info) == INF
    assert accuracy.error_of(-INF, mp.mpf(1e39), 0, info) == INF


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_extreme_values_give_what_pytorch_gives_wherever_it_has_a_number(name, dtype):
    points = torch.tensor(list(itertools.product(EXTREMES, repeat=ARITIES[name])), dtype=dtype)
    ours = getattr(lw, name)(*points.T)
    assert_same(ours, interpret(getattr(lw, name), *points.T))
    expected = torch_function(name)(*points.T.double()).to(dtype)
    has_nan = points.isnan().any(1)
    assert ours[has_nan & (points[:, 0] != 1)].isnan().all()
    kept = ~expected.isnan() & ~has_nan
    if name == "beta":  # SciPy takes a huge integer for a pole.
        kept &= (points.abs() < 1e30).all(1)
    torch.testing.assert_close(ours[kept], expected[kept], rtol=1e-5, atol=1e-7)


def test_limits_where_pytorch_gives_nan():
    for name in ("bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1", "airy_ai"):
        assert getattr(lw, name)(INF) == 0
    assert (lw.i0(-INF), lw.i1(-INF), lw.zeta(2.0, INF), lw.igamma(1e308, 7.0)) == (INF, -INF, 0, 0)
    assert lw.chebyshev_polynomial_t(np.array([-INF, -1e200, 1e200]), 3).tolist() == [
        -INF,
        -INF,
        INF,
    ]


def test_airy_keeps_its_amplitude_where_its_phase_is_lost():
    assert 0 < abs(lw.airy_ai(-1e300)) < 1e-75


def test_outside_its_domain_a_function_is_nan():
    results = [
        *(lw.erfinv(1.5), lw.ndtri(-0.1), lw.digamma(-3.0), lw.bessel_y0(-1.0)),
        *(lw.modified_bessel_k1(-1.0), lw.zeta(0.5, 1.0), lw.zeta(2.5, -0.5), lw.igamma(-1.0, 1.0)),
        *(
            lw.igammac(0.0, 0.0),
            lw.polygamma(-1, 1.0),
            lw.polygamma(1.5, 1.0),
            lw.multigammaln(1.0, 3),
        ),
    ]
    assert np.isnan(results).all()


def test_no_value_holds_a_loop_up():
    assert lw.zeta(2.0, 0.5 - 2.0**50) == pytest.approx(math.pi**2)
    assert lw.igamma(1e300, 1e300) == 0.5
    assert lw.legendre_polynomial_p(1.0, 65536) == 1
    assert np.isnan([lw.legendre_polynomial_p(0.5, 65537), lw.multigammaln(1e300, 10**15)]).all()


def test_zeta_of_a_high_power_sums_enough_terms():
    for s, q in itertools.product([1.001, 4.5, 17.0, 60.0, 200.0], [0.25, 3.0, 11.5, 30.0]):
        with mp.workprec(100):
            exact = accuracy.SPECIALS["zeta"].exact(mp.mpf(s), mp.mpf(q))
            assert accuracy.error_of(lw.zeta(s, q), exact, 0, np.finfo(float)) < 0.55


def test_polygamma_below_zero_and_of_a_high_order():
    for n, x in [(2, -2.3), (3, -0.5), (4, -7.9), (1, -1e-9), (200, 90.0)]:
        with mp.workprec(300):
            assert lw.polygamma(n, x) == pytest.approx(float(mp.psi(n, x)), rel=1e-13)
    orders = np.arange(4)
    np.testing.assert_allclose(
        lw.polygamma(orders, 2.5), scipy.special.polygamma(orders, 2.5), 1e-14
    )


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", [op for op in FUNCTIONS if ARITIES[op] == 1])
def test_every_half_input_is_within_one_ulp_of_float64(name, half):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(half)
    ours, exact = getattr(lw, name)(x), getattr(lw, name)(x.double()).to(half)
    assert torch.equal(ours.isnan(), exact.isnan())
    assert (ours.view(torch.int16).int() - exact.view(torch.int16).int())[
        ~ours.isnan()
    ].abs().max() <= 1
