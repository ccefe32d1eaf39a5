"""The benchmark's whole jobs give eager's losses, tokens and batches for the same seed."""

import pytest
import torch

from bench.job_ways import EAGER, ENABLE, INDUCTOR, JOBS, WAYS, check, started

from support import counting

# MiniLM's weights would have to be downloaded.
TITLES = [title for title in JOBS if "MiniLM" not in title]


@pytest.mark.parametrize("title", TITLES)
def test_a_job_gives_eagers_results(title):
    job = JOBS[title]
    _, eager = started(job, WAYS[EAGER], 3)
    fullest = [name for name in job.ways() if name != INDUCTOR][-1]
    torch.compiler.reset()
    for name in (ENABLE, fullest):
        with counting() as counts:
            _, ours = started(job, WAYS[name], 3)
        assert counts["launches"] > 0
        check(ours, eager)


def test_that_check_knows_another_seed():
    job = JOBS["a PPO step"]
    _, eager = started(job, WAYS[EAGER], 1)
    with pytest.raises(AssertionError):
        check(job.make(WAYS[EAGER])()[None], eager)
