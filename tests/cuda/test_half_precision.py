"""The activations that a GPU estimates in half precision, on every input that there is."""

import pytest
import torch

import lanewise as lw
from bench.formulas import bias_gelu

from gpu import moved

ROOT2 = 2**0.5


def normal_share(x):
    return torch.special.erfc(-x / ROOT2) / 2


def tanh_gelu(y):
    return y * torch.sigmoid(2 * 0.7978845608028654 * (y + 0.044715 * y**3))


#: Each formula, and its true value from operands in float64.
CASES = {
    "sigmoid": (lambda x, y: lw.sigmoid(x), lambda x, y: x.sigmoid()),
    "tanh": (lambda x, y: lw.tanh(x), lambda x, y: x.tanh()),
    "silu": (lambda x, y: lw.silu(x), lambda x, y: x * x.sigmoid()),
    "gelu": (lambda x, y: lw.gelu(x), lambda x, y: x * normal_share(x)),
    "gelu by tanh": (lambda x, y: lw.gelu(x, approximate="tanh"), lambda x, y: tanh_gelu(x)),
    "bias-GELU": (lambda x, y: bias_gelu(lw, x, y), lambda x, y: tanh_gelu(x + y)),
    "written with erf": (
        lambda x, y: x * 0.5 * (lw.erf(x * (1 / ROOT2)) + 1.0),
        lambda x, y: x * normal_share(x),
    ),
    "glu": (lambda x, y: lw.glu(y, x), lambda x, y: y * x.sigmoid()),
    "silu_and_mul": (lambda x, y: lw.silu_and_mul(x, y), lambda x, y: x * x.sigmoid() * y),
    "gelu_and_mul": (lambda x, y: lw.gelu_and_mul(x, y), lambda x, y: x * normal_share(x) * y),
    "gelu_and_mul by tanh": (
        lambda x, y: lw.gelu_and_mul(x, y, approximate="tanh"),
        lambda x, y: tanh_gelu(x) * y,
    ),
}


def every(dtype):
    return torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_each_is_within_one_ulp_of_the_truth(dtype, record_property):
    x = every(dtype).repeat(2)
    y = torch.randn(len(x), generator=torch.Generator().manual_seed(0)).to(dtype)
    y[: 2**16] = 0.0
    formula = lw.pointwise(lambda x, y: tuple(ours(x, y) for ours, _ in CASES.values()))
    assert "estimate_exp2" in formula.explain(moved(x), moved(y)).source.split("u32 element")[1]
    info, worst = torch.finfo(dtype), {}
    for (name, (_, exact)), ours in zip(CASES.items(), formula(moved(x), moved(y)), strict=True):
        ours, truth = ours.cpu(), exact(x.double(), y.double())
        rounded = truth.to(dtype)
        assert torch.equal(ours.isnan(), truth.isnan()), name
        is_number = ~truth.isnan()
        assert torch.equal(ours.signbit()[is_number], truth.signbit()[is_number]), name
        ulp = info.eps * 2 ** truth.abs().clamp(min=info.tiny).log2().floor()
        errors = torch.where(ours == rounded, 0, (ours.double() - truth).abs() / ulp)
        worst[name] = errors[is_number].max().item()
    record_property("worst", f"{max(worst.values()):.3f} ULP where it is not the nearest")
    assert max(worst.values()) < 0.6, worst


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_an_estimate_stays_in_the_range_of_its_function(dtype):
    x = every(dtype)
    inside = lw.pointwise(lambda x: (lw.sqrt(1 - lw.sigmoid(x)), lw.sqrt(1 - abs(lw.tanh(x)))))
    for result in inside(moved(x[~x.isnan()])):
        assert not result.cpu().isnan().any()


def test_other_sums_and_wider_dtypes_keep_their_own_arithmetic():
    x = torch.linspace(-4, 4, 99).half()
    sums = lw.pointwise(
        lambda x: (2 + lw.tanh(x), lw.add(lw.tanh(x), 1, alpha=3), lw.tanh(x).float() + 1)
    )
    for ours, expected in zip(sums(moved(x)), sums(x), strict=True):
        torch.testing.assert_close(ours.cpu(), expected, rtol=1e-3, atol=1e-3)
    wide = lw.pointwise(lambda x: lw.sigmoid(x.float()))
    assert torch.equal(wide(moved(x)).cpu(), wide(x))
