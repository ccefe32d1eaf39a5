"""Functions that were written for NumPy or PyTorch, with only the decorator added."""

import inspect

import numpy as np
import pytest
import scipy.special
import torch
from torch.nn import functional as F  # noqa: N812

import lanewise as lw
from lanewise._trace import library

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-3, 3, (2, 60)).astype(np.float32)
X[:3] = [np.nan, np.inf, 0]

ON_ARRAYS = [
    lambda x, y: (lambda z: (z.fill(2), z + y)[1])(x.astype("f8", copy=True)),
    lambda x, y: (
        np.angle(np.exp(1j * y), deg=True) / 90 + np.conj(y + 2j).imag + np.real(y) + np.i0(y)
    ),
    lambda x, y: scipy.special.j0(y) + scipy.special.gammaln(y) + scipy.special.ndtr(x),
    lambda x, y: np.where(x > 0, np.sin(x), np.float32(2) * y) ** 2,
    lambda x, y: np.clip(x, -1, y) + np.clip(x, a_min=None, a_max=1) + x.clip(min=0),
    lambda x, y: np.round(x, 2) + np.around(y * 100, -1) + y.round() + np.fix(y),
    lambda x, y: np.round((y * 1000).astype(np.int32), -2),
    lambda x, y: np.nan_to_num(x, nan=5) - np.nan_to_num(x, True, posinf=9),
    lambda x, y: np.isclose(x, x + y / 100, rtol=0.01, equal_nan=True),
    lambda x, y: np.sinc(y) + np.zeros_like(x, dtype=np.float64) + np.full_like(x, 3),
    lambda x, y: scipy.special.expit(x) + scipy.special.xlogy(y, np.abs(y)),
    lambda x, y: divmod(y, 0.7)[1] + np.modf(y)[0] + np.ldexp(*np.frexp(y)) + 2**y,
]
ON_TENSORS = [
    lambda x, y: (lambda z: (z.contiguous().add_(1), z.clone().mul_(2), z)[2])(x * y),
    lambda x, y: torch.zeros_like(x).copy_(y.double()) + (x * 2).fill_(3),
    lambda x, y: (lambda z: F.relu(z, inplace=True) + z)(x * y),
    lambda x, y: torch.special.erfcx(y) + torch.special.gammaln(y) + y.abs().add(2).mvlgamma(2),
    lambda x, y: (
        torch.polygamma(2, y.abs() + 1) + y.abs().add(1).polygamma(3) + torch.special.i0e(y)
    ),
    lambda x, y: torch.special.gammainc(y.abs(), y * y) + torch.special.legendre_polynomial_p(y, 3),
    lambda x, y: torch.complex(y, y * 2).mul(1j).conj().imag + torch.polar(y, y).real,
    lambda x, y: (
        F.huber_loss(y, y * y, reduction="none", delta=2) + F.mse_loss(x, y, reduction="none")
    ),
    lambda x, y: F.binary_cross_entropy_with_logits(
        y, y.sigmoid(), y, reduction="none", pos_weight=y
    ),
    lambda x, y: F.rrelu(x) + F.dropout(y, 0.5, training=False),
    lambda x, y: torch.where(x > 0, torch.sin(x), y).abs().pow(2) + torch.pow(2, y),
    lambda x, y: F.gelu(y) + F.gelu(y, approximate="tanh") + torch.special.expit(x),
    lambda x, y: torch.add(x, y, alpha=2) + x.sub(y, alpha=0.5) + torch.rsub(x, 1, alpha=3),
    lambda x, y: torch.addcmul(x, y, y, value=2) + x.addcdiv(x, y, value=3) + y.lerp(y * 2, 0.3),
    lambda x, y: torch.div(y, 0.7, rounding_mode="floor") + y.div(2, rounding_mode="trunc"),
    lambda x, y: F.leaky_relu(x, 0.2) + F.elu(x, 2) + F.celu(y, 0.5) + F.selu(x) + F.mish(y),
    lambda x, y: F.softplus(x, 2, 3) + F.threshold(x, 1, -5) + F.hardtanh(x, -2, 0.5),
    lambda x, y: F.softshrink(x, 1) + F.hardshrink(x, 2) + F.logsigmoid(x) + F.silu(y),
    lambda x, y: torch.logit(y, eps=0.1) + torch.round(y, decimals=1) + x.nan_to_num(1, 2, 3),
    lambda x, y: x.where(y > 0, y) + x.masked_fill(y < 0, 4) + x.clamp_min(0) + torch.max(x, y),
    lambda x, y: (y.long() << 2).half().float().type_as(x) + y.to(torch.int32).to(x),
    lambda x, y: y + torch.zeros_like(x, dtype=torch.float64) + torch.ones_like(y),
    lambda x, y: (lambda z: (z.add_(1), torch.nn.ReLU(inplace=True)(z), z)[2])(x * y),
]


@pytest.mark.parametrize("function", ON_ARRAYS)
def test_numpy_functions(function):
    with np.errstate(all="ignore"):
        expected = function(X, Y)
    np.testing.assert_allclose(lw.pointwise(function)(X, Y), expected, 1e-6, 1e-6, strict=True)


@pytest.mark.parametrize("function", ON_TENSORS)
def test_pytorch_functions(function):
    x, y = torch.tensor(X), torch.tensor(Y)
    torch.testing.assert_close(
        lw.pointwise(function)(x, y), function(x, y), equal_nan=True, rtol=1e-6, atol=1e-5
    )


def test_every_elementwise_ufunc_on_numbers():
    ufuncs = {u for _, u in inspect.getmembers(np) if isinstance(u, np.ufunc) and not u.signature}
    ufuncs.remove(np.isnat)
    assert len(ufuncs) > 80
    for ufunc in ufuncs:
        dtypes = next(
            t
            for t in ("d", "dd", "dl", "l", "ll")
            if any(s.startswith(t + "->") for s in ufunc.types)
        )
        args = [RNG.uniform(0, 2, 40) if t == "d" else RNG.integers(1, 9, 40) for t in dtypes]
        with np.errstate(all="ignore"):
            expected = ufunc(*args)
        ours = lw.pointwise(lambda *xs: ufunc(*xs))(*args)  # noqa: B023
        np.testing.assert_allclose(ours, expected, 1e-14, err_msg=ufunc.__name__, strict=True)


def test_every_op_that_pytorch_tags_as_pointwise():
    def is_pointwise(name):
        packet = getattr(torch.ops.aten, name)
        return any(torch.Tag.pointwise in getattr(packet, each).tags for each in packet.overloads())

    listed = {name.partition(".")[0] for name in torch._C._dispatch_get_all_op_names()}
    names = {name.removeprefix("aten::") for name in listed if name.startswith("aten::")}
    wanted = {name for name in names if not name.startswith("_") and is_pointwise(name)}
    wanted |= {f"special_{name}" for name in torch.special.__all__}
    plain = {name.removeprefix("special_").removesuffix("_") for name in wanted}
    assert len(plain) > 150
    assert plain - library.FUNCTIONS.keys() == {
        "max",
        "min",
        "log_softmax",
        "logsumexp",
        "softmax",
    }


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda x: np.sum(x), TypeError, "'sum' is not an elementwise op"),
        (lambda x: np.add.reduce(x), TypeError, "'add.reduce' is not an elementwise op"),
        (lambda x: torch.softmax(x, 0), TypeError, "'softmax' is not an elementwise op"),
        (lambda x: torch.equal(x, x), TypeError, "'equal' is not an elementwise op"),
        (lambda x: F.mse_loss(x, x), TypeError, "mse_loss without reduction"),
        (lambda x: F.dropout(x), TypeError, "dropout in training draws random"),
        (lambda x: F.glu(x), TypeError, "'glu' is not an elementwise op"),
        (lambda x: scipy.special.kl_div(x, x), TypeError, "'kl_div' is not an elementwise op"),
        (lambda x: np.emath.sqrt(x), TypeError, r"math\.sqrt' is not an elementwise op"),
        (
            lambda x: torch.ops.aten.binary_cross_entropy_backward(x, x, x),
            TypeError,
            "is not an elementwise",
        ),
        (lambda x: np.full_like(x, 300), OverflowError, "300, which is out of bounds for uint8"),
        (lambda x: (x + 0).div_(2), TypeError, "in place gives float32"),
        (lambda x: ((z := x.cfloat()).real.mul_(2), z + 1), TypeError, "reached it through .real"),
        (lambda x: x.max(0), TypeError, "which reduces it"),
        (lambda x: x.mean(), AttributeError, "'mean' of a traced array"),
        (lambda x: (x + 1).shape, AttributeError, "a computed value has no 'shape'"),
        (lambda x: np.add(x, 1, out=x), TypeError, "writes in place to 'x'"),
        (lambda x: np.ones(3) * x, TypeError, "is from NumPy, but argument 'x' is from PyTorch"),
        (lambda x: F.gelu(x, approximate="fast"), ValueError, "'approximate' is 'fast'"),
        (lambda x: torch.add(x, x, alpha=0.5), TypeError, "add on uint8 does not take a float"),
        (lambda x: F.hardtanh(x), OverflowError, "'min_val' is -1, which is out of bounds"),
        (lambda x: torch.gcd(x / 2, x), TypeError, "gcd does not take float32"),
    ],
)
def test_what_a_formula_cannot_do_is_refused_by_name(function, error, words):
    with pytest.raises(error, match=words):
        lw.pointwise(function)(torch.ones(3, dtype=torch.uint8))
