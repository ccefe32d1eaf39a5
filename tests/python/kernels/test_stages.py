"""A costly function of broadcast inputs is computed once, in an earlier stage, to the same bits."""

import re

import numpy as np
import pytest
import torch
from hypothesis import given

import lanewise as lw

from strategies import broadcast_from, random_shape, random_view, randoms
from support import assert_same, counting, values


@lw.pointwise
def rotated(x, angle):
    return x * lw.cos(angle) + angle


@lw.pointwise
def nested(x, a, b):
    """Parts of `a`, of `b` and of both, which give a bool, a float64 and a result."""
    is_high = lw.tanh(a) > 0.5
    wide = lw.exp(lw.cast(b, "float64"))
    both = lw.sqrt(abs(a - wide))
    return lw.where(is_high, x, both) * wide, both


@lw.pointwise
def joint(u, v, scale=1.0):
    return lw.ndtr(u * scale) * lw.ndtr(v + scale)


def spread(*arrays):
    return [np.array(array, order="C") for array in np.broadcast_arrays(*arrays)]


def hoisted(formula, *args, **options):
    """The loops of each stage but the last."""
    return re.findall(
        r"hoisted into .*\n *loops: (\(.*?\))", str(formula.explain(*args, **options))
    )


@pytest.mark.parametrize(
    ("shape", "small", "loops"),
    [
        ((40, 1100), (1100,), "(1100,)"),
        ((9, 9001), (9001,), "(9001,)"),
        ((30_001, 3), (3,), "(3,)"),
        ((30_001, 3), (30_001, 1), "(30001,)"),
        ((5, 37, 130), (5, 1, 130), "(650,)"),
        ((7, 90, 200), (90, 200), "(18000,)"),
    ],
)
def test_any_broadcast_is_hoisted(shape, small, loops):
    x, angle = values("float32", shape, 1), values("float32", small, 2)
    assert hoisted(rotated, x, angle) == [loops]
    expected = rotated(*spread(x, angle))
    assert_same(rotated(x, angle), expected)
    assert_same(rotated(x, angle, out=x), expected)


def test_a_column_and_a_row_each_get_a_stage_and_the_numbers_of_the_call():
    u, v = values("float64", (300, 1), 1), values("float64", 200, 2)
    assert hoisted(joint, u, v) == ["(200,)", "(300,)"]
    assert "temporary 2: float64 (300,), steps of (8, 0) bytes" in str(joint.explain(u, v))
    joint(u, v)
    with counting() as counts:
        result = joint(u[:250], v[:150], 0.25)
    assert counts["compiles"] == 0
    assert_same(result, joint(*spread(u[:250], v[:150]), 0.25))


def test_a_stage_reads_the_stages_before_it():
    x, a, b = values("float64", (20, 30, 40)), values("float32", 40), values("float32", (30, 1))
    assert hoisted(nested, x, a, b)[-1] == "(30, 40)"
    assert len(hoisted(nested, x, a, b)) > 1
    for ours, wanted in zip(nested(x, a, b), nested(*spread(x, a, b)), strict=True):
        assert_same(ours, wanted)


def test_nothing_is_hoisted_where_it_would_save_nothing():
    x = np.ones((4, 100_000), np.float32)
    assert not hoisted(rotated, x, x)
    assert not hoisted(rotated, x, x[:, :1]), "the kernel computes it once for each row"
    assert not hoisted(rotated, x, x[0, 0, ...])
    assert not hoisted(rotated, x[:, :8], x[0, :8])
    assert not hoisted(lw.pointwise(lambda x, b: x * (b + 1)), x, x[0])


def test_scratch_is_bounded():
    row = np.broadcast_to(np.float32(0), 1 << 25)
    row = np.lib.stride_tricks.as_strided(row, strides=(4,))  # It is planned for, and never read.
    assert not hoisted(rotated, np.ones((4, 1), np.float32), row)
    assert hoisted(rotated, np.ones((8, 1), np.float32), row)


def test_a_direct_call_on_a_device_has_one_stage():
    u, v = np.ones((3000, 1), np.float32), np.ones(3000, np.float32)
    assert not hoisted(joint, u, v, target="cuda")
    assert not hoisted(joint, u, v, target="ascend")


def test_a_0_d_input_is_hoisted_out_of_a_long_formula():
    @lw.pointwise
    def long(x, t):
        for _ in range(20):
            t = lw.sin(t) + 1
        return x * t

    x, t = values("float32", 5000), np.array(0.5, np.float32)
    assert hoisted(long, x, t) == ["(1,)"]
    assert_same(long(x, t), lw.mul(x, long(np.float32(1), t)))


@pytest.mark.parametrize("step", [1, -1])
def test_indices_are_hoisted(step):
    window = lw.pointwise(lambda x: x * lw.cos(lw.index(1) * 0.1) * lw.exp(lw.index(0) * -0.01))
    x, out = values("float64", (300, 70)), np.empty((300, 70))[::step, ::step]
    assert hoisted(window, x, out=out) == ["(70,)", "(300,)"]
    expected = x * lw.cos(np.arange(70) * 0.1) * lw.exp(np.arange(300)[:, None] * -0.01)
    assert_same(window(x, out=out), expected)


@pytest.mark.parametrize("dtype", ["complex64", "float16"])
def test_a_whole_result_may_be_hoisted(dtype):
    x, out = values(dtype, 500), np.empty((60, 500), dtype)
    assert hoisted(lw.exp, x, out=out) == ["(500,)"]
    assert_same(lw.exp(x, out=out), lw.exp(spread(x, out)[0]))


def test_the_next_call_sees_new_values_at_the_same_address():
    x, angle = np.ones((40, 1100), np.float32), np.zeros(1100, np.float32)
    assert (rotated(x, angle) == 1).all()
    angle[:] = 2
    assert_same(rotated(x, angle), rotated(*spread(x, angle)))


def test_an_output_may_overlap_a_hoisted_input():
    x = values("float32", (40, 1100))
    expected = rotated(*spread(x, x[3]))
    assert_same(rotated(x, x[3], out=x), expected)


@given(randoms)
def test_random_layouts_give_the_bits_of_dense_copies(rng):
    shape = random_shape(rng)
    x = random_view(rng, "float64", shape)
    small = [random_view(rng, "float32", broadcast_from(rng, shape), repeatable=True) for _ in "ab"]
    expected = nested(*spread(x, *small))
    out = rng.choice([None, x]), None
    for ours, wanted in zip(nested(x, *small, out=out), expected, strict=True):
        assert_same(ours, wanted)


def test_a_stage_reports_its_faults_and_no_others():
    formula = lw.pointwise(lambda x, d: x // (1000 // d - x))
    d = np.arange(1, 1102) % 7 + 1
    x = np.tile(1000 // np.roll(d, 1), (40, 1))
    assert hoisted(formula, x, d)
    expected = x // (1000 // d - x)
    assert_same(formula(x, d, out=x), expected)
    d[-1] = 0
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        formula(torch.full(x.shape, -1), torch.from_numpy(d))


@pytest.mark.parametrize("columns", [200, 40_000], ids=["small scratch", "pooled scratch"])
def test_streams_graphs_and_programs_have_stages_too(columns):
    u, v = values("float64", (9, 1), 1), values("float64", columns, 2)
    assert hoisted(joint, u, v)
    stream, step = lw.Stream(), lw.prepare(lambda u, v, k: joint(u, v, k), u, v, 1.0)
    with lw.capture(stream) as graph:
        captured = joint(u, v, 2.0)
    v *= 0.5
    with stream:
        queued = [joint(u, v, 2.0), step(u, v, 2.0)]
        graph.replay()
    stream.synchronize()
    with counting() as counts:
        launched = step(u, v, 2.0)
    assert counts["launches"] > 1
    for result in (joint(u, v, 2.0), captured, launched, *queued):
        assert_same(result, joint(*spread(u, v), 2.0))
