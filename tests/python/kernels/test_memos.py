"""A costly function of broadcast inputs is kept from row to row, and changes no bit."""

import numpy as np
import pytest
from hypothesis import given

import lanewise as lw

from strategies import broadcast_from, random_shape, random_view, randoms
from support import assert_same, values

KEPT = "kept from row to row"


@lw.pointwise
def rotated(x, angle):
    return x * lw.cos(angle) + angle


@lw.pointwise
def nested(x, a, b):
    """Parts of `a`, of `b` and of both, which give a bool, a float64 and a result."""
    is_high = lw.tanh(a) > 0.5
    wide = lw.exp(lw.cast(b, "float64"))
    both = lw.sqrt(abs(a - wide))
    return lw.where(is_high, x, both) * wide, both


def spread(*arrays):
    return [np.array(array, order="C") for array in np.broadcast_arrays(*arrays)]


@pytest.mark.parametrize(
    ("shape", "small"),
    [
        ((40, 1100), (1100,)),
        ((9, 9001), (9001,)),
        ((30_001, 3), (3,)),
        ((5, 37, 130), (5, 1, 130)),
        ((7, 90, 200), (90, 200)),
    ],
)
def test_it_is_kept_for_any_broadcast_over_rows(shape, small):
    x, angle = values("float32", shape, 1), values("float32", small, 2)
    assert KEPT in str(rotated.explain(x, angle))
    expected = rotated(*spread(x, angle))
    assert_same(rotated(x, angle), expected)
    assert_same(rotated(x, angle, out=x), expected)


def test_it_is_not_kept_where_it_would_save_nothing():
    x = np.ones((40, 1100), np.float32)
    assert KEPT not in str(rotated.explain(x, x))
    assert KEPT not in str(rotated.explain(x, x[:, :1]))
    assert KEPT not in str(lw.pointwise(lambda x, b: x * (b + 1)).explain(x, x[0]))


def test_the_next_call_sees_new_values_at_the_same_address():
    x, angle = np.ones((40, 1100), np.float32), np.zeros(1100, np.float32)
    assert (rotated(x, angle) == 1).all()
    angle[:] = 2
    assert_same(rotated(x, angle), rotated(*spread(x, angle)))


@given(randoms)
def test_random_layouts_give_the_bits_of_dense_copies(rng):
    shape = random_shape(rng)
    x = random_view(rng, "float64", shape)
    small = [random_view(rng, "float32", broadcast_from(rng, shape), repeatable=True) for _ in "ab"]
    expected = nested(*spread(x, *small))
    out = rng.choice([None, x]), None
    for ours, wanted in zip(nested(x, *small, out=out), expected, strict=True):
        assert_same(ours, wanted)


def test_a_ragged_row_in_place_finds_no_fault_in_what_is_kept():
    formula = lw.pointwise(lambda x, d: x // (1000 // d - x))
    d = np.arange(1, 1102) % 7 + 1
    x = np.tile(1000 // np.roll(d, 1), (40, 1))
    assert KEPT in str(formula.explain(x, d))
    expected = x // (1000 // d - x)
    with np.errstate(all="raise"):
        assert_same(formula(x, d, out=x), expected)
