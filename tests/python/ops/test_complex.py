"""Complex numbers: each op that takes them, their promotion, and their special values."""

import itertools

import numpy as np
import pytest
import torch

import lanewise as lw
from lanewise import _core
from lanewise._formula.probes import assembly, interpret

from peers import AbsentError, numpy_op, torch_op
from strategies import ARITIES, OPS
from support import ARRAY_DTYPES, COMPLEX_DTYPES, TENSOR_DTYPES, assert_same, tensor_values, values

TAKES = [op for _, op, *_, takes_complex in _core.op_table() if takes_complex and op in ARITIES]
ORDERED = ["lt", "le", "gt", "ge", "minimum", "maximum", "fmin", "fmax", "clamp"]
FUNCTIONS = [
    *("abs", "sign", "sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh"),
    *("tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"),
]


def ordinary(dtype, count, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.standard_normal(2 * count).view(complex) * 10 ** rng.uniform(-2, 0.3, count)
    ).astype(dtype)


@pytest.mark.parametrize("op", TAKES)
def test_each_op_against_both_frameworks(op):
    compared = 0
    for dtype, tolerance in zip(COMPLEX_DTYPES, (2e-5, 1e-13), strict=True):
        arrays = [ordinary(dtype, 75, i) for i in range(ARITIES[op])]
        for peer, args in ((numpy_op, arrays), (torch_op, list(map(torch.from_numpy, arrays)))):
            if op == "sigmoid" and peer is numpy_op:
                continue
            try:
                expected = torch.from_numpy(np.asarray(peer(op, *args)).copy())
            except (AbsentError, TypeError, RuntimeError):
                continue
            ours = getattr(lw, op)(*args)
            assert_same(ours, interpret(getattr(lw, op), *args))
            torch.testing.assert_close(
                torch.as_tensor(ours), expected, rtol=tolerance, atol=tolerance
            )
            compared += 1
    assert compared


@pytest.mark.parametrize("op", [op for op in OPS if op not in TAKES + ORDERED])
def test_the_other_ops_refuse_by_name(op):
    with pytest.raises(TypeError, match=f"{op} does not take complex64"):
        getattr(lw, op)(*[np.ones(2, np.complex64)] * OPS[op])


@pytest.mark.parametrize("op", ORDERED)
def test_only_arrays_are_ordered(op):
    args = [values("complex128", 300, i) for i in range(ARITIES[op])]
    if op == "clamp":
        args = [np.nan_to_num(x) for x in args]
    np.testing.assert_array_equal(getattr(lw, op)(*args), numpy_op(op, *args))
    with pytest.raises(TypeError, match=f"{op} does not take complex128"):
        getattr(lw, op)(*map(torch.from_numpy, args))


@pytest.mark.parametrize(
    "op",
    [
        "add",
        "sub",
        "eq",
        "ne",
        "isnan",
        "isinf",
        "isfinite",
        "logical_and",
        "conj",
        "rint",
        "nan_to_num",
    ],
)
def test_exact_ops_on_extreme_values(op):
    for dtype in COMPLEX_DTYPES:
        args = [values(dtype, 500, i) for i in range(ARITIES[op])]
        assert_same(getattr(lw, op)(*args), numpy_op(op, *args))


@pytest.mark.parametrize("dtype", COMPLEX_DTYPES)
@pytest.mark.parametrize("op", FUNCTIONS)
def test_accuracy_cuts_and_extremes_are_cs(op, dtype):
    info = np.finfo(dtype)
    sizes = [0.0, 1, 0.5, 2, 30, 89, 710, 1e-20, 8 * float(info.smallest_subnormal), 1e15]
    parts = [sign * size for size in [*sizes, float(info.max), np.inf] for sign in (1, -1)] + [
        np.nan
    ]
    grid = np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)
    z = np.concatenate([grid, ordinary(dtype, 5000) * 10])
    ours = getattr(lw, op)(z)
    with np.errstate(all="ignore"):
        exact = getattr(np, op)(z.astype(np.clongdouble))
        rounded = exact.astype(ours.dtype)
        size = np.fmax(*(np.where(np.isfinite(x), abs(x), 0) for x in (rounded.real, rounded.imag)))
        for part in (np.real, np.imag):
            finite = np.isfinite(part(rounded))
            np.testing.assert_array_equal(part(ours)[~finite], part(rounded)[~finite])
            error = abs(part(ours) - part(exact)) - 4 * (info.eps * size + info.smallest_subnormal)
            assert z[finite & ~(error <= 0)].tolist() == []
            signed = np.isfinite(z)
            assert z[signed & (np.signbit(part(ours)) != np.signbit(part(rounded)))].tolist() == []


def test_results_that_users_know():
    assert (lw.sqrt(-4 + 0j), lw.sqrt(complex(-4, -0.0)), lw.abs(3 + 4j)) == (2j, -2j, 5)
    assert lw.pow(np.array([1j, 1 + 1j, 0, 0]), np.array([2, -2, 0, 3])).tolist() == [
        -1,
        -0.5j,
        1,
        0,
    ]
    assert (lw.log1p(1e-20 + 1e-30j), lw.expm1(1e-20j)) == (1e-20 + 1e-30j, -5e-41 + 1e-20j)
    assert lw.div(np.array([1e300 + 1e300j]), 1e300 + 1e300j) == 1
    with pytest.raises(ZeroDivisionError):
        lw.div(1j, 0)
    with pytest.raises(
        TypeError, match="add on float64 does not take a complex number for 'alpha'"
    ):
        lw.add(np.ones(1), 1, alpha=1j)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("op", ["add", "mul", "div", "pow", "eq"])
def test_promotion(op):
    frameworks = ((values, ARRAY_DTYPES, numpy_op), (tensor_values, TENSOR_DTYPES, torch_op))
    for make, reals, peer in frameworks:
        for a, b in itertools.product(reals + COMPLEX_DTYPES, COMPLEX_DTYPES):
            scalars = [2j, np.dtype(b).type(2j)]
            pairs = [(make(a, 3), other) for other in (make(b, 3), make(b, ()), *scalars)]
            pairs += [(make(b, 3), other) for other in (make(a, ()), 2, 2.0, True)]
            for pair in pairs:
                try:
                    expected = (
                        getattr(torch, op)(*map(plain, pair))
                        if peer is torch_op
                        else peer(op, *pair)
                    )
                except NotImplementedError:
                    continue  # A kernel for complex32, which PyTorch mostly lacks.
                except RuntimeError:
                    with pytest.raises(TypeError, match="does not promote"):
                        interpret(getattr(lw, op), *pair)
                    continue
                wanted = (
                    torch.complex64 if str(expected.dtype) == "torch.complex32" else expected.dtype
                )
                assert interpret(getattr(lw, op), *pair).dtype == wanted, pair


def plain(x):
    return x.item() if isinstance(x, np.generic) else x


@pytest.mark.filterwarnings("ignore:Casting complex values")
def test_casts():
    for real, dtype in itertools.product([*ARRAY_DTYPES, *COMPLEX_DTYPES], COMPLEX_DTYPES):
        x, z = values(real, 70), abs(ordinary(dtype, 70)) * np.dtype(dtype).type(9 + 1j)
        z[:2] = [0, 1j]
        assert_same(lw.cast(x, dtype), numpy_op("cast", x, dtype))
        assert_same(lw.cast(z, real), z.astype(real))


def test_a_long_formula_and_a_stream_of_stores():
    def chain(z):
        for _ in range(150):
            z = z * (0.6 + 0.8j) + 1
        return z

    z = ordinary("complex128", 45)
    np.testing.assert_allclose(lw.pointwise(chain)(z), chain(z), atol=1e-12)
    large = np.arange(6_000_002.0)[1:-1].view(complex)
    assert np.array_equal(lw.conj(large), large.conj())


def test_a_complex_number_changes_between_launches_of_a_program():
    z, out = ordinary("complex64", 9), np.empty(9, np.complex64)

    def step(z, out, turn):
        lw.add(z, turn.conjugate() + turn.real + turn.imag * 3j, out=out)
        lw.add(out, 1j, out=out)
        lw.add(out, 2j, out=out)

    with lw.prepare(step, z, out, 1j) as program:
        program(z, out, 2 + 3j)
    np.testing.assert_allclose(out, z + 4 + 9j, 1e-6)


def test_powers_that_would_overflow_or_round_on_the_way():
    assert lw.pow(np.array([3e4 + 4e4j]), -60) == pytest.approx(
        (0.6 + 0.8j) ** -60 * 5e4**-60, rel=1e-13, abs=0
    )
    assert lw.pow(np.complex64([3 + 4j]), -70) == 0
    assert lw.pow(np.complex64([-4, np.inf]), 0.5).tolist() == [2j, np.inf]


@pytest.mark.parametrize("dtype", COMPLEX_DTYPES)
def test_each_access_compiles_for_every_instruction_set(dtype):
    formula = lw.pointwise(lambda a, b, c, d: (lw.exp(a * b + c * d), lw.cast(a, "float8_e5m2")))
    z = ordinary(dtype, 600)
    args = z[:200], z[::3], z[:200][::-1], z[:1]
    for isa, instruction in (("avx512", "zmm"), ("neon", "\tret\n")):
        assert instruction in assembly(formula, isa, *args, out=(z.copy()[::3], None))
