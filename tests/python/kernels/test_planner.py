"""Addressing, the broadcast guard, index width and `explain`."""

import dataclasses
import operator
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided

import lanewise as lw

from support import assert_same, counting, values

BLOCK = lw.Config(prefer_block=True)
RESTRICTED = lw.Config(prefer_block=True, limits="ascend")
DENSE = values("float32", (128, 128))
COLUMN, ROW = DENSE[:, :1].copy(), DENSE[:1].copy()


def imagined(shape, strides, dtype=np.uint8):
    """An array with no memory behind it, for `explain` alone."""
    return as_strided(np.zeros(1, dtype), shape, strides, writeable=False)


@pytest.mark.parametrize(
    ("a", "b", "addressing", "reason"),
    [
        (DENSE, DENSE, "contiguous", "dense"),
        (DENSE.T, DENSE.T, "contiguous", "dense"),
        (DENSE, 2, "contiguous", "dense"),
        (DENSE[None, :, None], DENSE[:, None], "contiguous", "dense"),
        (DENSE, DENSE.T, "block", "'other' and the output disagree"),
        (DENSE, ROW, "linear", "'other' is broadcast"),
        (COLUMN, ROW, "linear", "'input' is broadcast"),
        (DENSE[:, :64], DENSE[:, 64:], "linear", "'input' is not dense"),
        (DENSE, DENSE[::-1], "linear", "'other' runs against the output"),
    ],
)
def test_addressing(a, b, addressing, reason):
    plan = lw.add.explain(a, b)
    assert plan.addressing == addressing
    assert reason in plan.reason


@pytest.mark.parametrize("options", [{"config": RESTRICTED}, {"config": BLOCK, "target": "ascend"}])
@pytest.mark.parametrize(
    ("a", "b", "why"),
    [
        (COLUMN, ROW, "'input' has a stride of 0"),
        (DENSE, COLUMN, "'other' has a stride of 0"),
        (DENSE, DENSE[::-1], "'other' has a negative stride"),
        (DENSE[:, ::2], 1, "'input' has gaps"),
        (
            imagined((3, 4), (2**30, 1)),
            1,
            f"span of {2**31 + 3} elements .the limit is {2**31 - 1}",
        ),
    ],
)
def test_a_call_past_the_block_limits_goes_to_linear_alone(options, a, b, why):
    assert lw.add.explain(DENSE, DENSE, **options).addressing == "block"
    plan = lw.add.explain(a, b, **options)
    assert plan.addressing == "linear"
    assert re.search(why, plan.reason)
    assert lw.add.explain(DENSE, DENSE, **options).addressing == "block"


def test_the_cpu_tiles_a_broadcast_and_ascend_does_not_prefer_blocks():
    assert lw.add.explain(COLUMN, ROW, config=BLOCK).addressing == "block"
    assert lw.add.explain(DENSE, DENSE, target="ascend").addressing == "contiguous"
    assert lw.add.explain(DENSE, DENSE.T, target="ascend").addressing == "block"


@pytest.mark.parametrize("config", [None, BLOCK, RESTRICTED])
@pytest.mark.parametrize("op", ["add", "sub", "mul", "le", "gt"])
@pytest.mark.parametrize(
    "shapes",
    [
        ((128, 1), (1, 128)),
        ((128, 128), (128, 128)),
        ((5, 77), (5, 1)),
        ((3, 50, 96), (3, 50, 1)),
        ((3, 50, 96), (96,)),
    ],
)
def test_broadcasts_are_right_in_each_position(config, op, shapes):
    a, b = (torch.from_numpy(values("float32", shape, i)) for i, shape in enumerate(shapes))
    for x, y in ((a, b), (b, a)):
        assert_same(getattr(lw, op)(x, y, config=config), getattr(operator, op)(x, y))


def test_the_guard_leaves_no_trace_for_any_thread():
    def alternate(_):
        seen = set()
        for _ in range(50):
            lw.add(COLUMN, ROW, config=RESTRICTED)
            pairs = ((DENSE, DENSE), (COLUMN, ROW))
            seen.add(tuple(lw.add.explain(*pair, config=RESTRICTED).addressing for pair in pairs))
        return seen

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(alternate, range(4))) == [{("block", "linear")}] * 4


@pytest.mark.parametrize(
    ("a", "b", "bits"),
    [
        (imagined((2,), (2**31 - 1,)), 1, 32),
        (imagined((2,), (2**31,)), 1, 64),
        (imagined((2,), (-(2**31),)), 1, 64),
        (imagined((3,), (2**30 + 1,)), 1, 64),
        (imagined((2,), (2**32,), np.float32), 1, 32),
        (imagined((65536, 1), (1, 1)), imagined((1, 32768), (1, 1)), 32),
        (imagined((65536, 1), (1, 1)), imagined((1, 32769), (1, 1)), 64),
    ],
)
def test_index_width_follows_the_span(a, b, bits):
    assert lw.add.explain(a, b).index_bits == bits


def test_explain_runs_nothing_and_prints_well():
    out = np.zeros((128, 128))
    with counting() as moved:
        plan = lw.pointwise(lambda a, b: a * b + 0.3).explain(DENSE, ROW, out=out)
    assert not any(moved.values())
    assert not out.any()
    assert (plan.target, plan.shape, plan.dtypes) == ("cpu", (128, 128), ("float64",))
    assert "fmul <" in plan.source
    assert "float32 = const 0.3\n" in plan.ir
    assert "linear addressing, 32-bit indices" in str(plan)
    assert "argument 'b': float32 (1, 128), steps of (0, 4) bytes" in str(plan)


@pytest.mark.parametrize(
    ("other", "route"),
    [
        (np.ones((9000, 1), np.float32), "packed into full vectors"),
        (np.ones(3, np.float32), "repeated across full vectors"),
    ],
)
def test_three_channels_still_fill_the_vectors(other, route):
    assert route in str(lw.add.explain(np.ones((9000, 3), np.float32), other))


def test_every_second_float_from_memory_is_not_packed():
    far = np.empty(1 << 29, np.float32)  # Past any cache, and never touched.
    assert "packed" not in str(lw.neg.explain(far[::2]))


def test_a_transposed_operand_goes_through_registers():
    assert "transposed in registers" in str(lw.add.explain(DENSE, DENSE.T))


def test_config_is_an_immutable_value():
    with pytest.raises(dataclasses.FrozenInstanceError):
        BLOCK.prefer_block = False
    copied = pickle.loads(pickle.dumps(RESTRICTED))
    assert copied == RESTRICTED
    assert lw.add.explain(DENSE, DENSE, config=copied).addressing == "block"
