"""A GPU gives the bits that the CPU does, but for a NaN's, and where it uses estimates."""

import itertools

import pytest
import torch

import lanewise as lw

import op_batches
from gpu import IS_FAKE, assert_as_on_cpu, moved
from support import tensor_values
from sweeps import SWEEP

EVERYTHING = not IS_FAKE or SWEEP
EDGES = [0.0, -0.0, 1.0, -2.5, 100.0, torch.inf, -torch.inf, torch.nan]
#: test_half_precision.py holds these to the true values.
ESTIMATED = {"sigmoid", "tanh", "gelu", "silu", "glu", "silu_and_mul", "gelu_and_mul"}


def operands(dtype):
    """For floats, also each pair of edges, whose results pass through NaNs that were computed."""
    drawn = op_batches.operands(dtype, 150)
    if dtype not in ("float32", "complex64"):
        return drawn
    edges = EDGES if dtype == "float32" else [complex(*x) for x in itertools.product(EDGES, EDGES)]
    a, b = torch.tensor(list(itertools.product(edges, edges))).T
    return [torch.cat(pair) for pair in zip(drawn, (a, b, b.flip(0)), strict=True)]


@pytest.mark.parametrize(
    "dtype",
    ["float32", "int32", "complex64", "float16", "bfloat16", "float64", "uint8", "int64", "bool"],
)
def test_each_op(dtype):
    rows = op_batches.rows_for(dtype)
    if dtype in ("float16", "bfloat16"):
        rows = [row for row in rows if row.partition("/")[0] not in ESTIMATED]
    if not EVERYTHING and dtype not in ("float32", "int32", "complex64"):
        rows = rows[len(dtype) % 5 :: 5]
    assert rows
    given, differing = operands(dtype), []
    for formula in op_batches.formulas(rows, 32):
        try:
            assert_as_on_cpu(formula, *given)
        except AssertionError as error:
            differing.append(f"{error}: {error.__cause__}")
    assert not differing, "\n".join(differing)


def test_float32_arithmetic_gives_one_nan():
    x = moved(torch.tensor([torch.inf, -torch.nan]))
    assert lw.sub(x, x).cpu().view(torch.int32).tolist() == [0x7FFFFFFF] * 2


def test_each_cast():
    names = lw._core.DTYPES
    casts = lw.pointwise(lambda x: tuple(lw.cast(x, getattr(torch, name)) for name in names))
    for dtype in ("float64", "int64", "float16"):
        assert_as_on_cpu(casts, tensor_values(dtype, 300).nan_to_num(1.0, torch.inf, -torch.inf))
    assert_as_on_cpu(
        lw.pointwise(lambda x: (x.int(), x.long())), torch.tensor([torch.nan]).double()
    )


def test_the_sign_of_a_nan_survives_a_half():
    x = torch.tensor([0x7E00, -0x200], dtype=torch.int16).view(torch.float16)
    assert lw.signbit(moved(x)).tolist() == [False, True]
