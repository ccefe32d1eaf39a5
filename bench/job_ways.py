"""The ways that each whole job is run in, its targets, and the check of its results."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import torch

from bench import jobs
from bench.grid import enabled
from bench.jobs import Step, Way

EAGER, ENABLE, BACKEND, OPTIM, INDUCTOR = (
    "eager",
    "`enable`",
    "Backend",
    "With `lw.optim`",
    "Inductor",
)
WAYS = {
    EAGER: Way(),
    ENABLE: Way(enable=True),
    BACKEND: Way(backend="lanewise"),
    OPTIM: Way(backend="lanewise", our_optimiser=True, rewritten=True),
    INDUCTOR: Way(backend="inductor"),
}
#: No way of Lanewise's may be slower than this share of eager's speed.
FLOOR = 0.97
#: A job's first steps are compared, to this share of their largest value.
STEPS, TOLERANCE = 10, 1e-4


class Job(NamedTuple):
    make: Callable[[Way], Step]
    #: Eager's time over ours, for the ways that are to do better than the floor.
    targets: dict[str, float]
    trains: bool = False
    #: Inductor has random numbers of its own, so its results for such a job cannot be compared.
    draws: bool = False
    #: `torch.compile` has no second derivatives, so a job that needs them is rewritten instead.
    compiles: bool = True

    def ways(self) -> list[str]:
        absent = set() if self.trains else {OPTIM}
        absent |= set() if self.compiles else {BACKEND, INDUCTOR}
        return [name for name in WAYS if name not in absent]


JOBS = {
    "transformer training": Job(
        jobs.transformer_training, {ENABLE: 1.4, OPTIM: 1.6}, trains=True, draws=True
    ),
    "decoding, a 4-layer Llama": Job(jobs.decoding, {BACKEND: 1.5}),
    "a PPO step": Job(jobs.policy_update, {OPTIM: 1.7}, trains=True),
    "log-likelihoods with gradients": Job(jobs.log_likelihoods, {BACKEND: 4.5}),
    "image augmentation": Job(jobs.augmentation, {BACKEND: 3}, draws=True),
    "a log-mel spectrogram": Job(jobs.spectrogram, {ENABLE: 1.4, BACKEND: 1.4}),
    "a physics-informed net": Job(jobs.physics_informed, {OPTIM: 1.4}, trains=True, compiles=False),
    "MiniLM embeddings": Job(jobs.embeddings, {}),
}


def started(job: Job, way: Way, steps: int = STEPS) -> tuple[Step, torch.Tensor]:
    """The job after its first steps, and their results."""
    torch.manual_seed(0)
    step = job.make(way)
    with enabled() if way.enable else contextlib.nullcontext():
        return step, torch.stack([step() for _ in range(steps)])


def check(results: torch.Tensor, eager: torch.Tensor) -> None:
    """Tokens must be equal."""
    tolerance = TOLERANCE * float(eager.abs().max()) if eager.is_floating_point() else 0
    torch.testing.assert_close(results, eager, rtol=0, atol=tolerance)
