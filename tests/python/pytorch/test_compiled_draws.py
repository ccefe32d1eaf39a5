"""A compiled training step makes each of eager's draws, and makes it once."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint


@torch.library.custom_op("lanewise_tests::noise_like", mutates_args=())
def noise_like(x: torch.Tensor) -> torch.Tensor:
    return torch.rand_like(x)


noise_like.register_fake(torch.empty_like)

DRAWS = [
    torch.randn_like,
    lambda x: torch.randint_like(x, 5),
    lambda x: torch.empty_like(x).uniform_(),
    lambda x: torch.empty_like(x).normal_(),
    lambda x: torch.empty_like(x).exponential_(),
    lambda x: F.gumbel_softmax(x),
    lambda x: noise_like(x.detach()),
]


def observed(function):
    torch.manual_seed(0)
    x = torch.randn(8, 40, requires_grad=True)
    y = function(x)
    return y, torch.autograd.grad(y.sum(), x), torch.get_rng_state()


def check(function):
    torch._dynamo.reset()
    compiled = torch.compile(function, backend="lanewise", fullgraph=True)
    torch.testing.assert_close(observed(compiled), observed(function))


def test_two_draws_with_the_same_arguments_are_two():
    check(lambda x: torch.stack([x * draw(x) for draw in DRAWS for _ in range(2)]))


def test_a_checkpoint_draws_the_same_again():
    def noisy(x):
        return (x * torch.randn_like(x)).sin() * torch.randn_like(x)

    check(lambda x: checkpoint(noisy, x, use_reentrant=False))


def test_a_memory_budget_may_not_repeat_a_draw():
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        check(lambda x: F.scaled_dot_product_attention(*[x[None, None]] * 3).sin())
        with pytest.raises(RuntimeError, match="other random numbers"):
            check(lambda x: (x * torch.randn(8, 40)).sin())
