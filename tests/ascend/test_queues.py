"""Streams, graphs and programs on an NPU: Lanewise's own, and torch_npu's."""

import ctypes
import weakref

import pytest
import torch

import lanewise as lw

import raw_acl
from device_tests import axpy, update
from npu import moved, needs_fake, run_on_npu
from support import assert_same

QUEUE_DEPTH = 4000


def full(value, size=100):
    return torch.full((size,), value).npu()


@needs_fake
def test_a_kept_stream_overtakes_a_full_task_queue_and_ours_does_not():
    """On a device the race is open, and test_probes.py runs it."""
    x, seen = full(0.0, 8), full(-1.0, 8)
    kept = ctypes.c_void_p(torch.npu.current_stream().npu_stream)
    for _ in range(QUEUE_DEPTH + 10):
        x.add_(1)
    assert raw_acl.copy(seen, x, kept) == 0
    assert lw.neg(x).tolist() == [-(QUEUE_DEPTH + 10)] * 8
    assert seen.tolist() == [10] * 8


def test_each_kind_of_launch_follows_the_task_queue():
    x, stream = full(0.0), lw.Stream("ascend")
    step = lw.prepare(lw.neg, x)
    with lw.capture(stream) as graph:
        replayed = lw.neg(x)

    def enabled():
        with lw.use(include="neg", fallback="never"):
            return -x

    def streamed():
        with stream:
            return lw.neg(x)

    launches = [lambda: lw.neg(x), lambda: step(x), enabled, streamed]
    for turn, launch in enumerate([*launches, lambda: graph.replay() or replayed], 1):
        for _ in range(20):
            x.add_(1)
        result = launch()
        stream.synchronize()
        assert result.tolist() == [-20 * turn] * 100


def test_work_for_another_device_is_refused():
    x = full(1.0)
    with lw.Stream(), pytest.raises(ValueError, match="call is on ascend:0, but the stream is on"):
        lw.neg(x)
    with pytest.raises(ValueError, match="a program has one device"):
        lw.prepare(lambda a, b: (lw.neg(a), lw.neg(b)), x, x.cpu())
    with pytest.raises(ValueError, match=r"no device 'ascend:99' \(107001\)"):
        lw.Stream("ascend:99")


def test_many_small_updates():
    weights = list(torch.zeros(50, 7).npu())
    gradients = list(torch.arange(50 * 7.0).view(50, 7).npu())
    step, stream = lw.prepare(update, weights, gradients, 1.0), lw.Stream("ascend")
    step(weights, gradients, 0.5)
    torch.npu.synchronize()
    with lw.capture(stream) as ours:
        step(weights, gradients, 1.0)
    theirs = torch.npu.NPUGraph()
    with torch.npu.graph(theirs):
        step(weights, gradients, 2.0)
    step(gradients, weights, 0.0)
    ours.replay()
    ours.replay()
    stream.synchronize()
    theirs.replay()
    assert_same(torch.stack(weights).cpu(), 0 - 9 * torch.stack(gradients).cpu())


def test_a_program_of_each_addressing():
    def work(a, b, scale):
        return axpy(scale, a, b), lw.add(lw.neg(b), a)

    x = torch.arange(64.0 * 70).view(64, 70)
    for a, b in [(x[:, :64], x[:, 4:68].T), (x, x[0]), (x[:, ::2], x[:, :1])]:
        step = lw.prepare(work, moved(a), moved(b), 1.0)
        for ours, expected in zip(step(moved(a), moved(b), 3.0), work(a, b, 3.0), strict=True):
            assert_same(ours.cpu(), expected)


def test_a_graph_of_pytorchs_keeps_a_program_until_it_is_reset():
    x = full(1.0)
    kept, step, graph = weakref.ref(x), lw.prepare(lw.neg, x), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        step(x)
    del x
    step.close()
    assert kept() is not None
    graph.reset()
    lw.Stream("ascend").synchronize()
    assert kept() is None


def test_refusals_and_releases_do_not_harm_pytorchs_capture():
    x, zeros, stream = full(1.0), torch.zeros(3, dtype=torch.int64).npu(), lw.Stream("ascend")
    dropped, graph = lw.prepare(update, [x], [full(0.0)], 0.0), torch.npu.NPUGraph()
    dropped([x], [full(0.0)], 0.0)
    with torch.npu.graph(graph):
        with pytest.raises(RuntimeError, match="prepare: that is not allowed under capture"):
            lw.prepare(lw.neg, x)
        with pytest.raises(RuntimeError, match="not allowed under capture"):
            stream.synchronize()
        with stream, pytest.raises(RuntimeError, match="capture would miss"):
            lw.neg(x, out=x)
        with pytest.raises(TypeError, match="float64"):
            lw.cast(x, torch.float64)
        dropped.close()
        del dropped
        quotient = lw.floor_divide(zeros, zeros)
        lw.pointwise(lambda x: x + 0.375)(x, out=x)
    graph.replay()
    assert x.tolist() == [1.375] * 100
    assert quotient.tolist() == [0] * 3


@needs_fake
@pytest.mark.parametrize(
    ("chip", "target"), [("Ascend910_9391", "ascend"), ("Ascend950PR_9599", "ascend-a5")]
)
def test_cores_share_a_program_whose_kernels_depend_on_each_other(chip, target):
    code = """
    def chain(x, row, out):
        square = lw.mul(x, x)
        lw.div(lw.sub(square, row), lw.sqrt(square), out=out)

    x = torch.arange(1.0, 1 + 300 * 700).view(300, 700)
    wanted, out = torch.empty_like(x), torch.empty_like(x).npu()
    chain(x, x[0], wanted)
    there = x.npu(), x[0].npu(), out
    lw.prepare(chain, *there)(*there)
    assert torch.equal(out.cpu(), wanted)
    print(lw.neg.explain(out).target)
    """
    assert run_on_npu(code, FAKE_ASCEND_CHIP=chip) == target
