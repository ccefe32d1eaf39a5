"""Training with dropout under `enable` follows eager's losses for the same seed."""

import contextlib
import datetime
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch
from torch import distributed, nn

import lanewise as lw

WORDS, WIDTH, STEPS = 50, 32, 12
#: Ops that are not exact differ from eager's in their last bits. Other masks move a loss by 1e-2.
TOLERANCES = {"rtol": 0, "atol": 1e-4}


def train(scope, seed, wrap=lambda model: model):
    """Returns the losses, and the generator's last state."""
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(WIDTH, 4, 64, 0.2, "gelu", batch_first=True, norm_first=True)
    model = wrap(nn.Sequential(nn.Embedding(WORDS, WIDTH), layer, nn.Linear(WIDTH, WORDS)))
    optimiser = torch.optim.SGD(model.parameters(), 0.5, momentum=0.5)
    torch.manual_seed(seed)
    losses = []
    with scope:
        for _ in range(STEPS):
            tokens = torch.randint(WORDS, (16, 16))
            loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            losses.append(loss.item())
    return losses, torch.get_rng_state().tolist()


def assert_trains_as_eager(seed, **options):
    expected, state = train(contextlib.nullcontext(), seed, **options)
    lw.report(reset=True)
    losses, our_state = train(lw.use(fallback="never"), seed, **options)
    torch.testing.assert_close(losses, expected, **TOLERANCES)
    assert our_state == state
    assert losses[-1] < losses[0] / 2
    report = lw.report()
    assert report["bernoulli"].ran + report["bernoulli"].fell_back.get("differs", 0) == 4 * STEPS
    assert report["softmax_backward"].ran == STEPS
    return losses


def test_the_losses_are_eagers():
    losses = assert_trains_as_eager(1)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(losses, train(contextlib.nullcontext(), 2)[0], **TOLERANCES)


def run_rank(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group(
        "gloo",
        store=distributed.FileStore(store, 2),
        rank=rank,
        world_size=2,
        timeout=datetime.timedelta(minutes=3),
    )
    try:
        return assert_trains_as_eager(1 + rank, wrap=nn.parallel.DistributedDataParallel)
    finally:
        distributed.destroy_process_group()


@pytest.mark.skipif(not distributed.is_available(), reason="this PyTorch cannot distribute")
def test_the_losses_are_eagers_on_two_ranks(tmp_path):
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["torch"])
    with ProcessPoolExecutor(2, forks) as ranks:
        first, second = ranks.map(run_rank, (0, 1), [str(tmp_path / "store")] * 2)
    assert first != second
