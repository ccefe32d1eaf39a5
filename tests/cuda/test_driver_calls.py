"""What a call and a launch ask of the driver, counted at the driver itself."""

import gc
import weakref

import pytest
import torch

import lanewise as lw
from lanewise import _core

from gpu import driver, needs_fake

pytestmark = needs_fake

CAPTURE = "cuStreamGetCaptureInfo_v3"
LAUNCH, RECORD, WAIT = "cuLaunchKernel", "cuEventRecord", "cuStreamWaitEvent"


def in_context(*calls):
    """The stand-in leaves no context current, so Lanewise makes its own so."""
    return ["cuCtxGetCurrent", "cuCtxPushCurrent_v2", *calls, "cuCtxPopCurrent_v2"]


def protocol(kernels):
    control, compute = [WAIT, LAUNCH, RECORD], [WAIT, *[LAUNCH] * kernels, RECORD]
    return ["cuMemsetD8Async", RECORD, *control, *compute, WAIT, WAIT, RECORD]


def prepared(kernels):
    """Each kernel has an array of another size, so that none is fused."""
    x, *others = (torch.ones(5 + i).cuda() for i in range(kernels))

    def work(x):
        for formula, array in zip((lw.neg, lw.abs, lw.sqrt), (x, *others), strict=False):
            formula(array, out=array)

    return lw.prepare(work, x), x


def settle():
    """Ends what earlier work holds, whose retirement would be counted."""
    gc.collect()
    torch.cuda.synchronize()
    for _ in range(2):  # What is retired may leave a mark of its own.
        _core.collect()
        torch.cuda.synchronize()
    _core.collect()


def test_a_call_is_one_launch():
    x = torch.ones(5).cuda()
    lw.neg(x, out=x)
    assert driver.calls_of(lambda: lw.neg(x, out=x)) == in_context(LAUNCH)


@pytest.mark.parametrize("kernels", [1, 3])
def test_a_launch_costs_its_kernels_and_the_protocol(kernels):
    step, x = prepared(kernels)
    settle()
    for _ in range(3):
        assert driver.calls_of(step, x) == in_context(CAPTURE, *protocol(kernels))


def from_the_clear(calls):
    return calls[calls.index("cuMemsetD8Async") :][: len(protocol(1))]


def test_no_way_of_launching_asks_or_allocates_within_the_submit():
    (step, x), own, graph = prepared(1), lw.Stream("cuda"), torch.cuda.CUDAGraph()
    heard = [driver.calls_of(step, x)]
    with torch.cuda.graph(graph):
        heard.append(driver.calls_of(step, x))
    with own:
        heard.append(driver.calls_of(step, x))
    with lw.capture(own):
        heard.append(driver.calls_of(step, x))
    assert list(map(from_the_clear, heard)) == [protocol(1)] * 4
    # A change of caller begins with a query of the last run's end, in the relaxed mode.
    mode, start = "cuThreadExchangeStreamCaptureMode", heard[2].index("cuMemsetD8Async")
    assert heard[2][start - 3 : start] == [mode, "cuEventQuery", mode]


def test_a_closed_program_keeps_its_memory_until_its_last_run_is_over():
    x, scale = torch.ones(5).cuda(), torch.full((5,), 3.0).cuda()
    kept = weakref.ref(scale)
    step = lw.prepare(lambda x, s=scale: lw.mul(lw.add(x, 1), s, out=x), x)
    del scale
    step(x)
    step.close()
    del step
    gc.collect()
    assert kept() is not None
    assert x.tolist() == [6] * 5
    settle()
    assert kept() is None


def test_a_first_replay_waits_for_the_runs_before_its_capture():
    own = lw.Stream("cuda")
    for _ in range(20):
        x, side = torch.ones(5).cuda(), torch.cuda.Stream()
        step = lw.prepare(lambda x, a, b: lw.add(lw.mul(x, a), b, out=x), x, 1.0, 1.0)
        settle()
        with torch.cuda.stream(side):
            step(x, 1.0, 1.0)
        with lw.capture(own) as graph:
            step(x, 10.0, 0.0)
        graph.replay()
        own.synchronize()
        assert x.tolist() == [20] * 5
