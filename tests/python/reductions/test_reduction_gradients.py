"""The derivatives of direct reductions are Lanewise's kernels, and have PyTorch's values."""

import functools
import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import grad, hessian, jacfwd, jacrev, vmap
from torch.testing import assert_close

import lanewise as lw
from lanewise._formula.reductions import by_framework, dispatch

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

NAMES = ["sum", "mean", "prod", "var", "std", "amax", "amin", "logsumexp", "softmax", "log_softmax"]
NAMES += ["nansum", "nanmean", "nanprod", "nanvar", "nanstd", "nanmax", "nanmin"]
FUNCTIONS = {name: getattr(lw, name) for name in NAMES}
FUNCTIONS |= {
    f"norm {order}": functools.partial(lw.vector_norm, ord=order)
    for order in (1, 2, 3, 1.5, 0.5, -1, math.inf, -math.inf)
}
EVERY_WAY = {"check_forward_ad": True, "check_batched_grad": True}
inf, nan = math.inf, math.nan
EDGES = [
    [1, 3, 3, -3],
    [0, 2, 3, 4],
    [0, 2, 0, 4],
    [0, 0, 0, 0],
    [5, 5, 5, 5],
    [1, nan, 2, 3],
    [0, nan, 2, 3],
    [nan, nan, nan, nan],
    [1, inf, 2, 3],
    [0, 1, -inf, 3],
    [-inf, -inf, -inf, -inf],
]


def leaf(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.manual_seed(0)).requires_grad_()


def gradient_of(function, x):
    result = function(x)
    seed = torch.arange(1.0, result.numel() + 1).sin().view(result.shape).to(result.dtype)
    return torch.autograd.grad(result, x, seed)[0]


@pytest.fixture
def by_pytorch(monkeypatch):
    def run(work):
        with monkeypatch.context() as patch:
            patch.setattr(
                dispatch, "_under_autograd", lambda r, x, out, _: by_framework.reduce(r, x, out)
            )
            return work()

    return run


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradcheck_and_gradgradcheck(name):
    function = functools.partial(FUNCTIONS[name], dim=(0, 2))
    assert gradcheck(function, leaf(2, 2, 2), **EVERY_WAY)
    assert gradgradcheck(function, leaf(2, 2, 2), check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_backward_is_one_kernel_with_pytorchs_values_at_the_edges(name, by_pytorch):
    function = functools.partial(FUNCTIONS[name], dim=1, keepdim=True)
    x = torch.tensor(EDGES, dtype=torch.float64, requires_grad=True)
    with counting() as moved:
        ours = gradient_of(function, x)
    assert moved["launches"] == (1 if name in ("sum", "mean") else 2)
    # A row at a time, since a zero in any row changes how PyTorch treats a product's others.
    rows = by_pytorch(lambda: function(x)).detach()
    seeds = torch.arange(1.0, rows.numel() + 1).sin().view(rows.shape).double()
    for row, seed, found in zip(x[:, None], seeds[:, None], ours[:, None], strict=True):
        (wanted,) = torch.autograd.grad(by_pytorch(lambda row=row: function(row)), row, seed)
        if name in ("nanvar", "nanstd", "nanmax", "nanmin") and wanted.isnan().any():
            continue  # PyTorch has no such op, and so no rule for this row.
        assert_close(found, wanted, equal_nan=True, msg=f"{row}: {found} is not {wanted}")


@pytest.mark.parametrize("name", ["mean", "std", "norm 1", "norm 2", "norm 3", "norm inf"])
def test_complex_numbers(name):
    function, x = functools.partial(FUNCTIONS[name], dim=1), leaf(2, 3, dtype=torch.complex128)
    assert gradcheck(function, x, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(function, x, fast_mode=True)


@pytest.mark.parametrize("name", ["mean", "var", "amax", "softmax"])
@pytest.mark.parametrize(("shape", "dim"), [((), 0), ((700, 40), 0), ((3, 40_000), 1), ((5, 1), 1)])
def test_lengths_and_half_precision(name, shape, dim):
    if name == "var" and shape[-1:] in ((), (1,)):
        dim, shape = None, (7, 9)
    x = leaf(*shape, dtype=torch.bfloat16)
    ours = gradient_of(lambda x: FUNCTIONS[name](x, dim), x)
    wanted = gradient_of(lambda x: getattr(torch, name)(x.double(), dim).bfloat16(), x)
    assert_close(ours, wanted, rtol=0.02, atol=0.01 * float(wanted.abs().max()))


#: PyTorch's own `prod` and `std` fail under some of the transforms.
WRITTEN_OUT = {
    "prod": lambda x, _: x[..., 0] * x[..., 1] * x[..., 2],
    "std": lambda x, dim: ((x - x.mean(dim, True)).square().sum(dim) / 2).sqrt(),
    "softmax": torch.softmax,
}


@pytest.mark.parametrize("name", WRITTEN_OUT)
@pytest.mark.parametrize(
    "transform",
    [
        hessian,
        lambda f: jacrev(jacfwd(jacrev(f))),
        lambda f: jacfwd(jacfwd(f)),
        lambda f: vmap(grad(f)),
    ],
)
def test_transforms_nest(name, transform):
    def through(function):
        return transform(lambda x: function(x, -1).sin().sum())(x)

    x = torch.tensor([[0, 2, 3.0], [0, 0, 1.5]], dtype=torch.float64)
    with counting() as moved:
        assert_close(through(getattr(lw, name)), through(WRITTEN_OUT[name]))
    assert moved["launches"] > 0


def test_a_maximum_with_positions_gives_the_gradient_to_the_first_of_a_tie():
    x = torch.tensor([[1.0, 3, 3], [4, 4, 2]], requires_grad=True)
    for dim, keepdim in [(0, False), (1, True), (-1, False)]:
        ours, wanted = (
            gradient_of(lambda x, m=m, d=dim, k=keepdim: m.max(x, d, keepdim=k).values, x)
            for m in (lw, torch)
        )
        assert_close(ours, wanted)
    assert gradcheck(lambda x: lw.min(x, 1).values, leaf(2, 3, 2), **EVERY_WAY)


@pytest.mark.parametrize("name", ["sum", "mean", "softmax", "log_softmax", "max"])
def test_an_input_that_pytorch_does_not_save_may_be_overwritten(name):
    def overwriting(module, x):
        hidden = x * 2
        result = getattr(module, name)(hidden, 1)[0]
        hidden.zero_()
        return result

    assert_close(*(gradient_of(functools.partial(overwriting, m), leaf(3, 4)) for m in (lw, torch)))


def test_a_dtype_and_results_that_have_no_gradient():
    x = leaf(3, 4, dtype=torch.float32)
    assert_close(
        *(gradient_of(lambda x, m=m: m.softmax(x, 0, dtype=torch.float64), x) for m in (lw, torch))
    )
    with counting() as moved:
        assert_close(lw.argmax(x, 1), x.argmax(1))
    assert moved["launches"] == 1
