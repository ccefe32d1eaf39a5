"""`lw.rand` and `lw.randn`."""

import numpy as np
import pytest
import scipy.stats
import torch

import lanewise as lw
from lanewise._formula.draws import philox

from support import assert_same, counting


@pytest.mark.parametrize(
    ("given", "expected"),
    [  # The known answers that Philox's authors publish with Random123.
        ("0 0 0 0 0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ("ffffffff " * 6, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        (
            "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0",
            "d16cfe09 94fdcceb 5001e420 24126ea1",
        ),
    ],
)
def test_philox_gives_its_known_answers(given, expected):
    words = [np.array([int(x, 16)], np.uint32) for x in given.split()]
    results = lw.pointwise(lambda *words: philox(words[:4], words[4:]))(*words)
    assert [f"{x[0]:08x}" for x in results] == expected.split()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("draw", "law"), [(lw.rand, "uniform"), (lw.randn, "norm")])
def test_the_distributions(draw, law, dtype):
    numbers = draw((400, 500), seed=3, dtype=dtype)
    assert numbers.dtype == dtype
    assert scipy.stats.kstest(numbers.ravel(), law).pvalue > 0.01


def test_half_precision_stays_under_one():
    assert lw.rand(100_000, seed=0, dtype=torch.bfloat16).max() == 1 - 2**-8


def test_a_draw_depends_on_the_seed_the_place_and_the_ordinal_alone():
    two = lw.pointwise(lambda x, seed: (lw.rand(seed=seed, dtype=x.dtype), lw.rand(seed=seed)))
    first, second = two(np.zeros((30, 20)).T, 5)
    assert (first == lw.rand((20, 30), seed=5)).all()
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.15
    assert (two(torch.zeros(20, 30).double(), torch.tensor(5))[0].numpy() == first).all()
    with counting() as moved:
        assert not (two(np.zeros((30, 20)).T, 2**40 + 5)[0] == first).any()
    assert moved["compiles"] == 0


def test_a_backward_draws_the_same_mask():
    x = torch.ones(100, requires_grad=True)
    kept = lw.pointwise(lambda x, seed: x * (lw.rand(seed=seed) < 0.5))(x, 1)
    kept.sum().backward()
    assert_same(x.grad, kept.detach())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lw.rand(seed=1), "needs a shape"),
        (lambda: lw.rand(3, seed=0.5), "'seed' must be an integer"),
        (lambda: lw.rand(3, seed=1, dtype=np.int32), "'dtype' is int32"),
        (lambda: lw.pointwise(lambda x: x + lw.randn(3, seed=1))(np.ones(3)), "give no shape"),
    ],
)
def test_what_is_refused(call, words):
    with pytest.raises(TypeError, match=words):
        call()
