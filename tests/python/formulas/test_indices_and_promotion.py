"""`lw.index` and `lw.promote`."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given

import lanewise as lw
from lanewise._formula.probes import interpret

from strategies import broadcast_from, fewer, random_shape, random_view, randoms
from support import ARRAY_DTYPES, assert_same, counting


@fewer
@given(randoms)
def test_indices_are_those_of_the_result_whatever_the_layout(rng):
    shape = random_shape(rng)
    x, y = random_view(rng, "int8", shape), random_view(rng, "int8", broadcast_from(rng, shape))
    dims = [None, *rng.sample(range(-len(shape), len(shape)), min(2, len(shape)))]
    formula = lw.pointwise(lambda x, y: [lw.index(dim) * 1000 + x - y for dim in dims])
    outs = tuple(rng.choice([None, random_view(rng, "int64", shape)]) for _ in dims)
    config = lw.Config(prefer_block=rng.random() < 0.3)
    results = zip(
        dims, formula(x, y, out=outs, config=config), interpret(formula, x, y), strict=True
    )
    for dim, ours, interpreted in results:
        index = np.arange(x.size).reshape(shape) if dim is None else np.indices(shape)[dim]
        assert_same(ours, np.asarray(index * 1000 + x - y))
        assert_same(interpreted, ours)


def test_a_mask_of_any_size_is_one_kernel_and_keeps_the_strides():
    causal = lw.pointwise(lambda x: lw.where(lw.index(-1) <= lw.index(-2), x, 0))
    with counting() as moved:
        for x in (torch.randn(2, 700, 700), torch.randn(3, 300, 400), torch.randn(500, 600).T):
            assert_same(causal(x), x.tril())
            assert causal(x).stride() == x.stride()
    assert moved["compiles"] == 1


def test_an_index_in_a_program_and_on_a_stream():
    count, out = lw.pointwise(lambda step: lw.index() * step), np.empty((3, 50_000))
    with lw.prepare(lambda out, step: count(step, out=out), out, 1.0) as program:
        program(out, 0.5)
    assert_same(out.ravel(), np.arange(out.size) * 0.5)
    with lw.Stream() as stream:
        count(2, out=out)
    stream.synchronize()
    assert_same(out.ravel(), np.arange(out.size) * 2.0)
    assert "'out'" in str(count.explain(1, out=out))


def test_promotion_is_each_frameworks_over_all_the_values_at_once():
    last = lw.pointwise(lambda *xs: lw.promote(*xs)[-1])
    for dtypes in itertools.product(ARRAY_DTYPES, ["uint8", "int32"], ["float16", "int8"]):
        arrays = [np.ones(1, dtype) for dtype in dtypes]
        assert interpret(last, *arrays, 1).dtype == np.result_type(*arrays, 1)
    tensors = torch.ones(1).int(), torch.ones((), dtype=torch.float64), torch.ones(1).half()
    assert last(*tensors).dtype == torch.float16
    assert last(*tensors[:2]).dtype == torch.float64


@pytest.mark.parametrize(
    ("dtype", "at_least", "expected"),
    [
        (torch.bool, "integer", torch.int64),
        (torch.int8, "integer", torch.int8),
        (torch.int8, "float", torch.float32),
        (torch.float16, "float", torch.float16),
        (torch.int8, "complex", torch.complex64),
        (torch.float64, "complex", torch.complex128),
    ],
)
def test_a_least_category(dtype, at_least, expected):
    formula = lw.pointwise(lambda x: sum(lw.promote(x, True, at_least=at_least)))
    assert_same(formula(torch.ones(2, dtype=dtype)), torch.full((2,), 2, dtype=expected))


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda _: lw.index(1), ValueError, r"dimension 1, but the result has shape \(3,\)"),
        (lambda _: lw.index(-2), ValueError, "dimension -2"),
        (lambda _: lw.index(10**30), ValueError, "past the limit of 64"),
        (lambda x: lw.index(x), TypeError, "an integer fixed while tracing"),
        (lambda x: lw.promote(x, at_least="real"), ValueError, "'at_least' is 'real'"),
        (
            lambda x: lw.promote(x.byte(), 300),
            OverflowError,
            "300 is out of bounds for uint8 in promote",
        ),
        (lambda x: lw.promote(*[x] * 300), ValueError, "past the limit of 256"),
    ],
)
def test_bad_uses_are_refused(function, error, words):
    with pytest.raises(error, match=words):
        lw.pointwise(function)(np.ones(3))


def test_an_index_counts_as_an_operand_and_needs_a_formula():
    with pytest.raises(ValueError, match="indices are past the limit of 256"):
        lw.pointwise(lambda *xs: sum(xs) + lw.index())(*[np.ones(1)] * 255)
    with pytest.raises(TypeError, match="outside a formula"):
        lw.index()
