"""`x[m] = f(x[m])` and casts from floats to integers are fused, and keep NumPy's every bit."""

import numpy as np
import pytest

import lanewise as lw

from support import INTEGERS, SPECIAL_FLOATS, assert_same

X = np.random.default_rng(0).uniform(-9, 9, (60, 70))


def explained(function, x=X):
    ours, theirs = x.copy("K"), x.copy("K")
    fused = lw.fuse(function)
    for got, wanted in zip((*fused(ours), ours), (*function(theirs), theirs), strict=True):
        assert (type(got), got.strides) == (type(wanted), wanted.strides)
        assert_same(got, wanted)
    return fused.explain(x)


@pytest.mark.parametrize("x", [X, X.T])
def test_an_assignment_by_a_mask_gathers_nothing(x):
    def function(x):
        y = x * 2
        mask = x > 0
        x[mask] = np.sqrt(x[mask]) * 2 - y[mask]
        x[mask] += 1
        x[x < -4] = -x[x < -4]
        return ()

    assert explained(function, x).hand_overs == []


def later_changes(x):
    mask = x > 0
    chosen = x[mask] * 2
    x += 1
    mask[:] = mask[::-1]  # As many are selected, but others.
    x[mask] = chosen
    return [chosen]


def written_in_between(x):
    chosen = x[x > 0]
    view = chosen[::2]
    view *= 2
    x[x > 0] = chosen + np.arange(len(chosen))
    return chosen, view


def failing_elsewhere(x):
    powers = x.astype(np.int64)
    mask = powers >= 0
    powers[mask] = 2 ** powers[mask]
    return powers, *np.divmod(x[x > 1], 2), x[x > 1] + x[x[::-1] > 1], x[x > 8.9], x[x > 0].max()


@pytest.mark.parametrize("function", [later_changes, written_in_between, failing_elsewhere])
def test_a_selection_is_an_array_like_any_other(function):
    explained(function)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_a_cast_to_integers_is_numpys_for_any_float(source):
    edges = [sign * (2.0**k + step) for k in range(66) for sign, step in ((1, -1), (-1, 0), (1, 0))]
    x = np.array([*SPECIAL_FLOATS, *edges, *X.ravel() * 40]).astype(source)
    explanation = explained(lambda x: [(x * 1).astype(target) for target in INTEGERS], x)
    # What C makes of the two widest unsigned dtypes varies with the compiler and the loop.
    assert len(explanation.hand_overs) <= 2


def test_only_a_few_selections_keep_the_whole_array():
    def function(x):
        kept, mask = [], x > 7
        for _ in range(30):
            x += 1
            kept.append(x[mask])
        return kept

    lines = [step.line for step in explained(function).hand_overs]
    assert sum(line is not None for line in lines) == 30 - 8
