"""`lw.grad` of each op, against autograd and against finite differences."""

import re

import numpy as np
import pytest
import scipy.stats
import torch

import lanewise as lw
from lanewise import _core
from lanewise._formula.probes import interpret

from peers import FAMILIES, torch_function
from strategies import ARITIES
from support import assert_same, counting

pytestmark = pytest.mark.filterwarnings("ignore:Using a target size")

#: A second case for ops that have settings.
SETTINGS = {
    **{op: {"alpha": 0.7} for op in ("add", "sub", "rsub", "elu", "celu")},
    **{op: {"value": -2.0} for op in ("addcmul", "addcdiv")},
    **{op: {"approximate": "tanh"} for op in ("gelu", "gelu_and_mul")},
    "logit": {"eps": 0.2},
    "softplus": {"beta": 2.0, "threshold": 3.0},
    "smooth_l1_loss": {"beta": 0.5},
    "huber_loss": {"delta": 0.5},
    "kl_div": {"log_target": True},
    "poisson_nll_loss": {"log_input": False, "full": True},
    "gaussian_nll_loss": {"full": True, "eps": 0.3},
    "margin_ranking_loss": {"margin": 0.5},
}
#: Ops that need a setting, with the number of their operands. Each takes `lw` or `torch`.
WITH_SETTINGS = {
    "polygamma": (1, lambda on, x: on.polygamma(2, x)),
    "multigammaln": (1, lambda on, x: getattr(on, "special", on).multigammaln(x.abs() + 1.25, 3)),
    "div/floor": (2, lambda on, x, y: on.div(x, y, rounding_mode="floor")),
    "threshold": (1, lambda on, x: on.threshold(x, 0.5, 3.0)),
    "masked_fill": (1, lambda on, x: on.masked_fill(x, x.real > 0, 2.0)),
    "fill": (1, lambda on, x: on.fill(x, 2.0)),
    "silu_and_mul_with_clamp": (
        2,
        lambda on, x, y: (
            lw.silu_and_mul_with_clamp if on is lw else torch_function("silu_and_mul_with_clamp")
        )(x, y, 1.0),
    ),
}
UNKNOWN = {("igamma", 0), ("igammac", 0), ("zeta", 0)}
#: PyTorch lacks these for real floats, or their derivatives. Only their slopes are tested.
NO_AUTOGRAD = re.compile(
    "(gamma|beta|erfcinv|fabs|divmod|rint|modf|spacing|cbrt|imag|heaviside|floor_divide|airy_ai)$"
    "|.*(bessel_[jyk]|polynomial)"
)
NO_SECOND = re.compile(
    "(frexp|igammac?|multigammaln|airy_ai|i[01]e?)$|(?!spherical).*(bessel|polynomial)"
)
ON_INTEGERS = re.compile("bitwise|gcd|lcm")
FORWARD = [op for op in ARITIES if FAMILIES[op] != "Backward ops" and not ON_INTEGERS.match(op)]
TAKES_COMPLEX = {op for _, op, *_, takes_complex in _core.op_table() if takes_complex}


def cases():
    for op in FORWARD:
        for options in [{}, SETTINGS[op]] if op in SETTINGS else [{}]:
            yield pytest.param(op, ARITIES[op], by_name(op, options), id=op + "*" * bool(options))
    for op, (arity, function) in WITH_SETTINGS.items():
        yield pytest.param(op, arity, function, id=op)


def by_name(op, options):
    def function(on, *args):
        args = (args[0].real > 0, *args[1:]) if op == "where" else args
        return (getattr(lw, op) if on is lw else torch_function(op))(*args, **options)

    return function


def one_result(function, output):
    def pick(*args):
        results = function(*args)
        return results[output] if isinstance(results, tuple) else results

    return pick


def ours(function, args, seed, place):
    backward = lw.pointwise(lambda g, *xs: lw.grad(function(lw, *xs), xs[place], g))
    return interpret(backward, seed, *args)


@pytest.mark.parametrize(("op", "arity", "function"), list(cases()))
def test_each_derivative_is_the_slope(op, arity, function):
    generator = torch.Generator().manual_seed(0)
    for dtype in [torch.float64] + [torch.complex128] * (op in TAKES_COMPLEX):
        args = [torch.randn(200, dtype=dtype, generator=generator) * 1.5 for _ in range(arity)]
        if op == "zeta":
            args = [x.abs() + 1.1 for x in args]
        results = function(lw, *args)
        for output, result in enumerate(results if isinstance(results, tuple) else [results]):
            pick = one_result(function, output)
            wide = result.dtype if result.is_complex() else torch.float64
            seed = torch.randn(200, dtype=wide, generator=generator)
            for place in (place for place in range(arity) if (op, place) not in UNKNOWN):
                inexact = result.is_floating_point() or result.is_complex()
                expected = (
                    slope(pick, args, seed, place) if inexact else torch.zeros_like(args[place])
                )
                kept = result.isfinite() & expected.isfinite() & (expected.abs() < 1e4)
                assert kept.sum() > 10
                found = ours(pick, args, seed, place)
                if (op, place) == ("gaussian_nll_loss", 2):
                    kept &= args[2] > 0.3  # Below `eps`, its gradient passes straight through.
                torch.testing.assert_close(found[kept], expected[kept], rtol=1e-4, atol=1e-6)


def backward_cases():
    for op in (op for op in ARITIES if FAMILIES[op] == "Backward ops"):
        yield pytest.param(op, ARITIES[op], by_name(op, {}), id=op)


@pytest.mark.parametrize(("op", "arity", "function"), [*cases(), *backward_cases()])
def test_each_second_derivative_is_the_slope_of_the_first(op, arity, function):
    places = [place for place in range(arity) if (op, place) not in UNKNOWN]

    def first(on, g, *xs):
        """Every first derivative, each with another weight."""
        result = one_result(function, 0)(on, *xs)
        gradients = lw.grad(result, [xs[place] for place in places], g)
        return sum(gradient * (i + 1) for i, gradient in enumerate(gradients))

    generator = torch.Generator().manual_seed(0)
    for dtype in [torch.float64] + [torch.complex128] * (op in TAKES_COMPLEX):
        seed, *args = torch.randn(arity + 2, 100, dtype=dtype, generator=generator) * 1.5
        if op in ("zeta", "gaussian_nll_loss"):
            args = [x.abs() + 1.1 for x in args]
        for place in [0] + [place + 1 for place in places]:
            if place > 0 and NO_SECOND.match(op):
                with pytest.raises(TypeError, match=f"{op} has no derivative of this order"):
                    ours(first, args, seed, place)
                continue
            expected = slope(first, args, seed, place)
            kept = expected.isfinite() & (expected.abs() < 1e4)
            assert kept.sum() > 5
            found = ours(first, args, seed, place)
            torch.testing.assert_close(found[kept], expected[kept], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "op",
    [
        "exp",
        "log1p",
        "rsqrt",
        "tan",
        "asin",
        "erf",
        "sigmoid",
        "tanh",
        "gelu",
        "mish",
        "logsigmoid",
    ],
)
def test_the_fourth_derivative_is_the_functions_and_not_its_polynomials(op):
    @lw.pointwise
    def fourth(x):
        y = getattr(lw, op)(x)
        for _ in range(4):
            y = lw.grad(y, x)
        return y

    x = torch.tensor([0, 1e-30, 0.01, 0.3, 0.74, 0.76, 0.9], dtype=torch.float64)
    x = (x + (op == "rsqrt")).requires_grad_()
    # PyTorch's own `logsigmoid` has no third derivative at 0.
    expected = x.sigmoid().log() if op == "logsigmoid" else torch_function(op)(x)
    for _ in range(4):
        (expected,) = torch.autograd.grad(expected.sum(), x, create_graph=True)
    torch.testing.assert_close(interpret(fourth, x.detach()), expected, rtol=1e-11, atol=1e-12)
    found = interpret(fourth, x.detach().float()).double()
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=2e-6)


def test_a_second_derivative_tells_equal_values_apart():
    @lw.pointwise
    def curvatures(x):
        y = x * x * x.detach()
        return lw.grad(lw.grad(y, x), x), lw.grad(lw.grad(lw.grad(x**2, x), x), x)

    x = torch.tensor([-1.5, 0, 2])
    torch.testing.assert_close(curvatures(x), (2 * x, torch.zeros(3)))


def slope(function, args, seed, place, step=1e-7):
    """The gradient of Re(conj(seed) * result), along each axis of one argument."""
    formula = lw.pointwise(lambda *xs: function(lw, *xs))

    def along(axis):
        ends = [
            [x + side * step * axis * (i == place) for i, x in enumerate(args)] for side in (1, -1)
        ]
        rise = interpret(formula, *ends[0]) - interpret(formula, *ends[1])
        return (seed.conj() * rise).real / (2 * step)

    return torch.complex(along(1), along(1j)) if args[place].is_complex() else along(1)


@pytest.mark.parametrize(
    ("op", "arity", "function"), [case for case in cases() if not NO_AUTOGRAD.match(case.values[0])]
)
def test_at_kinks_and_ties_each_derivative_is_autograds(op, arity, function):
    points = (
        [0, 1, 0.5] if "cross_entropy" in op or "gaussian" in op else [0, 1, -1, 0.5, 2, 3, -3, 6]
    )
    points = points[1:2] if op == "polar" else points  # PyTorch's is for a positive magnitude.
    grid = torch.cartesian_prod(*[torch.tensor(points, dtype=torch.float64)] * arity)
    # PyTorch has no derivative for the target of `soft_margin_loss`.
    places = [p for p in range(arity) if (op, p) not in {*UNKNOWN, ("soft_margin_loss", 1)}]
    args = [x.clone().requires_grad_(p in places) for p, x in enumerate(grid.reshape(-1, arity).T)]
    result = one_result(function, 0)(torch, *args)
    seed = torch.full(result.shape, 1.5, dtype=torch.promote_types(result.dtype, torch.float64))
    for place in places:
        expected = torch.zeros_like(args[place])
        if result.dtype != torch.bool:
            (expected,) = torch.autograd.grad(
                result, args[place], seed, retain_graph=True, materialize_grads=True
            )
        found = ours(one_result(function, 0), [y.detach() for y in args], seed, place)
        kept = expected.isfinite() & result.isfinite() & (expected.abs() < 1e10)
        assert kept.any()
        torch.testing.assert_close(found[kept], expected[kept], rtol=1e-6, atol=1e-7)


def test_quantising_has_the_gradients_of_the_learnable_form():
    x, g = torch.linspace(-4, 4, 101, requires_grad=True), torch.linspace(1, 2, 101)
    scale, zero = torch.tensor([0.3], requires_grad=True), torch.tensor([1.0], requires_grad=True)
    result = torch._fake_quantize_learnable_per_tensor_affine(x, scale, zero, -8, 7)

    @lw.pointwise
    def both(g, *args):
        y = lw.fake_quantize_per_tensor_affine(*args, -8, 7)
        return y, *lw.grad(y, args, g)

    y, *gradients = both(g, x.detach(), scale.detach(), zero.detach())
    assert_same(y, result.detach())
    for found, expected in zip(
        gradients, torch.autograd.grad(result, (x, scale, zero), g), strict=True
    ):
        torch.testing.assert_close(found.sum_to_size(expected.shape), expected)


def test_backward_ops_with_settings():
    g, x, y = torch.randn(3, 99, generator=torch.Generator().manual_seed(0))
    for op, args, options in [
        ("threshold_backward", (g, x, 0.3), {}),
        ("elu_backward", (g, 1.5, 2, 0.5, False, x), {}),
        ("elu_backward", (g, 1.5, 2, 0.5, True, x), {}),
        ("logit_backward", (g, x, 0.1), {}),
        ("native_dropout_backward", (g, x > 0, 2.0), {}),
        ("binary_cross_entropy_backward", (g, x.sigmoid(), y.sigmoid(), y), {}),
        ("silu_and_mul_with_clamp_backward", (g, x, y, 1.0), {}),
        ("gelu_backward", (g, x), {"approximate": "tanh"}),
        ("gelu_and_mul_backward", (g, x, y), {"approximate": "tanh"}),
    ]:
        expected = torch_function(op)(*args, **options)
        torch.testing.assert_close(getattr(lw, op)(*args, **options), expected)


def test_a_whole_backward_is_one_kernel():
    def forward(x, gate, bias, steps):
        y = torch.nn.functional.gelu(x + bias) * torch.sigmoid(gate)
        y += steps.to(x.dtype) * x.long()
        return torch.where(y > 0, y, y.expm1()), (x * gate).double()

    backward = lw.pointwise(lambda g, h, *xs: lw.grad(forward(*xs), xs[:3], (g, h)))
    g, h, x, gate = torch.randn(4, 30, 17, generator=torch.Generator().manual_seed(0))
    args = [x, gate.bfloat16().float(), x[0].clone(), torch.arange(17)]
    with counting() as moved:
        found = backward(g, h.double(), *args)
    assert moved["launches"] == 1
    leaves = [y.requires_grad_() for y in (x.clone(), *args[1:3])]
    expected = torch.autograd.grad(forward(*leaves, args[3]), leaves, (g, h.double()))
    torch.testing.assert_close(
        [y.sum_to_size(e.shape) for y, e in zip(found, expected, strict=True)], list(expected)
    )


def test_a_gradient_has_its_inputs_dtype_and_can_be_used_at_once():
    @lw.pointwise
    def newton(x, a):
        y = x * x - a
        return x - y / lw.grad(y, x)

    assert newton(np.array([1.0, 2.0]), 2).tolist() == [1.5, 1.5]
    each = lw.pointwise(lambda x, y, unused: lw.grad(x * y * 1j, (x, y, unused), 1j))
    x, y, unused = each(np.float16([3]), np.complex64([5]), np.float64([1]))
    assert_same(x, np.float16([5]))
    assert_same(y, np.complex64([3]), signed_zeros=False)
    assert_same(unused, np.zeros(1))
    assert lw.pointwise(lambda x: lw.grad(x**3, x))(2.0) == 12


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (
            lambda x: lw.grad(lw.igamma(x * 2, 1.0).sin(), x),
            TypeError,
            "igamma has no derivative with respect to 'input'",
        ),
        (
            lambda x: lw.grad(lw.softplus(1.0, x), x),
            TypeError,
            "softplus has no derivative with respect to 'beta'",
        ),
        (lambda x: (lambda n: lw.grad(n * x, n))(x.long()), TypeError, "an input has dtype int64"),
        (lambda x: lw.grad(x, 2.0), TypeError, "an input is a constant"),
        (lambda x: lw.grad((x, x), x, x), ValueError, "2 outputs and 1 grad_outputs"),
    ],
)
def test_what_has_no_gradient_is_refused_by_name(function, error, words):
    with pytest.raises(error, match=words):
        lw.pointwise(function)(np.ones(2))


def test_a_formula_takes_the_same_gradient_when_another_calls_it():
    partial = lw.pointwise(lambda a, b: lw.grad(a * b, a))
    x = np.array([-1.5, 0.5])
    assert_same(lw.pointwise(lambda x: partial(x, x))(x), x)
    assert_same(lw.pointwise(lambda x: partial(x, x * 3))(x), x * 3)


def test_no_gradient_passes_a_constant_like_a_value_or_a_detached_one():
    @lw.pointwise
    def gradients(x):
        copy = x.clone()
        y = x + torch.ones_like(x.sqrt()) + x.detach() * x
        return lw.grad(y, x), lw.grad(x * copy, copy)

    x = torch.tensor([-1.5, 0, 2])
    torch.testing.assert_close(gradients(x), (1 + x, x))


def test_the_gradient_of_a_number_has_the_precision_of_the_output():
    gradient = lw.pointwise(lambda x, a: lw.grad(x * a, a))
    for dtype in (torch.float64, torch.float16):
        assert_same(
            gradient(torch.tensor([1 / 3], dtype=dtype), 2.0), torch.tensor([1 / 3], dtype=dtype)
        )


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: lw.igamma(x.detach(), x), 1e20, (2e20 * np.pi) ** -0.5),
        (lambda x: lw.igamma(100, x), 110, scipy.stats.gamma.pdf(110, 100)),
        (lambda x: lw.igamma(1, x), 1e-44, 1),
        (lambda x: lw.igamma(1, x), np.inf, 0),
        (lambda x: lw.atan2(x, x.detach()), 1e-25, 5e24),
        (lambda x: lw.atan2(x, x.detach()), 1e23, 5e-24),
        (lambda x: lw.logit(x, -1), -0.5, np.nan),
        (lw.mish, -3e38, 0),
        (lw.i0e, 1e7, -6.30783e-12),
        (lw.i1e, 1e20, -1.994711e-31),
        (lw.scaled_modified_bessel_k0, 1e7, -1.981664e-11),
        (lw.scaled_modified_bessel_k1, 0, -np.inf),
        (lw.bessel_y1, 0, np.inf),
        (lw.i1, -100, np.inf),
        (lw.erfcx, 1e6, -5.641896e-13),
        (lw.log_ndtr, 13.25, scipy.stats.norm.pdf(13.25)),
    ],
)
def test_gradients_that_would_overflow_or_cancel_on_the_way(function, x, expected):
    found = interpret(lw.pointwise(lambda x: lw.grad(function(x), x)), np.float32([x]))
    np.testing.assert_allclose(found, expected, rtol=1e-5)
