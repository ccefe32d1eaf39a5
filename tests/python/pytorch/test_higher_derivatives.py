"""Double backward and forward mode of formulas, against finite differences and against eager."""

import pytest
import torch
from torch.autograd import forward_ad, gradcheck
from torch.autograd.gradcheck import gradgradcheck
from torch.func import grad, hessian, jacfwd, jacrev, jvp
from torch.testing import assert_close

import lanewise as lw

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def gate(x, b):
    return torch.tanh(x + b) * x * 0.5


def several(x, y):
    return torch.sin(x) * y, x > y, torch.exp(x.detach() * y), y.detach() * 2


def leaf(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(len(shape))
    return torch.randn(shape, dtype=dtype, generator=generator, requires_grad=True)


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lw.pointwise(gate), (leaf(3, 2), leaf(2))),
        (lw.pointwise(gate), (leaf(2, dtype=torch.complex128), leaf())),
        (lw.gelu, (leaf(3),)),
    ],
    ids=["broadcast", "complex", "op"],
)
def test_gradcheck_and_gradgradcheck(function, inputs):
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_forward_grad=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True)


def test_each_order_is_one_kernel():
    x = leaf(5)
    ours, eager = lw.pointwise(gate)(x, 0.5), gate(x, 0.5)
    for _ in range(4):
        (eager,) = torch.autograd.grad(eager.sum(), x, create_graph=True)
        with counting() as moved:
            (ours,) = torch.autograd.grad(ours.sum(), x, create_graph=True)
        assert moved["launches"] == 1
        assert_close(ours, eager)


@pytest.mark.parametrize(
    "transform",
    [
        hessian,
        lambda f: jacrev(jacrev(f)),
        lambda f: jacrev(jacfwd(f)),
        lambda f: jacfwd(jacfwd(f)),
        lambda f: lambda x: jvp(grad(f), (x,), (x,)),
    ],
)
def test_transforms_nest(transform):
    x = leaf(3).detach()
    ours, eager = (
        transform(lambda x, f=f: f(x, x.flip(0)).square().sum())(x)
        for f in (lw.pointwise(gate), gate)
    )
    assert_close(ours, eager)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_only_the_results_that_depend_on_a_tangent_have_one(dtype):
    x, y = leaf(2, 4, dtype=dtype).detach(), leaf(4, dtype=dtype).detach().expand(2, 4)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(y.clone(), x)
        ours, eager = (
            [forward_ad.unpack_dual(result).tangent for result in f(x, dual)]
            for f in (lw.pointwise(several), several)
        )
    assert_close(ours, eager, **({"rtol": 0.03, "atol": 0} if dtype == torch.bfloat16 else {}))


def test_a_side_that_is_not_chosen_gives_a_tangent_no_nan():
    root = lw.pointwise(lambda x: torch.where(x > 0, x.sqrt(), 0))
    x = torch.tensor([-1.0, 0, 4])
    assert jvp(root, (x,), (torch.ones(3),))[1].tolist() == [0, 0, 0.25]


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, g):
        return g * ctx.saved_tensors[0] * 4


def quietly(x):
    with torch.no_grad():
        return x * x


@pytest.mark.parametrize("function", [quietly, lambda x: Doubled.apply(x)])
def test_forward_mode_is_refused_where_it_would_not_follow_the_gradients(function):
    with pytest.raises(NotImplementedError, match="cannot take that through no_grad"):
        jvp(lw.pointwise(function), (torch.ones(2),), (torch.ones(2),))


def test_a_custom_backward_has_no_second_derivative():
    x = leaf(3)
    square = lw.pointwise(lambda x: Doubled.apply(x))
    slope = lw.pointwise(lambda x: lw.grad(Doubled.apply(x), x))
    for first in torch.autograd.grad(square(x).sum(), x, create_graph=True)[0], slope(x):
        assert_close(first, x * 4)
        with pytest.raises(NotImplementedError, match=r"custom backward.* no second derivative"):
            first.sum().backward()
    with pytest.raises(TypeError, match=r"custom backward.* no second derivative"):
        lw.pointwise(lambda x: lw.grad(lw.grad(Doubled.apply(x), x), x))(x)
