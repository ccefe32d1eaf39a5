"""The compile backend against eager, on seeded random graphs: values, strides and gradients."""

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
]
REDUCTIONS = [
    lambda a, d: a.amax(d, keepdim=True),
    lambda a, d: a - a.amin(d, keepdim=True),
    lambda a, d: a * a.amax(),
    lambda a, d: a.mean(d, keepdim=True),
    lambda a, d: (a.sum(d) * 0.25).unsqueeze(0),
    lambda a, d: a.softmax(d),
    lambda a, d: a.cumsum(d) * 0.25,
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


def draw_input(chance, shape, dtype):
    shape = [size if chance.random() < 0.85 else 1 for size in shape]
    order = chance.sample(range(len(shape)), len(shape))
    stored = torch.randn([shape[i] for i in order], dtype=dtype)
    return stored.permute([order.index(i) for i in range(len(shape))]).requires_grad_()


def take(step, made):
    function, first, second, is_binary = step
    return function(made[first], made[second] if is_binary else second)


def draw_graph(chance):
    dtype = chance.choice([torch.float16, torch.bfloat16, torch.float32, torch.float64])
    shape = [chance.choice([1, 2, 3, 5, 6]) for _ in range(chance.randint(2, 4))]
    inputs = [draw_input(chance, shape, dtype) for _ in range(3)]
    pointwise = EXACT + SMOOTH * (dtype == torch.float64)
    is_long = chance.random() < 0.1
    length, weights = (70, [30, 3, 1]) if is_long else (chance.randint(3, 12), [5, 4, 2])
    made, steps = list(inputs), []
    while len(steps) < length:
        (kind,) = chance.choices([pointwise, VIEWS, REDUCTIONS], weights)
        first = len(made) - chance.choice([1, 1, 1, 2, 3])
        second = chance.randrange(len(made) if kind is pointwise else made[first].dim())
        step = chance.choice(kind), first, second, kind is pointwise
        try:
            result = take(step, made)
        except (RuntimeError, ValueError, IndexError):  # The shapes do not suit the step.
            continue
        if 0 < result.dim() <= 5 and result.numel() < 2000 and result.abs().max() < 100:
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
    ours = torch.compile(function, backend="lanewise", fullgraph=True, dynamic=dynamic)(*inputs)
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
