"""A compiled training step is cut into a forward and a backward that give eager's results."""

import pytest
import torch
from torch.nn import functional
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
    functional.gumbel_softmax,
    lambda x: noise_like(x.detach()),
]


def observed(function):
    torch.manual_seed(0)
    x = torch.randn(8, 40, requires_grad=True)
    y = function(x)
    return y, y.requires_grad and torch.autograd.grad(y.sum(), x), torch.get_rng_state()


def check(function):
    torch._dynamo.reset()
    compiled = torch.compile(function, backend="lanewise", fullgraph=True)
    torch.testing.assert_close(observed(compiled), observed(function))


def test_two_draws_with_the_same_arguments_are_two():
    check(lambda x: torch.stack([x * draw(x) for draw in DRAWS for _ in range(2)]))


@pytest.mark.parametrize("trains", [True, False])
def test_the_generator_moves_as_in_eager(trains):
    def wasteful(x):
        torch.rand(500), functional.dropout(x.sin(), 0.5).cos(), x.clone().exponential_()
        x = x + torch.native_dropout(x, 1.0, True)[0]
        return functional.dropout(x, 0.5) + functional.dropout(x, 1.0) + torch.rand_like(x)

    if trains:
        check(lambda x: wasteful(x) * checkpoint(wasteful, x, use_reentrant=False))
    else:
        check(lambda x: wasteful(x.detach()))


def test_a_checkpoint_draws_the_same_again():
    def noisy(x):
        return (x * torch.randn_like(x)).sin() * torch.randn_like(x)

    check(lambda x: checkpoint(noisy, x, use_reentrant=False))


def test_a_memory_budget_may_not_repeat_a_draw():
    with torch._functorch.config.patch(activation_memory_budget=0.0):
        check(lambda x: functional.scaled_dot_product_attention(*[x[None, None]] * 3).sin())
        with pytest.raises(RuntimeError, match="other random numbers"):
            check(lambda x: (x * torch.randn(8, 40)).sin())


class NoisyGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(torch.rand_like(x))
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0] + torch.randn(8, 40)


def test_a_draw_stays_in_its_pass():
    check(lambda x: NoisyGradient.apply(x) + torch.rand_like(x))


def test_the_two_zeros_are_two():
    check(lambda x: x + (x * 0.0).signbit() + 2 * (x * -0.0).signbit())


def test_a_buffer_may_be_written_after_its_use():
    def centre(x, mean, scale):
        y = ((x - mean) * (scale[1:] + 1)).sin()
        with torch.no_grad():
            mean.lerp_(x.mean(0), 0.5)
            scale.mul_(2)
        return y + mean

    def run(function):
        buffers = torch.ones(40), torch.arange(41.0) / 40
        return observed(lambda x: function(x, *buffers)), buffers

    torch.testing.assert_close(run(torch.compile(centre, backend="lanewise")), run(centre))
