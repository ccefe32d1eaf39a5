"""The ops beyond pointwise ones that the compile backend fuses, with their backwards."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from support import counting

pytestmark = pytest.mark.filterwarnings("ignore")
PICKS = torch.tensor([[3, 0, 1], [1, 1, 2]])
WEIGHTS = torch.linspace(0.5, 2, 32)
TARGETS = torch.tensor([5, -100, 0, 31])


def rotary(x, w):
    first, second = x.chunk(2, -1)
    return x * w + torch.cat([-second, first], -1) * w


def dropped(x, w):
    return functional.dropout(functional.gelu(x.T), 0.3) + functional.dropout(x.softmax(0), 0.5).T


#: Each function, its kernels, and ops that PyTorch must run in neither pass.
CASES = {
    "rotary": (rotary, 1, "cat slice_backward"),
    "flip": (lambda x, w: (x * w).flip(0, 1) - x, 1, "flip"),
    "roll": (lambda x, w: (x * w).roll(1, 0) + x, 2, "roll cat"),
    "stack": (lambda x, w: torch.stack([x * w, x + w]), 1, "cat select_backward"),
    "select": (lambda x, w: x[-1] * x[1] * w, 1, "select_backward"),
    "reflect": (lambda x, w: functional.pad(x * w, (3, 9), "reflect"), 4, "reflection_pad1d"),
    "index": (lambda x, w: (x[PICKS - 1] * w).tanh(), 2, "index"),
    "table": (lambda x, w: w[(x.detach() > 0).long() * 7] * x, 1, "index"),
    "gather": (lambda x, w: x.gather(0, PICKS).exp(), 1, "gather"),
    "embedding": (lambda x, w: functional.embedding(PICKS, x) + w, 1, "embedding"),
    "dropout": (dropped, 2, "native_dropout native_dropout_backward"),
    "layer_norm": (
        lambda x, w: functional.layer_norm(x * 2, (32,), w, w).relu(),
        1,
        "native_layer_norm native_layer_norm_backward",
    ),
    "batch_norm": (
        lambda x, w: functional.batch_norm(x, WEIGHTS, WEIGHTS, w, w).relu(),
        1,
        "native_batch_norm _native_batch_norm_legit_no_training",
    ),
    "rms_norm": (lambda x, w: functional.rms_norm(x, (32,), w), 1, "mean sum"),
    "masked_softmax": (
        lambda x, w: torch.ops.aten._safe_softmax((x * w).masked_fill(x[:, :1] > 0, -torch.inf), 1),
        1,
        "_safe_softmax _softmax_backward_data",
    ),
    "cross_entropy": (
        lambda x, w: functional.cross_entropy(x * w, TARGETS, WEIGHTS),
        2,
        "_log_softmax nll_loss_backward",
    ),
    "mse": (lambda x, w: functional.mse_loss(x * w, x), 1, "mse_loss mse_loss_backward"),
}


def run(function, inputs):
    torch.manual_seed(1)
    with counting() as moved:
        result = function(*inputs)
    seed = torch.linspace(-1, 2, result.numel()).view(result.shape).to(result.dtype)
    return result, torch.autograd.grad(result, inputs, seed, allow_unused=True), moved["launches"]


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="lanewise", fullgraph=True, **options)


def draw_inputs(rows=4, columns=32, dtype=torch.float32):
    torch.manual_seed(0)
    return [torch.randn(x, dtype=dtype).requires_grad_() for x in ((rows, columns), (columns,))]


@pytest.mark.parametrize("name", CASES)
def test_it_is_fused_and_gives_what_eager_does(name):
    (function, count, absent), inputs = CASES[name], draw_inputs()
    ours = compiled(function)
    run(ours, inputs)
    with torch.profiler.profile() as profile:
        result, gradients, launches = run(ours, inputs)
    wanted = run(function, inputs)
    assert_close(result, wanted[0], check_stride=True)
    assert_close(gradients, wanted[1])
    assert launches == count
    assert not {f"aten::{op}" for op in absent.split()} & {x.name for x in profile.events()}


@pytest.mark.parametrize("name", ["rotary", "roll", "index"])
def test_one_graph_serves_other_sizes(name):
    function = CASES[name][0]
    ours = compiled(function, dynamic=True)
    for shape in ((5, 32), (7, 6), (4, 50)):
        inputs = draw_inputs(*shape)
        assert_close(run(ours, inputs)[:2], run(function, inputs)[:2])


def test_the_gradients_of_a_norm_in_half_precision_are_rounded_once():
    def function(x, w):
        return functional.layer_norm(x, (32,), w, w.detach())

    inputs = draw_inputs(300, dtype=torch.bfloat16)
    result, seed = compiled(function)(*inputs), torch.randn(300, 32).bfloat16()
    wide = [x.detach().double().requires_grad_() for x in inputs]
    exact = torch.autograd.grad(function(*wide), wide, seed.double())
    ours = torch.autograd.grad(result, inputs, seed)
    assert_close(ours, [x.bfloat16() for x in exact], rtol=0.02, atol=0.1)


@pytest.mark.parametrize("shape", [(32,), (8, 32)])
def test_a_norm_in_half_precision_keeps_float32_statistics_beside_float32_weights(shape):
    def function(x, w):
        return functional.layer_norm(x, (32,), w, w) * 2

    x = (torch.randn(shape) + 100).bfloat16().requires_grad_()
    inputs, seed = (x, WEIGHTS.clone().requires_grad_()), torch.randn_like(x)
    wide = [x.detach().double().requires_grad_() for x in inputs]
    exact = torch.autograd.grad(function(*wide), wide, seed.double())
    ours = torch.autograd.grad(compiled(function)(*inputs), inputs, seed)
    assert_close(ours, exact, rtol=0.02, atol=0.02, check_dtype=False)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16], ids=str)
def test_a_norm_refuses_the_weights_that_eager_does(dtype):
    norm = compiled(lambda x, w: functional.layer_norm(x, (32,), w))
    with pytest.raises(RuntimeError, match="mixed dtype"):
        norm(torch.randn(4, 32), WEIGHTS.to(dtype))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_linear_layer_on_one_sample_is_a_reduction(dtype, dynamic):
    def function(x, w, b):
        first = functional.linear(x * 2, w, b).tanh()
        return first, functional.linear(x, w) * functional.linear(x + 1, w.flip(0)) + first

    ours = compiled(function, dynamic=dynamic)
    for terms, columns in ((100, 70), (64, 1), (300, 300)):
        shapes = (1, terms), (columns, terms), (columns,)
        inputs = [(torch.randn(x, dtype=dtype) / 8).requires_grad_() for x in shapes]
        results, expected = ours(*inputs), function(*inputs)
        assert_close(results, expected, check_stride=True)
        assert_close(*(torch.autograd.grad(sum(x).sum(), inputs) for x in (results, expected)))
    with torch.profiler.profile() as profile:
        ours(*inputs)
    assert not {"aten::mm", "aten::addmm"} & {event.name for event in profile.events()}


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: torch.addmm(w[0], x, w.T, beta=0.5),
        lambda x, w: torch.addmm(w[0, 0], x, w.T),
        lambda x, w: x @ w,
        lambda x, w: x.bfloat16() @ w.bfloat16().T,
        lambda x, w: x.expand(2, -1) @ w.T,
    ],
)
def test_other_products_keep_pytorchs_bits(function):
    inputs = torch.randn(1, 64), torch.randn(64, 64)
    assert torch.equal(compiled(function)(*inputs), function(*inputs))


def test_a_part_of_a_cat_may_come_after_a_use_of_another():
    def function(x, w):
        first = x.cumsum(0).exp()
        whole = torch.cat([first * 2, (first @ w)[:, None].cumsum(0).expand(4, 8) + 1], 1)
        return (whole[:, :32] + first).cumsum(1) + whole.sum()

    inputs = draw_inputs()
    assert_close(run(compiled(function), inputs)[0], function(*inputs))
