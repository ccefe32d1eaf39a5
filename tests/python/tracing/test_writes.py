"""A write in place reaches each name of a temporary, and never an argument."""

import numpy as np
import pytest
import scipy.special
import sympy
import torch
from torch.nn import functional as F  # noqa: N812

import lanewise as lw

from support import assert_same

X = np.linspace(-2, 2, 9)


def through_a_loop(x):
    u = x * 2
    for each in (u,):
        each *= 10
    return u


def through_a_helper(x):
    def bump(y):
        y += 1

    u = x * 2
    before = u + 0
    bump(u)
    return u, before


def through_a_mask(x):
    y, z = x * 1, x * 1
    y[y < 0] = 0
    z[x > 1] *= 3
    z[x < -1] = y[x < -1] + 5
    return y, z


def through_the_whole(x):
    y = x * 1
    same = y[...]
    same[:] = x + 3
    return y


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
@pytest.mark.parametrize(
    "function", [through_a_loop, through_a_helper, through_a_mask, through_the_whole]
)
def test_a_write_reaches_each_name(function, convert):
    ours, theirs = lw.pointwise(function)(convert(X)), function(convert(X))
    for a, b in zip(*((x if type(x) is tuple else (x,)) for x in (ours, theirs)), strict=True):
        assert_same(a, b)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (np.exp(y := x * 2, out=y), y)[1],
        lambda x: np.divide(1, x, out=np.zeros_like(x), where=x != 0),
        lambda x: np.add(x.astype(np.float32), 0.1, dtype=np.float64),
        lambda x: (np.asarray(y := x * 2).fill(3), y)[1],
        lambda x: (np.array(y := x * 2).fill(3), y)[1],
        lambda x: (np.copyto(y := x * 2, 7, where=x > 0), y)[1],
        lambda x: np.select([x < 0, x < 1], [-x, x * x], 7),
        lambda x: np.piecewise(x, [x < 0, x > 1], [-1, lambda v: v * v, 5]),
        lambda x: np.polyval([1, -2, 0.5], np.asarray(x)),
        lambda x: scipy.special.i0((abs(x) * 10).astype(np.uint8)),
        lambda x: scipy.special.erf(x.astype(np.int8)),
        sympy.lambdify(
            s := sympy.Symbol("x"), sympy.Piecewise((0, s < 0), (s**2, s < 1), (s, True))
        ),
    ],
)
def test_numpys_ways_to_choose_and_store(function):
    np.testing.assert_allclose(lw.pointwise(function)(X), function(X), 1e-6, strict=True)


def descend(p, g):
    p -= 0.1 * g
    return p


def clear(p, g):
    p[g > 0] = 0
    return p


@pytest.mark.parametrize(
    "function",
    [
        descend,
        clear,
        lambda p, g: p.add_(g),
        lambda p, g: p.data.add_(g),
        lambda p, g: p.detach().zero_(),
        lambda p, g: p.double().mul_(2),
        lambda p, g: p.contiguous().mul_(2),
        lambda p, g: F.relu(p, inplace=True),
        lambda p, g: torch.add(p, g, out=p),
        lambda p, g: lw.pointwise(descend)(p, g),
    ],
)
def test_a_write_to_an_argument_is_refused(function):
    p = torch.tensor(X)
    with pytest.raises(TypeError, match=r"in place to 'p'.*`p = p - .*`out=p`.*line \d+"):
        lw.pointwise(function)(p, torch.ones(9, dtype=torch.float64))
    assert_same(p, torch.tensor(X))


def test_a_copy_of_an_argument_may_be_written():
    formula = lw.pointwise(lambda p: p.float().mul_(2))
    assert_same(formula(torch.tensor(X)), torch.tensor(X).float() * 2)
    with pytest.raises(TypeError, match="in place to 'p'"):
        formula(torch.tensor(X).float())
