"""`lw.optim` on CUDA tensors, held to the same steps on the CPU."""

import pytest
import torch

import lanewise as lw

from gpu import moved


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("AdamW", {}),
        ("AdamW", {"capturable": True}),
        ("AdamW", {"max_grad_norm": 0.5}),
        ("SGD", {"momentum": 0.9}),
        ("RMSprop", {}),
    ],
)
def test_steps_are_those_of_the_cpu(name, options):
    generator = torch.Generator().manual_seed(0)
    starts = [torch.randn(size, generator=generator) for size in (5, 300)]
    ours, on_cpu = [moved(x) for x in starts], starts
    optimisers = [getattr(lw.optim, name)(x, lr=0.1, **options) for x in (ours, on_cpu)]
    for _ in range(4):
        for p, q in zip(ours, on_cpu, strict=True):
            q.grad = torch.randn(q.shape, generator=generator)
            p.grad = moved(q.grad)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close([p.cpu() for p in ours], on_cpu)
    counts = [[x.get("step") for x in each.state.values()] for each in optimisers]
    assert [x and x.item() for x in counts[0]] == [x and x.item() for x in counts[1]]
    assert not optimisers[0].fell_back
