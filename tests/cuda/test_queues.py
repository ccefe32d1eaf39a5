"""Streams, graphs and programs on a GPU: Lanewise's own, and PyTorch's."""

import gc
import threading
import time
import weakref

import numpy as np
import pytest
import torch

import lanewise as lw

from device_tests import axpy, update
from gpu import driver, moved, needs_fake, needs_two
from support import assert_same, counting


def full(value, size=100):
    return torch.full((size,), value).cuda()


def test_a_stream_follows_pytorchs_and_keeps_its_tensors():
    stream = lw.Stream("cuda")
    assert stream.device == "cuda:0"
    for turn in range(10):
        x = lw.add(full(1.0), turn)
        with stream:
            # A host function that waited for this thread could hang the driver. This one sleeps.
            stream.call(time.sleep, 0.02)
            y = lw.mul(x, 2)
        kept = weakref.ref(x)
        del x
        assert kept() is not None or stream.query()
        stream.synchronize()
        assert y.tolist() == [2.0 + 2 * turn] * 100
        assert kept() is None


def test_work_for_another_device_is_refused():
    x, gpu, cpu = full(1.0), lw.Stream("cuda"), lw.Stream()
    with gpu, pytest.raises(ValueError, match="the call is on cpu, but the stream is on cuda:0"):
        lw.neg(np.ones(2))
    with cpu, pytest.raises(ValueError, match="the call is on cuda:0, but the stream is on cpu"):
        lw.neg(x)
    with pytest.raises(ValueError, match="the event is on cpu"):
        gpu.wait(cpu)
    with lw.capture(gpu) as graph:
        lw.neg(x)
    with pytest.raises(ValueError, match="the graph is on cuda:0"):
        graph.replay(cpu)
    with pytest.raises(ValueError, match="a program has one device"):
        lw.prepare(lambda a, b: (lw.neg(a), lw.neg(b)), x, x.cpu())
    with pytest.raises(ValueError, match="arrays are on cuda:0, but the context is on cpu"):
        lw.prepare(lw.neg, x, context=lw.Context())
    with pytest.raises(ValueError, match="has device cpu, but the program was prepared for cuda:0"):
        lw.prepare(lw.neg, x)(x.cpu())
    with pytest.raises(ValueError, match=r"no device 'cuda:99' \(CUDA_ERROR_INVALID_DEVICE\)"):
        lw.Stream("cuda:99")
    for formula in (lw.neg, lw.pointwise(lambda x: x + 0.625)):
        gpu.call(formula, x)
        with (
            counting() as moves,
            pytest.raises(RuntimeError, match="not allowed in a host function"),
        ):
            gpu.synchronize()
        assert moves["compiles"] == 0


def test_a_capture_may_compile_and_a_replay_follows_pytorchs_stream():
    x, stream = full(1.0), lw.Stream("cuda")
    with lw.capture(stream) as graph:
        y = lw.pointwise(lambda x: x * x + 0.125)(x)
    for value in range(10):
        lw.fill(x, value, out=x)
        graph.replay()
        stream.synchronize()
        assert y.tolist() == [value * value + 0.125] * 100


@pytest.mark.parametrize("count", [200, 2500])
def test_many_small_updates(count):
    """The larger packet is past what the parameters of one launch can hold."""
    weights = list(torch.zeros(count, 7).cuda())
    gradients = list(torch.arange(count * 7.0).view(count, 7).cuda())
    step, stream = lw.prepare(update, weights, gradients, 1.0), lw.Stream("cuda")
    before = driver and driver.count("cuLaunchKernel")
    step(weights, gradients, 0.5)
    assert not driver or driver.count("cuLaunchKernel") - before == 1 + (1 if count == 200 else 2)
    torch.cuda.synchronize()
    with lw.capture(stream) as ours:
        step(weights, gradients, 1.0)
    theirs = torch.cuda.CUDAGraph()
    with torch.cuda.graph(theirs):
        step(weights, gradients, 2.0)
    step(gradients, weights, 0.0)
    ours.replay()
    ours.replay()
    stream.synchronize()
    theirs.replay()
    assert_same(torch.stack(weights).cpu(), 0 - 9 * torch.stack(gradients).cpu())


def test_a_program_of_each_addressing():
    def work(a, b, scale):
        return axpy(scale, a, b), lw.add(lw.neg(b), a), lw.pointwise(lambda x: x + lw.index())(a)

    x = torch.arange(64.0 * 70).view(64, 70)
    for a, b in [(x[:, :64], x[:, 4:68].T), (x, x[0]), (x[:, ::2], x[:, :1])]:
        scale = torch.tensor(1.0)
        step = lw.prepare(work, moved(a), moved(b), scale)
        scale = torch.tensor(3.0)
        for ours, expected in zip(step(moved(a), moved(b), scale), work(a, b, scale), strict=True):
            assert_same(ours.cpu(), expected)


@needs_two
def test_a_program_on_another_gpu():
    x = torch.ones(5).to("cuda:1")
    step = lw.prepare(update, [x], [x.clone()], 1.0, context=lw.Context("cuda:1"))
    with lw.Stream("cuda:1") as stream:
        step([x], [x.clone()], 2.0)
    stream.synchronize()
    assert x.tolist() == [-3.0] * 5


def test_a_graph_of_pytorchs_keeps_a_program_until_it_is_reset():
    x = full(1.0)
    kept, step, graph = weakref.ref(x), lw.prepare(lw.neg, x), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(x)
    del x
    step.close()
    assert kept() is not None
    graph.reset()
    stream = lw.Stream("cuda")
    for _ in range(500):  # The driver lets go on a thread of its own.
        stream.synchronize()
        if kept() is not None:
            threading.Event().wait(0.01)
    assert kept() is None


def test_refusals_and_releases_do_not_harm_pytorchs_capture():
    x, zeros, stream = full(1.0), torch.zeros(3, dtype=torch.int64).cuda(), lw.Stream("cuda")
    dropped, graph = lw.prepare(update, [x], [full(0.0)], 0.0), torch.cuda.CUDAGraph()
    dropped([x], [full(0.0)], 0.0)
    with torch.cuda.graph(graph):
        with pytest.raises(RuntimeError, match="prepare: that is not allowed under capture"):
            lw.prepare(lw.neg, x)
        with pytest.raises(RuntimeError, match="not allowed under capture"):
            stream.synchronize()
        with stream, pytest.raises(RuntimeError, match="capture would miss"):
            lw.neg(x, out=x)
        with pytest.raises(ValueError, match="is on cpu"):
            lw.add(x, torch.ones(100))
        dropped.close()
        del dropped
        quotient = lw.floor_divide(zeros, zeros)
        other = threading.Thread(target=lambda: lw.Stream("cuda").synchronize())
        other.start()
        other.join()
        lw.pointwise(lambda x: x + 0.375)(x, out=x)
    graph.replay()
    assert x.tolist() == [1.375] * 100
    assert quotient.tolist() == [0] * 3


@needs_fake
def test_closed_programs_give_their_memory_back():
    x = full(1.0)

    def cycle():
        with lw.prepare(update, [x], [x.clone()], 0.0) as step:
            step([x], [x.clone()], 0.0)
            torch.cuda.synchronize()
        del step
        gc.collect()
        torch.cuda.synchronize()
        return driver.library.fake_allocations()

    cycle()
    assert cycle() >= cycle()
