"""Seeded random formulas, layouts and dtypes, against the interpreter, NumPy and PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given

import lanewise as lw
from lanewise import _core
from lanewise._formula.probes import assembly, interpret

from peers import numpy_op, torch_op
from strategies import (
    OPS,
    broadcast_from,
    fewer,
    random_formula,
    random_shape,
    random_view,
    randoms,
)
from support import ARRAY_DTYPES, COMPLEX_DTYPES, TENSOR_DTYPES, assert_same, tensor_values

pytestmark = pytest.mark.filterwarnings("ignore:.*divide by zero")

# The sign of a NaN is unspecified, so the ops that can show it are left out. So are the
# polynomials, whose degrees would be thousands.
ALL_OPS = [op for op in OPS if op not in ("signbit", "copysign") and "polynomial" not in op]
ALL_OPS += ["cast"] * 10
COMPLEX_OPS = [op for _, op, *_, takes_complex in _core.op_table() if takes_complex and op in OPS]
# Ops whose every result is one that both frameworks compute too, to the bit.
EXACT_OPS = [
    *("add", "sub", "mul", "div", "neg", "abs", "square", "floor", "ceil", "trunc"),
    *("eq", "ne", "lt", "le", "gt", "ge", "where", "minimum", "maximum", "clamp"),
    *(op for op in OPS if op.startswith(("logical", "bitwise")) and op != "bitwise_count"),
]
# Fused half-precision values are rounded once, where the frameworks round after each op.
FULL_DTYPES = [dtype for dtype in ARRAY_DTYPES if dtype != "float16"]
TORCH_DTYPES = [dtype for dtype in FULL_DTYPES if dtype not in ("uint16", "uint32", "uint64")]


def random_inputs(rng, formula, dtypes, shape, **options):
    shapes = [broadcast_from(rng, shape) for _ in range(formula.inputs - 1)] + [shape]
    return [random_view(rng, rng.choice(dtypes), s, repeatable=True, **options) for s in shapes]


def unless_refused(function, *args, refusals=(TypeError, OverflowError, ValueError, RuntimeError)):
    try:
        return function(*args)
    except refusals as refusal:
        assert "internal error" not in str(refusal)  # noqa: PT017
        return assume(False)


def strides_that_matter(array):
    return [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]


@fewer
@given(randoms)
def test_kernels_agree_with_the_interpreter(rng):
    ops, dtypes = rng.choice([(ALL_OPS, ARRAY_DTYPES), (COMPLEX_OPS, ["float32", *COMPLEX_DTYPES])])
    formula = random_formula(rng, ops, dtypes)
    inputs = random_inputs(rng, formula, dtypes, random_shape(rng))
    fused = formula.fused()
    expected = unless_refused(interpret, fused, *inputs)
    outs = tuple(rng.choice([None, random_view(rng, str(x.dtype), x.shape)]) for x in expected)
    config = lw.Config(prefer_block=rng.random() < 0.3)
    for ours, wanted in zip(fused(*inputs, out=outs, config=config), expected, strict=True):
        assert_same(ours, wanted)


@fewer
@given(randoms)
def test_kernels_on_tensors_agree_with_the_interpreter(rng):
    formula = random_formula(rng, ALL_OPS, TENSOR_DTYPES)
    shape = random_shape(rng, 3000)
    inputs = [tensor_values(rng.choice(TENSOR_DTYPES), shape, i) for i in range(formula.inputs)]
    fused = formula.fused()
    expected = unless_refused(interpret, fused, *inputs)
    for ours, wanted in zip(fused(*inputs), expected, strict=True):
        assert_same(ours, wanted)


@fewer
@given(randoms)
def test_values_dtypes_and_strides_are_numpys(rng):
    formula = random_formula(rng, EXACT_OPS, FULL_DTYPES, most_results=1)
    inputs = random_inputs(rng, formula, FULL_DTYPES, random_shape(rng))
    (expected,) = unless_refused(formula, numpy_op, *inputs)
    (ours,) = formula.fused()(*inputs)
    # Which zero a minimum or maximum of two gives depends on NumPy's loop.
    ties = any(op in ("minimum", "maximum", "clamp") for op, _ in formula.steps)
    assume(not ties or all(op != "div" for op, _ in formula.steps))
    assert_same(ours, np.asarray(expected), signed_zeros=not ties)
    assert strides_that_matter(ours) == strides_that_matter(expected)


@fewer
@given(randoms)
def test_values_dtypes_and_strides_are_pytorchs(rng):
    ops = [op for op in EXACT_OPS if not op.startswith("logical")]
    formula = random_formula(rng, ops, TORCH_DTYPES, most_results=1)
    shape = random_shape(rng) or (3,)
    arrays = random_inputs(rng, formula, TORCH_DTYPES, shape, reversible=False)
    inputs = [torch.from_numpy(array) for array in arrays]
    (expected,) = unless_refused(formula, torch_op, *inputs, refusals=RuntimeError)
    (ours,) = formula.fused()(*inputs)
    ties = any(op in ("minimum", "maximum", "clamp") for op, _ in formula.steps)
    assume(not ties or all(op != "div" for op, _ in formula.steps))
    assert_same(ours, expected, signed_zeros=not ties)
    # PyTorch's own strides for a dimension of size 1 depend on the overload that is called.
    assert strides_that_matter(ours.numpy()) == strides_that_matter(expected.numpy())


@fewer
@given(randoms)
def test_every_instruction_set_compiles_the_same_formula(rng):
    formula = random_formula(rng, ALL_OPS, ARRAY_DTYPES, most_steps=4)
    inputs = random_inputs(rng, formula, ARRAY_DTYPES, random_shape(rng, 3000))
    fused = formula.fused()
    unless_refused(fused.explain, *inputs)
    for isa, instruction in (("avx512", "retq"), ("neon", "\tret\n")):
        assert instruction in assembly(fused, isa, *inputs)
