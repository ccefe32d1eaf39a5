"""Whole PyTorch jobs, as people write them. Each is built for a way to run, and returns a step."""

from __future__ import annotations

import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import torch
import transformers
from torch import Tensor, distributions, nn
from torch.nn import functional

import lanewise as lw

#: Returns what is compared between the ways: a loss, tokens, gradients or a batch.
Step = Callable[[], Tensor]


@dataclasses.dataclass(frozen=True)
class Way:
    """What a user changes in a job."""

    enable: bool = False
    backend: str | None = None
    our_optimiser: bool = False
    #: The job is rewritten around a formula, as the manual shows.
    rewritten: bool = False

    def compile(self, function: Any, **options: Any) -> Any:
        if self.backend is None:
            return function
        return torch.compile(function, backend=self.backend, **options)

    def training(
        self,
        loss_of: Callable[[], Tensor],
        params: Iterable[Tensor],
        optimiser: str,
        rate: float,
        max_norm: float | None = None,
    ) -> Step:
        params = list(params)
        if self.our_optimiser:
            chosen = getattr(lw.optim, optimiser)(params, rate, max_grad_norm=max_norm)
        else:
            chosen = getattr(torch.optim, optimiser)(params, rate)

        def step() -> Tensor:
            chosen.zero_grad()
            loss = loss_of()
            loss.backward()
            if max_norm is not None and not self.our_optimiser:
                nn.utils.clip_grad_norm_(params, max_norm)
            chosen.step()
            return loss.detach()

        return step


class LanguageModel(nn.Module):
    def __init__(self, words: int, width: int, length: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.zeros(length, width))
        options: dict[str, Any] = {"dropout": 0.1, "batch_first": True, "norm_first": True}
        blocks = (
            nn.TransformerEncoderLayer(width, 6, 4 * width, activation="gelu", **options)
            for _ in range(3)
        )
        self.body = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, words))

    def forward(self, tokens: Tensor, targets: Tensor) -> Tensor:
        logits = self.body(self.words(tokens) + self.positions)
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


def transformer_training(way: Way) -> Step:
    words, batch, length = 2000, 8, 128
    model = LanguageModel(words, 192, length)
    tokens, targets = torch.randint(words, (2, batch, length))
    run = way.compile(model)
    return way.training(lambda: run(tokens, targets), model.parameters(), "AdamW", 1e-4, 1.0)


def decoding(way: Way) -> Step:
    """Four tokens after a prompt of 64, so the cache's length differs at each call."""
    sizes: dict[str, Any] = {
        "vocab_size": 2000,
        "hidden_size": 256,
        "intermediate_size": 688,
        "num_hidden_layers": 4,
        "num_attention_heads": 8,
        "num_key_value_heads": 4,
    }
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).eval()
    prompt = torch.randint(sizes["vocab_size"], (1, 64))
    with torch.no_grad():
        filled = model(prompt, use_cache=True).past_key_values
    run = way.compile(model.forward, dynamic=True)

    @torch.no_grad()
    def step() -> Tensor:
        cache = copy.copy(filled)
        cache.layers = list(map(copy.copy, filled.layers))
        tokens = [prompt[:, -1:].clone()]
        for _ in range(4):
            logits = run(input_ids=tokens[-1], cache=cache, use_cache=True).logits
            tokens.append(logits[:, -1:].argmax(-1))
        return torch.cat(tokens)

    return step


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [x for pair in itertools.pairwise(widths) for x in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*layers[:-1])


def policy_update(way: Way) -> Step:
    """PPO's clipped loss, with a value head and an entropy bonus."""
    batch, choices = 256, 8
    model = _perceptron(32, 64, 64, choices + 1)
    states, actions = torch.randn(batch, 32), torch.randint(choices, (batch, 1))
    before, advantages, returns = 0.1 * torch.randn(batch) - 2, *torch.randn(2, batch)

    def loss(*rollout: Tensor) -> Any:
        states, actions, before, advantages, returns = rollout
        heads = model(states)
        log_p = heads[:, :choices].log_softmax(-1)
        ratio = torch.exp(log_p.gather(1, actions)[:, 0] - before)
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
        entropy = -(log_p.exp() * log_p).sum(-1).mean()
        return 0.5 * functional.mse_loss(heads[:, choices], returns) - gain - 0.01 * entropy

    run, rollout = way.compile(loss), (states, actions, before, advantages, returns)
    return way.training(lambda: run(*rollout), model.parameters(), "Adam", 3e-4, 0.5)


def log_likelihoods(way: Way) -> Step:
    """A mixture of eight normals, a negative binomial and Student's t, over 100,000 samples."""
    values, counts = torch.randn(100_000), torch.poisson(torch.full((100_000,), 4.0))
    starts = [*(torch.randn(8) for _ in range(3)), *map(torch.tensor, (0.3, 0.1, 1.0))]
    params = [x.requires_grad_() for x in starts]

    def loss(values: Tensor, counts: Tensor, *params: Tensor) -> Any:
        weights, means, log_spreads, slope, offset, log_shape = params
        unchecked: dict[str, Any] = {"validate_args": False}
        mixture = distributions.MixtureSameFamily(
            distributions.Categorical(logits=weights, **unchecked),
            distributions.Normal(means, log_spreads.exp(), **unchecked),
            **unchecked,
        )
        logits = slope * values + offset
        binomial = distributions.NegativeBinomial(log_shape.exp(), logits=logits, **unchecked)
        heavy = distributions.StudentT(log_shape.exp() + 2, slope, offset.exp(), **unchecked)
        each = mixture.log_prob(values) + binomial.log_prob(counts) + heavy.log_prob(values)
        return -each.mean()

    run = way.compile(loss)

    def step() -> Tensor:
        grads = torch.autograd.grad(run(values, counts, *params), params)
        return torch.cat([x.flatten() for x in grads])

    return step


def augmentation(way: Way) -> Step:
    """A crop, a flip, colour jitter, noise, normalisation and mixup, on 16 photographs' bytes."""
    images = torch.randint(256, (16, 256, 256, 3), dtype=torch.uint8)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)

    def grey(x: Tensor) -> Tensor:
        return 0.299 * x[:, :1] + 0.587 * x[:, 1:2] + 0.114 * x[:, 2:]

    def blend(x: Tensor, other: Tensor, draw: Tensor) -> Any:
        share = 0.6 + 0.8 * draw
        return (share * x + (1 - share) * other).clamp(0, 1)

    def augment(images: Tensor) -> Any:
        x = images.permute(0, 3, 1, 2)[:, :, 16:240, 16:240].float() / 255
        draws = torch.rand(4, len(x), 1, 1, 1)
        x = torch.where(draws[3] > 0.5, x.flip(-1), x)
        x = (x * (0.6 + 0.8 * draws[0])).clamp(0, 1)
        x = blend(x, grey(x).mean((2, 3), keepdim=True), draws[1])
        x = blend(x, grey(x), draws[2])
        x = (x + 0.02 * torch.randn(x.shape) - mean) / spread
        return 0.7 * x + 0.3 * x.roll(1, 0)

    run = way.compile(augment)
    return lambda: run(images)


def spectrogram(way: Way) -> Step:
    """Whisper's features, of eight clips of ten seconds."""
    clips = (3000 * torch.randn(8, 160_000)).short()
    window, filters = torch.hann_window(400), torch.rand(80, 201)

    def features(clips: Tensor) -> Tensor:
        spectra = torch.stft(clips.float() / 32768, 400, 160, window=window, return_complex=True)
        levels = (filters @ spectra[..., :-1].abs() ** 2).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4

    run = way.compile(features)
    return lambda: run(clips)


@lw.pointwise
def _activate(z: Any, z_x: Any, z_t: Any, z_xx: Any) -> Any:
    u = torch.tanh(z)
    slope = lw.grad(u, z)
    return u, slope * z_x, slope * z_t, slope * z_xx + lw.grad(slope, z) * z_x**2


def physics_informed(way: Way) -> Step:
    """The residual of Burgers' equation, which has a second derivative of the net."""
    model, points = _perceptron(2, 64, 64, 64, 64, 1), torch.rand(4096, 2)

    def loss() -> Any:
        at = points.clone().requires_grad_()
        u = model(at)[:, 0]
        (slope,) = torch.autograd.grad(u.sum(), at, create_graph=True)
        (bend,) = torch.autograd.grad(slope[:, 0].sum(), at, create_graph=True)
        return (slope[:, 1] + u * slope[:, 0] - 0.01 * bend[:, 0]).square().mean()

    def carried_loss() -> Any:
        first, *others = (x for x in model if isinstance(x, nn.Linear))
        z = first(points)
        derivatives: list[Any] = [*first.weight.unbind(1), 0.0]
        for layer in others:
            u, *derivatives = _activate(z, *derivatives)
            z, derivatives = layer(u), [functional.linear(d, layer.weight) for d in derivatives]
        u_x, u_t, u_xx = derivatives
        return (u_t + z * u_x - 0.01 * u_xx).square().mean()

    chosen = way.compile(carried_loss) if way.rewritten else loss
    return way.training(chosen, model.parameters(), "Adam", 1e-3)


def embeddings(way: Way) -> Step:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
    torch.manual_seed(0)
    tokens = torch.randint(1000, 20_000, (16, 64))
    mask = (torch.arange(64) < torch.randint(30, 65, (16, 1))).long()

    def embed(tokens: Tensor, mask: Tensor) -> Tensor:
        hidden = model(input_ids=tokens, attention_mask=mask).last_hidden_state
        weights = mask[..., None].float()
        return functional.normalize((hidden * weights).sum(1) / weights.sum(1).clamp(min=1e-9))

    run = torch.no_grad()(way.compile(embed))
    return lambda: run(tokens, mask)
