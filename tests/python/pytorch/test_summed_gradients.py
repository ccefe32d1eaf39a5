"""The gradients that a formula's backward adds up: those of broadcast inputs and of tables."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import lanewise as lw

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

EVERY_WAY = {"check_forward_ad": True, "check_batched_grad": True}


def leaves(*shapes, dtype=torch.float64):
    generator = torch.manual_seed(0)
    return [torch.randn(x, dtype=dtype, generator=generator).requires_grad_() for x in shapes]


def affine(x, scale, shift):
    return (x * scale + shift).tanh()


@pytest.mark.parametrize(
    ("shapes", "kernels"),
    [
        ([(30, 20), (20,), (20,)], 1),
        ([(30, 20), (1, 20), ()], 1),
        ([(2, 6, 5, 4), (6, 1, 1), (6, 1, 1)], 1),
        ([(30, 1), (1, 20), ()], 2),
        ([(0, 20), (20,), (1,)], 1),
    ],
)
def test_a_broadcast_gradient_is_summed_in_the_kernel(shapes, kernels):
    inputs = leaves(*shapes)
    result = lw.pointwise(affine)(*inputs)
    (seed,) = leaves(result.shape)
    with counting() as moved, torch.profiler.profile(record_shapes=True) as profile:
        ours = torch.autograd.grad(result, inputs, seed.detach())
    assert moved["launches"] == kernels
    summed = [x.input_shapes[0] for x in profile.events() if x.name == "aten::sum"]
    assert [*result.shape] not in summed
    assert_close(ours, torch.autograd.grad(affine(*inputs), inputs, seed))


@pytest.mark.parametrize("shapes", [[(3, 2), (2,), ()], [(3, 1), (1, 2), (3, 2)]])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_a_kernel_that_sums_has_derivatives(shapes, dtype):
    formula, inputs = lw.pointwise(lambda x, a, b: (x * a + b) * x), leaves(*shapes, dtype=dtype)

    def gradients(*inputs):
        return torch.autograd.grad(formula(*inputs).abs().sum(), inputs, create_graph=True)

    assert gradcheck(gradients, inputs, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(gradients, inputs, check_fwd_over_rev=True, fast_mode=True)


def test_a_gradient_that_is_summed_beside_keeps_its_inputs_layout():
    x, scale, shift = leaves((2, 4, 5, 3), (3, 1, 1), ())
    inputs = x.permute(0, 3, 1, 2), scale, shift
    ours, wanted = (
        torch.autograd.grad(f(*inputs).square().sum(), inputs)
        for f in (lw.pointwise(affine), affine)
    )
    assert_close(ours, wanted)
    assert ours[0].stride() == inputs[0].stride()


def test_a_gradient_that_is_constant_or_zero_is_summed_too():
    def function(x, a, b):
        return x + a + b.floor()

    inputs = leaves((5, 3), (3,), (3,))
    ours, wanted = (
        torch.autograd.grad(f(*inputs).sum(), inputs) for f in (lw.pointwise(function), function)
    )
    assert_close(ours, wanted)


def test_a_float8_gradient_is_summed_before_it_is_rounded():
    scale = torch.ones(2).to(torch.float8_e4m3fn).requires_grad_()
    result = lw.pointwise(lambda x, scale: x * scale.float())(torch.full((2**14, 2), 2**-14), scale)
    assert torch.autograd.grad(result.sum(), scale)[0].tolist() == [1, 1]


def test_a_kernel_that_sums_draws_the_same_numbers():
    noisy, (x, w) = lw.pointwise(lambda x, w: x * w * lw.rand(seed=3)), leaves((4, 3), (4,))
    result = noisy(x.T, w)
    assert_close(torch.autograd.grad(result.sum(), w)[0], (result / w).sum(0))


INDICES = torch.tensor([[2, 0, 2], [1, 2, 2]])
LOOKUPS = {
    "an index": (lambda t, x, i: (t[i - 3] * x).sin(), (4,)),
    "two lookups": (lambda t, x, i: t[i] + (t[i + 1] - t[i]) ** 2 * x, (4,)),
    "two indices": (lambda t, x, i: t[i, -1 - i].exp() * t[1, i] * x, (3, 4)),
    "take": (lambda t, x, i: torch.take(t, i * 2 - 5) ** 3 * x, (2, 3)),
    "gather": (lambda t, x, i: torch.gather(t, 1, i) ** 2 * x, (2, 5)),
    "the table's own elements": (lambda t, x, i: t[i] * t * x, (3,)),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_the_gradient_of_a_table(name):
    function, shape = LOOKUPS[name]
    formula, inputs = lw.pointwise(function), (*leaves(shape, (3,)), INDICES)
    with counting() as moved:
        formula(*inputs).sum().backward()
    assert moved["launches"] == 2
    assert gradcheck(formula, inputs, **EVERY_WAY)
    assert gradgradcheck(formula, inputs, check_fwd_over_rev=True, fast_mode=True)


def test_tables_that_are_detached_or_searched_get_no_gradient_there():
    def function(t, edges, x):
        i = torch.bucketize(x, edges)
        with torch.no_grad():
            unseen = t[i]
        return t[i] * t.detach()[i] * unseen * x

    t, x = leaves((4,), (9,))
    inputs = t, torch.tensor([-1.0, 0, 1], dtype=x.dtype, requires_grad=True), x
    ours, wanted = (
        torch.autograd.grad(f(*inputs).sum(), inputs, allow_unused=True)
        for f in (lw.pointwise(function), function)
    )
    assert_close(ours, wanted)
    formula, (t, edges, x) = lw.pointwise(lambda e, x: torch.bucketize(x, e) * x), inputs
    assert not torch.func.jvp(lambda e: formula(e, x), (edges,), (edges,))[1].any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_tables_gradient_is_added_in_order_and_then_rounded(dtype):
    table, x = leaves((3,), (100_000,), dtype=dtype)
    i = torch.arange(100_000) % 3
    (ours,) = torch.autograd.grad(lw.pointwise(lambda t, i, x: t[i] * x)(table, i, x).sum(), table)
    terms = x.detach().float().numpy()
    wanted = torch.tensor([terms[first::3].cumsum()[-1] for first in range(3)])
    assert torch.equal(ours, wanted.to(dtype))


def test_a_tables_gradient_in_graphs():
    function, shape = LOOKUPS["two indices"]
    formula, (t, x) = lw.pointwise(function), leaves(shape, (3,))
    wanted = torch.autograd.grad(function(t, x, INDICES).sum(), (t, x))
    compiled = torch.compile(formula, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_close(torch.autograd.grad(compiled(t, x, INDICES).sum(), (t, x)), wanted)
    gradients = torch.func.grad(lambda t, x, i: formula(t, x, i).sum(), (0, 1))
    arguments = t.detach(), x.detach(), INDICES
    assert_close(make_fx(gradients, tracing_mode="fake")(*arguments)(*arguments), wanted)
