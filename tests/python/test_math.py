"""A sample of the accuracy sweep, and each function's special values."""

import math

import numpy as np
import pytest
import torch

import lanewise as lw

import measure_accuracy as accuracy
from peers import MATH
from support import assert_same

INF, NAN = math.inf, math.nan
BOUNDS = {"exp": 1, "log": 1, "tanh": 1.5, "erf": 1.5, "sigmoid": 2.5}
#: The results for 0, -0, infinity, -infinity and NaN.
SPECIAL = {
    "exp": [1, 1, INF, 0, NAN],
    "log": [-INF, -INF, INF, NAN, NAN],
    "tanh": [0, -0.0, 1, -1, NAN],
    "erf": [0, -0.0, 1, -1, NAN],
    "sigmoid": [0.5, 0.5, 1, 0, NAN],
    "sqrt": [0, -0.0, INF, NAN, NAN],
}


@pytest.mark.parametrize("name", MATH)
def test_error_bounds(name):
    assert (
        max(accuracy.float32_error(name, x) for x in accuracy.float32_inputs(1999)) <= BOUNDS[name]
    )
    assert accuracy.float64_error(name, accuracy.float64_inputs(name, 1500)) <= BOUNDS[name]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", SPECIAL)
def test_special_values(name, dtype):
    x = np.array([0, -0.0, INF, -INF, NAN], dtype)
    assert_same(getattr(lw, name)(x), np.array(SPECIAL[name], dtype))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", MATH)
def test_every_half_input_is_within_one_ulp(name, half):
    x = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(half)
    ours, exact = getattr(lw, name)(x), getattr(torch, name)(x.double()).to(half)
    assert torch.equal(ours.isnan(), exact.isnan())
    apart = ours.view(torch.int16).int() - exact.view(torch.int16).int()
    assert apart[~exact.isnan()].abs().max() <= 1
