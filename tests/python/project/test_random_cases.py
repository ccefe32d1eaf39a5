"""The benchmark's generator covers what it says, and Lanewise is right on its cases."""

import functools
import math

import numpy as np
import pytest
import torch

import lanewise as lw
from bench.random_cases import (
    LEAST_ELEMENTS,
    MOST_ELEMENTS,
    MOST_OPS,
    function_of,
    random_case,
)

from sweeps import sample


@functools.cache
def cases():
    return [random_case(0, number) for number in range(300)]


def test_a_seed_and_a_number_decide_a_case():
    assert random_case(0, 7) == cases()[7] != random_case(1, 7)


def test_the_cases_reach_each_end_of_each_range():
    sizes = [math.prod(case.shape) for case in cases()]
    assert LEAST_ELEMENTS <= min(sizes) < 2 * LEAST_ELEMENTS
    assert MOST_ELEMENTS / 2 < max(sizes) <= MOST_ELEMENTS
    assert {1, MOST_OPS} <= {case.ops for case in cases()} <= {*range(1, MOST_OPS + 1)}
    assert {len(case.shape) for case in cases()} == {1, 2, 3, 4, 5}
    assert {2, 3, 7, 513} <= {extent for case in cases() for extent in case.shape}
    assert any(len({each.dtype for each in case.operands}) > 2 for case in cases())
    assert any(each.shape != case.shape for case in cases() for each in case.operands)
    assert any(each.order == (2, 0, 1) for case in cases() for each in case.operands)


def test_just_the_cases_on_arrays_have_negative_strides():
    for case in cases():
        steps = [cut.step for each in case.operands for cut in each.slices]
        assert (min(steps) < 0) == case.on_arrays


def is_small_and_wide(case):
    has_narrow_floats = any(each.dtype.endswith("float16") for each in case.operands)
    return math.prod(case.shape) < 1 << 20 and not has_narrow_floats


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_results_are_eagers_but_where_a_rounding_tips_them():
    for case in sample(filter(is_small_and_wide, cases()), 0.25, "random cases"):
        dense = [x.numpy() if case.on_arrays else x for x in case.dense_tensors()]
        views = [each.view(x) for each, x in zip(case.operands, dense, strict=True)]
        ours = lw.pointwise(function_of(case.expression, case.names, lw))(*views)
        eager = function_of(case.expression, case.names, np if case.on_arrays else torch)(*views)
        assert (ours.dtype, ours.shape) == (eager.dtype, eager.shape), case
        assert np.isclose(ours, eager, 1e-3, 1e-4, equal_nan=True).mean() > 0.99, case
