"""`lw.rand` and `lw.randn`."""

import numpy as np
import pytest
import scipy.stats
import torch

import lanewise as lw

from support import assert_same, counting


def philox(counter, key):
    """Philox4x32-10, as its paper gives it, on words that are held as uint64."""
    for _ in range(10):
        first, second = counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57
        counter = (
            second >> 32 ^ counter[1] ^ key[0],
            second,
            first >> 32 ^ counter[3] ^ key[1],
            first,
        )
        counter = [word % 2**32 for word in counter]
        key = (key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32
    return counter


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
def test_the_reference_gives_philoxs_known_answers(given, expected):
    words = [int(x, 16) for x in given.split()]
    assert [f"{x:08x}" for x in philox(words[:4], words[4:])] == expected.split()


@pytest.mark.parametrize("seed", [0, -1, 0x299F31D0A4093822, 2**64 - 2])
def test_the_draws_are_philoxs_words(seed):
    places, key = np.arange(77, dtype=np.uint64), (seed % 2**32, seed % 2**64 >> 32)

    def block(number, kind):
        return philox([places, places >> 32, number, kind], key)

    def drawn(draw, dtype, count):
        several = lw.pointwise(lambda x, s: [draw(seed=s, dtype=dtype) for _ in range(count)])
        return several(places, seed)

    def wide(high, low):
        return ((high >> 5) * 2**26 + (low >> 6)) * 2.0**-53

    singles = [(word >> 8) * 2.0**-24 for word in block(0, 0) + block(1, 0)]
    np.testing.assert_array_equal(drawn(lw.rand, np.float32, 8), singles)
    doubles = [wide(*block(0, 1)[:2]), wide(*block(0, 1)[2:]), wide(*block(1, 1)[:2])]
    np.testing.assert_array_equal(drawn(lw.rand, np.float64, 3), doubles)
    radius = np.sqrt(-2 * np.log(wide(*block(0, 3)[:2]) + 2.0**-54))
    angle = (wide(*block(0, 3)[2:]) - 0.5) * 2 * np.pi
    expected = [radius * np.cos(angle), radius * np.sin(angle)]
    np.testing.assert_allclose(drawn(lw.randn, np.float64, 2), expected, atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("draw", "law"), [(lw.rand, "uniform"), (lw.randn, "norm")])
def test_the_distributions(draw, law, dtype):
    numbers = draw((400, 500), seed=3, dtype=dtype)
    assert numbers.dtype == dtype
    assert scipy.stats.kstest(numbers.ravel(), law).pvalue > 0.01


def test_the_draws_of_a_formula_their_neighbours_and_the_next_seeds_are_independent():
    @lw.pointwise
    def all_kinds(x, seed):
        kinds = [(draw, dtype) for draw in (lw.rand, lw.randn) for dtype in ("f4", "f8")]
        draws = [draw(seed=seed, dtype=dtype) for draw, dtype in kinds for _ in range(4)]
        return draws[:8] + [lw.ndtr(x) for x in draws[8:]]

    rows = np.array(all_kinds(np.zeros(40_001), 1))
    next_seeds = np.array(all_kinds(np.zeros(40_000), 2))
    cells = (np.vstack([rows[:, :-1], rows[::4, 1:], next_seeds[::4]]) * 8).astype(int)
    chances = [
        scipy.stats.chisquare(np.bincount(a * 8 + b, minlength=64)).pvalue
        for i, a in enumerate(cells)
        for b in cells[:i]
    ]
    assert min(chances) > 0.01 / len(chances)


def test_the_normal_tails_have_their_weight():
    sizes = np.abs(lw.randn(1 << 22, seed=0, dtype=np.float32))
    for bound in (3, 4, 4.5):
        chance = 2 * scipy.stats.norm.sf(bound)
        assert scipy.stats.binomtest((sizes > bound).sum(), sizes.size, chance).pvalue > 0.01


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


def test_threads_and_fusing_change_no_draw():
    noisy = lw.pointwise(lambda x, seed: x + lw.randn(seed=seed))
    x, seed = np.zeros((600, 500)), np.array(3)
    expected = noisy(noisy(x, 3)[::2], 3, config=lw.Config(threads=1))

    def twice(x, seed):
        return noisy(noisy(x, seed)[::2], seed)

    assert_same(lw.fuse(twice)(x, seed), expected)
    shifted = lw.fuse(lambda x: lw.rand(x.shape, seed=3) + x + 1)
    with counting() as moved:
        found = shifted(x)
    assert moved["launches"] == 1
    assert_same(found, lw.rand(x.shape, seed=3) + 1)


def test_a_seed_in_an_array_can_change_between_launches():
    noisy, seed = lw.pointwise(lambda x, seed: x + lw.rand(seed=seed)), np.array(1)
    x = np.zeros(50)
    program = lw.prepare(lambda x, seed: noisy(noisy(x, seed), seed), x, seed)
    for seed[()] in (1, 2):
        assert_same(program(x, seed), 2 * lw.rand(50, seed=int(seed)))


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
        (lambda: lw.rand(3, seed=2**64), "of up to 64 bits"),
        (lambda: lw.rand(3, seed=1, dtype=np.int32), "'dtype' is int32"),
        (lambda: lw.pointwise(lambda x: x + lw.randn(3, seed=1))(np.ones(3)), "give no shape"),
    ],
)
def test_what_is_refused(call, words):
    with pytest.raises(TypeError, match=words):
        call()
