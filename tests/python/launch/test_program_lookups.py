"""A prepared function may index by arrays, tile and repeat, and gives what the framework gives."""

import numpy as np
import pytest
import torch

import lanewise as lw

SHAPE = (5, 6, 7)
LEVELS = np.linspace(0, 1, 9)


def arrays(seed):
    rng = np.random.default_rng(seed)
    return rng.random(SHAPE), rng.integers(-5, 5, (2, 3)), rng.integers(0, 5, 3)


def by_mask(x, i, j):
    mask = x > 0.5
    x[mask] = np.sqrt(x[mask]) * 2 - x[mask]
    x[mask] += 1
    x[(x < 2) & (x > 0.25)] = -x[(x < 2) & (x > 0.25)]
    return x


ON_BOTH = {
    "a table": lambda x, i, j: x[0, 0][i] * 2,
    "a computed table": lambda x, i, j: (x[0, 0] + 1)[j + 1],
    "rows": lambda x, i, j: x[i],
    "a middle dimension": lambda x, i, j: x[1:, i, ::2],
    "two arrays": lambda x, i, j: x[:, i, j],
    "arrays apart": lambda x, i, j: x[i, :, j],
    "an integer apart": lambda x, i, j: x[1, :, j],
    "an ellipsis": lambda x, i, j: x[None, ..., i],
    "a list": lambda x, i, j: x[:, [3, 0]],
    "no elements": lambda x, i, j: x[j[:0]],
}
ON_ARRAYS = {
    "transposed indices": lambda x, i, j: x[0, 0][i.T],
    "an empty ellipsis": lambda x, i, j: x[:, i, ..., j],
    "an element as an index": lambda x, i, j: x[j[0]] + x[0, 0][j[1]],
    "a table from outside": lambda x, i, j: LEVELS[i],
    "take": lambda x, i, j: np.take(x, i.T) + x.take([1, 2]),
    "take along an axis": lambda x, i, j: np.take(x, i, 1) + x.take(i * 9, 1, mode="wrap"),
    "take_along_axis": lambda x, i, j: np.take_along_axis(x[0, :2], i, 1),
    "searchsorted": lambda x, i, j: np.searchsorted(LEVELS, x.T),
    "digitize": lambda x, i, j: np.digitize(x, [0.2, 0.6]) + np.digitize(x, np.arange(3) / 3),
    "interp": lambda x, i, j: np.interp(x, LEVELS, LEVELS**2),
    "tile": lambda x, i, j: np.tile(i.T, (2, 1, 3)) + np.tile(j, 2),
    "repeat": lambda x, i, j: np.repeat(x.T, 2, 1)[0, :6, 0] + j.repeat(2),
    "a masked assignment": by_mask,
}
ON_TENSORS = {
    "take": lambda x, i, j: torch.take(x, i),
    "gather": lambda x, i, j: x[0].gather(1, i.abs()),
    "take_along_dim": lambda x, i, j: torch.take_along_dim(x[0, :2], i.abs(), 1),
    "index_select": lambda x, i, j: x.index_select(-2, j) + torch.index_select(x[0, 0], 0, j[:1]),
    "embedding": lambda x, i, j: torch.nn.functional.embedding(i.abs(), x[0]),
    "bucketize": lambda x, i, j: torch.bucketize(x, torch.tensor([0.2, 0.6]), right=True),
    "tile": lambda x, i, j: i.T.tile(2, 1, 3) + j.repeat(2),
    "repeat_interleave": lambda x, i, j: x.repeat_interleave(2, 1),
}


def assert_as_unprepared(function, convert):
    with lw.prepare(function, *map(convert, arrays(0))) as program:
        ours = np.asarray(program(*map(convert, arrays(1))))
    theirs = np.asarray(function(*map(convert, arrays(1))))
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert ours.strides == theirs.strides or not ours.size


@pytest.mark.parametrize("name", ON_BOTH | ON_ARRAYS)
def test_on_arrays(name):
    assert_as_unprepared((ON_BOTH | ON_ARRAYS)[name], np.asarray)


@pytest.mark.parametrize("name", ON_BOTH | ON_TENSORS)
def test_on_tensors(name):
    assert_as_unprepared((ON_BOTH | ON_TENSORS)[name], torch.from_numpy)


@pytest.mark.parametrize(
    ("function", "convert", "bad"),
    [
        (lambda x, j: x[j], np.asarray, 5),
        (lambda x, j: x[:, j], torch.from_numpy, -7),
        (lambda x, j: x.index_select(0, j), torch.from_numpy, -1),
    ],
)
def test_a_launch_raises_for_an_index_out_of_bounds(function, convert, bad):
    x, _, j = map(convert, arrays(0))
    with lw.prepare(function, x, j) as program:
        j[1] = bad
        with pytest.raises(IndexError):
            program(x, j)
        j[1] = 0
        assert (program(x, j) == function(x, j)).all()


def with_a_write_between_masks(x, i, j):
    chosen = x[x > 0.5]
    x[0] = 1
    x[x > 0.5] = chosen


def with_changed_mask(x, i, j):
    mask = x > 0.5
    chosen = x[mask]
    mask[0] = True
    x[mask] = chosen


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda x, i, j: x[x], IndexError, "integer"),
        (lambda x, i, j: x[i, j[:2]], IndexError, "broadcast"),
        (lambda x, i, j: x[x > 0.5].sum(), TypeError, "indexing by a mask"),
        (lambda x, i, j: np.cumsum(x[x > 0.5]), TypeError, "indexing by a mask"),
        (lambda x, i, j: 2 ** i[i > 0], TypeError, "`pow` could fail"),
        (lambda x, i, j: lw.exp(x[x > 0.5]), TypeError, "indexing by a mask"),
        (lambda x, i, j: j + x[x > 0.5], TypeError, "indexing by a mask"),
        (with_changed_mask, TypeError, "very same mask"),
        (lambda x, i, j: x.__setitem__(x > 0.25, x[x > 0.5] * 2), TypeError, "very same mask"),
        (with_a_write_between_masks, TypeError, "very same mask"),
        (lambda x, i, j: np.digitize(x, LEVELS), TypeError, "searchsorted"),
        (lambda x, i, j: np.repeat(j, j), TypeError, "repeat"),
    ],
)
def test_what_is_wrong_or_has_no_kernel_is_refused(function, error, words):
    with pytest.raises(error, match=words):
        lw.prepare(function, *arrays(0))
