"""`lw.fuse` on CuPy's arrays gives what CuPy gives, from fewer kernels."""

import sys
import threading

import numpy as np
import pytest

import lanewise as lw

from gpu import IS_FAKE
from support import assert_same, counting

if IS_FAKE:
    from stand_in import cupy as cp

    sys.modules["cupy"] = cp
else:
    cp = pytest.importorskip("cupy")

RNG = np.random.default_rng(0)
A, B = RNG.uniform(1, 2, (2, 12, 20))


def assert_unchanged(function, *arrays):
    """Returns how many kernels Lanewise launched."""
    ours, theirs = ([cp.asarray(x) for x in arrays] for _ in range(2))
    with counting() as moved:
        results = lw.fuse(function)(*ours)
    for x, y in zip([*ours, *results], [*theirs, *function(*theirs)], strict=True):
        assert (type(x), x.strides) == (cp.ndarray, y.strides)
        assert_same(x.get(), y.get())
    return moved["launches"]


def relax(a, b):
    if not isinstance(a, cp.ndarray):
        raise TypeError
    for _ in range(3):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] += (b[:-2] - b[2:]) * 0.5
    return [cp.where(a > b, cp.sqrt(np.abs(a)), b**2)]


def test_slices_and_assignments_are_fused():
    assert assert_unchanged(relax, A, B) == 7
    a, b = cp.asarray(A), cp.asarray(B)
    explanation = lw.fuse(relax).explain(a, b)
    assert (len(explanation.kernels), explanation.hand_overs) == (7, [])
    assert "b[1:-1] = " in str(explanation.kernels[0])
    assert_same(a.get(), A)


def test_views_new_arrays_and_overlap_follow_cupy():
    def function(a, b):
        a[1:] = a[:-1] * 2
        made = cp.zeros(b.shape, cp.float32)
        made[::2] = (a.T + 1).T[::2]
        made[made > 4.5] = 0
        cp.multiply(b, b[::-1], out=b)
        return made, a.T * 2, a.T.astype(cp.float32), (a - b).reshape(-1)[3:], lw.neg(a * 2) + 1

    assert 0 < assert_unchanged(function, A, B) <= 10


def test_other_work_is_handed_over_and_deferring_goes_on():
    def function(a, b):
        filled = cp.empty((12, 12))
        cp.dot(a * 2, b.T + 1, out=filled)
        scaled = filled * 2
        del filled
        while float((a - 1).max()) > 0.3:
            a *= 0.75
        return cp.sort(scaled + 1) * 2 + (a * 8 // 3)[:, :12], a[a > 1] + 1

    assert_unchanged(function, A, B)
    explanation = lw.fuse(function).explain(cp.asarray(A), cp.asarray(B))
    assert {"dot", "max", "sort", "floordiv"} <= {x.name for x in explanation.hand_overs}
    assert ("multiply", "subtract") in [x.ops for x in explanation.kernels]


def test_arguments_that_overlap_keep_their_meaning():
    def function(x, y):
        x += 1
        y *= 2
        return x + y

    whole, expected = cp.asarray(A), A.copy()
    assert_same(
        lw.fuse(function)(whole[1:], whole[:-1]).get(), function(expected[1:], expected[:-1])
    )
    assert_same(whole.get(), expected)


def test_it_runs_on_the_current_stream_and_follows_a_change():
    def function(x):
        x += 1
        cp.cuda.get_current_stream().synchronize()
        with cp.cuda.Stream(non_blocking=True):
            x *= 3
            return x.get()

    doubled = lw.fuse(lambda x: ((x + x)[::-1] + 1) * 1)
    for _ in range(5):
        with cp.cuda.Stream(non_blocking=True):
            x = cp.asarray(A)
            assert_same(doubled(x).get(), (A + A)[::-1] + 1)
            assert_same(lw.fuse(function)(x), (A + 1) * 3)


def test_what_escapes_is_real_and_an_error_keeps_earlier_writes():
    kept = []

    def function(x, y):
        kept.extend([x, x * 2, type(x), x.__class__])
        x += 1
        return x + y

    x = cp.asarray(A)
    with pytest.raises(ValueError, match="broadcast"):
        lw.fuse(function)(x, cp.asarray(B[:5]))
    assert kept[0] is x
    assert [type(kept[1]), *kept[2:]] == [cp.ndarray] * 3
    assert_same(kept[1].get(), A * 2)
    assert_same(x.get(), A + 1)


def test_an_array_that_can_have_no_stand_in_stops_deferring():
    hidden = cp.asarray(A)

    def function(x, other=hidden):
        return other.dot((x * 2).T)

    fused, x = lw.fuse(function), cp.asarray(B)
    assert_same(fused(x).get(), function(x).get())
    assert "without a stand-in" in fused.explain(x).notes[0]


def test_a_long_loop_compiles_a_few_kernels():
    def function(a):
        for i in range(1, len(a)):
            a[i] = a[i - 1] * 0.5 + a[i]
        return ()

    with counting() as moved:
        assert_unchanged(function, RNG.random((200, 8)))
    assert moved["compiles"] <= 3


def test_another_thread_gets_the_values():
    seen, box = [], []

    def function(x):
        box.append(x * 2)
        while not seen:
            pass
        return box[0] * 2

    def wait_for_box():
        while not box:
            pass
        seen.append((box[0] + 1).get())

    threading.Thread(target=wait_for_box, daemon=True).start()
    assert_same(lw.fuse(function)(cp.asarray(A)).get(), A * 4)
    assert_same(seen[0], A * 2 + 1)
