"""Formulas up to the stated limits work, and those past them are refused."""

import numpy as np
import pytest

import lanewise as lw
from lanewise._formula.probes import interpret

from support import assert_same, values

X = np.arange(37, dtype=np.float32)


def test_255_inputs_and_an_output():
    inputs = [values("int32", (5, 37), i)[:, :: 1 if i % 9 else -1] for i in range(255)]
    total = lw.pointwise(lambda *xs: sum(xs))
    assert_same(total(*inputs), sum(inputs))
    with pytest.raises(ValueError, match=r"256 inputs.*limit of 256 operands"):
        total(*inputs, X)


def test_255_outputs_and_an_input():
    def spread(count):
        return lw.pointwise(lambda x: [x + i for i in range(count)])

    assert_same(np.stack(spread(255)(X)), X + np.arange(255, dtype=np.float32)[:, None])
    with pytest.raises(ValueError, match="256 outputs are past the limit of 256 operands"):
        spread(256)(X)


def test_200_000_operations():
    def chain(count):
        def formula(x, y):
            for i in range(count):
                x = x + y if i % 2 else y - x
            return x

        return formula

    assert_same(lw.pointwise(chain(200_000))(X, X * X), chain(200_000)(X, X * X))
    with pytest.raises(ValueError, match="past the limit of 200000 operations"):
        lw.pointwise(chain(200_001))(X, X)


def test_a_long_formula_with_many_live_values():
    def formula(x, row, scale):
        terms = [x * i + row for i in range(700)]
        masks = [term > 300 for term in terms]
        for term, mask in zip(reversed(terms), masks, strict=True):
            scale = scale * 1.0001
            x = lw.where(mask, x, term * scale - x)
        return x, masks[5], row

    args = (X / 9, np.float32([[1], [2], [3]]), 0.5)
    for ours, expected in zip(
        lw.pointwise(formula)(*args), interpret(lw.pointwise(formula), *args), strict=True
    ):
        assert_same(ours, expected)
