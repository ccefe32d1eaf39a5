"""The compile backend against eager, on seeded random graphs: values, strides and gradients."""

import math
import os

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from support import assert_same
from sweeps import seeded

pytestmark = pytest.mark.filterwarnings("ignore")
GRAPHS = int(os.environ.get("SWEEP_EXAMPLES", "0")) // 10 or 12

# Eager rounds these correctly, so in any dtype a compiled graph must give its very bits.
EXACT = [
    lambda a, b: a + b,
    lambda a, b: a - b * 0.3,
    lambda a, b: (a * b).clamp(-2, 2),
    lambda a, b: a / (b.abs() + 1.1),
    lambda a, b: 0.7 - a,
    lambda a, b: a.relu(),
    lambda a, b: torch.maximum(a, b),
    lambda a, b: torch.where(a > b, a, 0.5),
    lambda a, b: (a.float() * 1.1).to(a.dtype),
    lambda a, b: a.clone().mul_(0.9),
    lambda a, b: a + torch.full_like(b, 0.1),
    lambda a, b: (a * 1.1).masked_fill(a > 0.5, 0.25),
]
# These are only for float64, where a last bit decides no comparison.
SMOOTH = [
    lambda a, b: (a * 0.9).tanh(),
    lambda a, b: functional.silu(a) * b.sigmoid(),
    lambda a, b: (a * a + 1) ** -0.5,
    lambda a, b: (a.abs() + 0.5) ** b.sin(),
    lambda a, b: a * functional.mse_loss(*torch.broadcast_tensors(a, b)).tanh(),
    lambda a, b: a - functional.huber_loss(*torch.broadcast_tensors(a, b), "sum", 0.5).tanh(),
    lambda a, b: functional.layer_norm(a, b.shape[-1:], b.flatten(0, -2)[0], b.flatten(0, -2)[-1]),
    lambda a, b: functional.dropout(a, 0.25),
    lambda a, b: a + functional.cross_entropy(a.flatten(1), indices(a[0].numel(), len(a))),
]
REDUCTIONS = [
    lambda a, d: a.amax(d, keepdim=True),
    lambda a, d: a - a.amin(d, keepdim=True),
    lambda a, d: a * a.amax(),
    lambda a, d: a.cumsum(d) * 0.25,
]
# These add in another order than eager's, so they too are only for float64.
SUMS = [
    lambda a, d: a.mean(d, keepdim=True),
    lambda a, d: (a.sum(d) * 0.25).unsqueeze(0),
    lambda a, d: a.softmax(d),
    lambda a, d: torch.ops.aten._safe_softmax(a.masked_fill(a < 0, -math.inf), d),
    lambda a, d: functional.layer_norm(a, a.shape[-1:], eps=1.0),
    lambda a, d: functional.batch_norm(a, None, None, training=True, eps=1.0),
]
VIEWS = [
    lambda a, d: a.transpose(0, d),
    lambda a, d: a.movedim(d, -1),
    lambda a, d: a.unsqueeze(d),
    lambda a, d: a.squeeze(d),
    lambda a, d: a.flatten(d),
    lambda a, d: a.flatten().neg().reshape(a.shape),
    lambda a, d: a.reshape(a.shape[::-1]),
    lambda a, d: a.narrow(d, 0, 1),
    lambda a, d: a.narrow(d, 0, 1).expand(a.shape),
    lambda a, d: a.select(d, -1),
    lambda a, d: a[..., ::2],
    lambda a, d: a.chunk(2, d)[-1],
    lambda a, d: a.contiguous(),
    lambda a, d: a.flip(d),
]
# These only move elements.
MOVES = [
    lambda a, d: torch.cat([a, a.neg()], d),
    lambda a, d: torch.cat([a.relu(), a.narrow(d, 0, 1), a[..., :0].sum(-1, keepdim=True) + a], d),
    lambda a, d: torch.stack([a.abs(), a], d),
    lambda a, d: torch.cat(a.chunk(2, d)[::-1], d) * a,
    lambda a, d: a.roll(1, d) - a,
    lambda a, d: a.roll((-2, 7), (d, 0)),
    lambda a, d: a.flip(0, -1) + a,
    lambda a, d: a.gather(d, indices(a.shape[d], *a.shape)).neg(),
    lambda a, d: a.index_select(d, indices(a.shape[d], 4)),
    lambda a, d: a[(slice(None),) * d + (indices(a.shape[d], 2, 3) - 1,)],
    lambda a, d: a[indices(a.shape[0], 3, 1), ..., indices(a.shape[-1], 2).int()],
    lambda a, d: a.take(indices(a.numel(), 2, 5)),
    lambda a, d: functional.embedding(indices(len(a), 2, 3), a.flatten(1)),
]
# The same op twice, on what is the same memory in another shape, or at only some sizes.
REPEATS = [
    lambda a, d: a.neg() + a.transpose(0, d).neg().transpose(0, d),
    lambda a, d: a.unsqueeze(d).abs() * a.unsqueeze(-1).abs(),
    lambda a, d: a.flatten().relu().view(a.shape) - a.relu().flip(d),
    lambda a, d: a.select(d, 0).neg() - a.select(d, -1).neg(),
    lambda a, d: (a * a.shape[d]).amax(d) - (a * 2).amax(d),
    lambda a, d: a.neg().amax(0, keepdim=True) + a.transpose(0, d).neg().amax(d).unsqueeze(0),
    lambda a, d: torch.cat([a, a], d).neg() * torch.cat([a.neg(), a.neg()], d),
]


def indices(size, *shape):
    return (torch.arange(math.prod(shape)) * 7 % size).view(shape)


def draw_input(chance, shape, dtype):
    shape = [size if chance.random() < 0.85 else 1 for size in shape]
    order = chance.sample(range(len(shape)), len(shape))
    stored = torch.randn([shape[i] for i in order], dtype=dtype)
    return stored.permute([order.index(i) for i in range(len(shape))]).requires_grad_()


def take(step, made):
    function, first, second, is_binary = step
    return function(made[first], made[second] if is_binary else second)


def draw_graph(chance):
    dtype = chance.choice([torch.float16, torch.bfloat16, torch.float32, *[torch.float64] * 2])
    shape = [chance.choice([1, 2, 3, 5, 6, 16]) for _ in range(chance.randint(2, 4))]
    inputs = [draw_input(chance, shape, dtype) for _ in range(3)]
    pointwise = EXACT + SMOOTH * (dtype == torch.float64)
    reductions = REDUCTIONS + SUMS * (dtype == torch.float64)
    is_long = chance.random() < 0.1
    length, weights = (
        (70, [30, 3, 1, 1, 1]) if is_long else (chance.randint(3, 12), [5, 4, 2, 3, 1])
    )
    made, steps = list(inputs), []
    while len(steps) < length:
        (kind,) = chance.choices([pointwise, VIEWS, reductions, MOVES, REPEATS], weights)
        first = len(made) - chance.choice([1, 1, 1, 2, 3])
        second = chance.randrange(len(made) if kind is pointwise else made[first].dim())
        step = chance.choice(kind), first, second, kind is pointwise
        try:
            result = take(step, made)
        except (RuntimeError, ValueError, IndexError):  # The shapes do not suit the step.
            continue
        if 0 < result.dim() <= 5 and result.numel() < 100_000 and result.abs().max() < 100:
            made.append(result)
            steps.append(step)
    returned = [len(made) - 1, *chance.sample(range(3, len(made) - 1), 2)]

    def function(*given):
        made = list(given)
        for step in steps:
            made.append(take(step, made))
        return [made[place] for place in returned]

    return function, inputs


def gradients(results, inputs):
    generator = torch.Generator().manual_seed(0)
    seeds = [torch.randn(x.shape, generator=generator).to(x.dtype) for x in results]
    return torch.autograd.grad(results, inputs, seeds, materialize_grads=True)


def strides(x):
    """That of a dimension of size 1 means nothing, and dynamic shapes may give it another."""
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size != 1]


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_random_graph_gives_what_eager_does(seed):
    chance = seeded(f"graph {seed}")
    torch.manual_seed(seed)
    function, inputs = draw_graph(chance)
    torch.compiler.reset()
    dynamic = chance.random() < 0.15
    torch.manual_seed(seed)
    ours = torch.compile(function, backend="lanewise", fullgraph=True, dynamic=dynamic)(*inputs)
    torch.manual_seed(seed)
    expected, dtype = function(*inputs), inputs[0].dtype
    for result, wanted in zip(ours, expected, strict=True):
        assert strides(result) == strides(wanted)
        if dtype == torch.float64:
            assert_close(result, wanted)
        else:
            assert_same(result.detach(), wanted.detach(), signed_zeros=False)
    # A gradient is a sum, whose order differs.
    found, wanted = gradients(ours, inputs), gradients(expected, inputs)
    size = max(1, *(x.abs().max().item() for x in wanted))
    assert_close(found, wanted, rtol=0, atol=size * max(1e-9, 8 * torch.finfo(dtype).eps))
