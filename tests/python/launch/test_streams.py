"""Streams, events and host functions."""

import asyncio
import functools
import gc
import threading
import weakref

import numpy as np
import pytest
import torch

import lanewise as lw

from support import blocked, run_python


def test_calls_are_queued_in_order_and_return_at_once():
    stream, x = lw.Stream("cpu"), np.ones(5)
    with blocked(stream), stream:
        y = lw.add(x, 1, out=x)
        stream.call(np.square, x, out=x)
        z = lw.neg(y)
        assert not stream.query()
        assert (x == 1).all()
        assert lw.add(1, 2) == 3
    stream.synchronize()
    assert stream.query()
    assert (z == -4).all()


def test_streams_nest_and_belong_to_one_thread():
    outer, inner, x = lw.Stream(), lw.Stream(), np.zeros(3)
    with blocked(outer), outer:
        with inner:
            lw.add(x[:1], 1, out=x[:1])
        inner.synchronize()
        lw.add(x[1:2], 1, out=x[1:2])
        thread = threading.Thread(target=lambda: lw.add(x[2:], 1, out=x[2:]))
        thread.start()
        thread.join()
        assert x.tolist() == [1, 0, 1]
    outer.synchronize()
    assert lw.add(x, 1).tolist() == [2, 2, 2]


def test_events_order_streams():
    first, second, x = lw.Stream(), lw.Stream(), np.ones(4)
    assert lw.Event().query()
    with blocked(first):
        with first:
            lw.add(x, 1, out=x)
        event = first.record()
        second.wait(event)
        with second:
            lw.mul(x, 10, out=x)
        assert not event.query()
        with pytest.raises(TimeoutError, match=r"0\.06 seconds"):
            second.synchronize(0.06)
    first.wait(second)
    first.record(event).synchronize()
    assert (x == 20).all()


@pytest.mark.parametrize("make", [np.ones, torch.ones])
def test_arrays_live_while_work_is_queued_and_no_longer(make):
    stream, x = lw.Stream(), make(1 << 20)
    watched = weakref.ref(x)
    with blocked(stream), stream:
        y = lw.add(lw.add(x, 1), 1)
        del x
        gc.collect()
        assert watched() is not None
    stream.synchronize()
    assert watched() is None
    assert (y == 3).all()


def test_a_tensors_storage_lives_when_it_is_given_another():
    stream, x = lw.Stream(), torch.ones(1 << 22)
    with blocked(stream), stream:
        y = lw.neg(x)
        x.set_(torch.zeros(1))
        litter = torch.full((1 << 22,), 9.0)
    stream.synchronize()
    assert (y == -1).all()
    assert (litter == 9).all()


@pytest.mark.parametrize("way", ["call", "program", "closed over", "graph"])
@pytest.mark.parametrize(
    ("make", "move"),
    [
        (torch.ones, lambda x: x.resize_(1 << 24)),
        (torch.ones, lambda x: x.untyped_storage().resize_(0)),
        (lambda size: lw.abs(torch.ones(size)), torch.Tensor.share_memory_),
        (lambda size: torch.from_numpy(np.ones(size, np.float32)), torch.Tensor.share_memory_),
    ],
)
def test_a_tensor_that_moves_under_queued_work(make, move, way):
    stream = lw.Stream()

    def run(moved):
        x, y = make(1 << 20), make(1 << 20)
        work = functools.partial(lw.neg, x, out=y)
        if way == "program":
            work = functools.partial(lw.prepare(lambda a, b: lw.neg(a, out=b), x, y), x, y)
        elif way == "closed over":
            work = lw.prepare(work)
        elif way == "graph":
            with lw.capture(stream) as graph:
                work()
            work = graph.replay
        with blocked(stream), stream:
            work()
            move({"input": x, "output": y}[moved])
            litter = torch.full((1 << 20,), 9.0)
        try:
            stream.synchronize()
        finally:
            assert (litter == 9).all()
        return y

    assert (run("input") == -1).all()
    with pytest.raises(RuntimeError, match="a result is lost: its tensor moved"):
        run("output")


def test_a_tensor_is_as_it_was_once_its_queued_work_is_done():
    shared, plain = torch.ones(3).share_memory_(), torch.ones(3)
    with lw.Stream() as stream:
        lw.neg(shared, out=plain)
        assert shared.is_shared()
    stream.synchronize()
    assert torch._lazy_clone(plain).tolist() == [-1] * 3


def test_an_overlapping_input_is_copied_in_stream_order():
    stream, a = lw.Stream(), np.zeros((300, 300))
    expected = np.arange(90_000.0).reshape(300, 300)
    with blocked(stream), stream:
        stream.call(np.copyto, a, expected)
        lw.add(a, a.T, out=a)
    stream.synchronize()
    np.testing.assert_array_equal(a, expected + expected.T)


def test_bad_calls_are_refused_at_once_and_host_errors_at_synchronize():
    stream, x = lw.Stream(), np.zeros(2)
    with stream:
        with pytest.raises(ValueError, match="does not broadcast"):
            lw.add(x, np.ones(3))
        stream.call(lambda: 1 / 0)
        stream.call(int, "second")
        lw.add(x, 1, out=x)
    with pytest.raises(ZeroDivisionError):
        stream.synchronize()
    stream.synchronize()
    assert (x == 1).all()


def test_a_host_function_may_call_kernels_but_not_queue_or_wait():
    stream, x = lw.Stream(), np.zeros(2)
    step = lw.prepare(lambda: None)
    with lw.capture(stream) as graph:
        step()
    stream.call(lw.add, x, 1, out=x)
    queuing = [step, graph.replay, lambda: stream.call(print), lambda: lw.prepare(print)]
    for action in [*queuing, stream.synchronize, step.context.close]:
        stream.call(action)
        graph.replay()
        with pytest.raises(RuntimeError, match="not allowed in a host function"):
            stream.synchronize()
    assert (x == 1).all()


def test_an_error_that_nobody_waits_for_is_printed():
    code = """
        import os
        os.dup2(1, 2)
        stream = lw.Stream()
        stream.call(lambda: int("lost"))
    """
    assert "invalid literal" in run_python(code)


@pytest.mark.parametrize(
    ("work", "words"),
    [
        ("stream.call(int, 'lost')", "invalid literal"),
        ("graph.replay()", "invalid literal"),
        ("lw.pow(x, x)", "negative"),
        ("step(x, x)", "negative"),
    ],
)
def test_an_error_that_comes_after_its_stream_was_dropped_is_printed(work, words):
    code = f"""
        import os, threading
        os.dup2(1, 2)
        stream, gate, x = lw.Stream(), threading.Event(), np.array([-1])
        step = lw.prepare(lw.pow, x, x)
        with lw.capture(other := lw.Stream()) as graph:
            other.call(int, "lost")
        stream.call(gate.wait)
        with stream:
            {work}
        del stream
        gate.set()
    """
    assert run_python(code).count(words) == 1


def test_one_tasks_stream_is_not_anothers():
    stream, inside, done = lw.Stream(), asyncio.Event(), asyncio.Event()

    async def holder():
        with blocked(stream), stream:
            inside.set()
            await done.wait()

    async def other():
        await inside.wait()
        result = lw.add(np.ones(1), 41).tolist()
        done.set()
        return result

    async def both():
        return await asyncio.gather(holder(), other())

    assert asyncio.run(both()) == [None, [42]]


def test_a_full_queue_waits_without_holding_the_gil():
    stream, x, seen = lw.Stream(), np.zeros(1), []
    gate = threading.Event()
    stream.call(gate.wait, 0.3)
    with stream:
        for _ in range(12_000):
            lw.add(x, 1, out=x)
            stream.call(lambda: seen.append(x[0]))
    stream.synchronize()
    assert seen == list(range(1, 12_001))


@pytest.mark.parametrize(
    ("action", "error", "words"),
    [
        (lambda: lw.Stream("tpu"), ValueError, "'tpu'; expected one of 'cpu', 'cuda', 'ascend'"),
        (lambda: lw.Stream("ascend:x"), ValueError, "the device is 'ascend:x'"),
        (lambda: lw.Stream("cuda:-1"), ValueError, "or a GPU's number"),
        (lambda: lw.Event(None), TypeError, "'device' is of type NoneType"),
        (lambda: lw.Stream().wait(None), TypeError, "expected a lanewise.Event"),
        (lambda: lw.Stream().call(3), TypeError, "callable"),
        (lambda: lw.Stream().synchronize(-1), ValueError, "'timeout' is -1"),
        (lambda: lw.Stream().synchronize(float("nan")), ValueError, "'timeout' is nan"),
        (lambda: lw.capture("cpu"), TypeError, "expected a lanewise.Stream"),
    ],
)
def test_bad_arguments(action, error, words):
    with pytest.raises(error, match=words):
        action()


def test_many_streams_and_programs_need_few_threads():
    code = """
        import glob
        x = np.zeros(4)
        steps = [lw.prepare(lambda x: lw.add(x, 1, out=x), x) for _ in range(300)]
        for step in steps:
            with lw.Stream() as stream:
                step(x)
            stream.synchronize()
        names = [open(path).read() for path in glob.glob("/proc/self/task/*/comm")]
        print(x[0], names.count("lanewise-stream\\n"))
    """
    assert run_python(code) == "300.0 3"


def test_queued_work_is_finished_at_exit():
    code = """
        import time
        stream = lw.Stream()
        stream.call(time.sleep, 0.2)
        with stream:
            y = lw.neg(np.ones(1))
        stream.call(print, y)
    """
    assert run_python(code) == "[-1.]"


def test_an_interrupt_ends_a_wait():
    code = """
        import signal, threading
        stream, gate = lw.Stream(), threading.Event()
        stream.call(gate.wait)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            stream.synchronize()
        except KeyboardInterrupt:
            gate.set()
        stream.synchronize()
        print("woken")
    """
    assert run_python(code) == "woken"


@pytest.mark.parametrize(
    "work",
    ["lw.add(x, 1, out=x)", "stream.call(np.add, x, 1, out=x)", "step(x)", "graph.replay()"],
)
def test_an_interrupt_ends_the_wait_for_a_full_queue(work):
    code = f"""
        import signal, threading
        stream, gate, x = lw.Stream(), threading.Event(), np.zeros(1)
        step = lw.prepare(lambda x: lw.add(x, 1, out=x), x)
        with lw.capture(stream) as graph:
            lw.add(x, 1, out=x)
        queued, seen = 0, []
        def interrupt_if_stuck(*_):
            seen.append(queued)
            if queued > 1000 and seen[-3:] == [queued] * 3:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt_if_stuck)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        stream.call(gate.wait, 60)
        with stream:
            try:
                while queued < 100_000:
                    {work}
                    queued += 1
            except KeyboardInterrupt:
                print(x[0])
            gate.set()
            {work}
        stream.synchronize()
        print(x[0] - queued)
    """
    assert run_python(code).split() == ["0.0", "1.0"]


def test_a_child_of_fork_uses_idle_streams_and_is_told_of_busy_ones():
    code = """
        import os, threading
        idle, busy, gate, x = lw.Stream(), lw.Stream(), threading.Event(), np.zeros(1 << 20)
        step = lw.prepare(lambda x: lw.add(x, 1, out=x), x)
        step(x)
        busy.call(gate.wait)
        if os.fork() == 0:
            with idle:
                step(x)
            idle.synchronize()
            try:
                busy.synchronize()
            except RuntimeError as error:
                print(x.min(), "forked" in str(error))
        else:
            gate.set()
            assert os.wait()[1] == 0
    """
    assert run_python(code) == "2.0 True"


@pytest.mark.parametrize("inside", ["stream", "capture", "prepare"])
def test_the_calls_of_a_child_of_fork_run_at_once(inside):
    code = f"""
        import multiprocessing
        stream, x = lw.Stream(), np.ones(2)
        step = lw.prepare(lw.neg, x)
        forks = multiprocessing.get_context("fork")
        child = forks.Process(target=lambda: print(lw.add(x, 41), step(x)))
        def fork():
            child.start()
            child.join()
            lw.neg(x)
        if {inside == "prepare"}:
            lw.prepare(fork)
        else:
            with lw.capture(stream) if {inside == "capture"} else stream:
                fork()
    """
    assert run_python(code) == "[42. 42.] [-1. -1.]"


def test_a_fork_during_another_threads_launch_never_hangs_the_child():
    code = """
        import os, signal, threading
        x, stop = np.zeros(4), threading.Event()
        step = lw.prepare(lambda x: lw.add(x, 1, out=x), x)
        def launch():
            while not stop.is_set():
                step(x)
        threading.Thread(target=launch).start()
        for _ in range(200):
            if os.fork() == 0:
                signal.alarm(30)
                try:
                    step(np.zeros(4))
                except RuntimeError as error:
                    os._exit("forked" not in str(error))
                os._exit(0)
            if os.wait()[1] != 0:
                print("failed")
                break
        stop.set()
    """
    assert run_python(code) == ""
