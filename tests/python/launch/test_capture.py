"""Graphs: of kernels, of host functions and of programs."""

import gc
import threading
import weakref

import numpy as np
import pytest
import torch

import lanewise as lw

from support import blocked, counting


def adder(x, context=None):
    """A program that adds a number to an array like `x`, by way of a temporary."""
    return lw.prepare(
        lambda x, n: lw.sub(x, lw.sub(lw.sub(x, x), n), out=x), x, 1.0, context=context
    )


def captured(stream, work, *args):
    with lw.capture(stream) as graph:
        work(*args)
    return graph


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("xp", [np, torch])
def test_a_framework_op_a_kernel_and_a_framework_op_all_replay(xp, prepared):
    stream = lw.Stream("cpu")
    x, y, z, w = (xp.zeros(5) for _ in range(4))

    def middle(y, z):
        lw.mul(y, 2, out=z)

    work = lw.prepare(middle, y, z) if prepared else middle
    with lw.capture(stream) as graph:
        assert stream.is_capturing()
        stream.call(xp.add, x, 1, out=y)
        work(y, z)
        stream.call(xp.negative, z, out=w)
    stream.synchronize()
    assert (w == 0).all()
    for value in (1, 5):
        x[:] = value
        graph.replay()
        stream.synchronize()
        assert (w == -2 * (value + 1)).all()


def test_a_kernels_very_first_call_is_captured_with_its_new_output():
    fresh = lw.pointwise(lambda x: x * 1234.5 + 0.25)
    stream, x = lw.Stream(), np.zeros(3)
    with counting() as moved, lw.capture(stream) as graph:
        y = fresh(lw.neg(x))
    assert moved["compiles"] >= 1
    x[:] = -2
    graph.replay()
    stream.synchronize()
    assert (y == 2469.25).all()


def test_a_replay_uses_the_captured_numbers_and_reads_a_0d_array_afresh():
    stream, x, rate = lw.Stream(), np.zeros(2), np.array(0.0)
    step = lw.prepare(lambda x, a, b: lw.fma(a, b, x, out=x), x, 0.0, rate)
    graph = captured(stream, step, x, 10.0, rate)
    step(np.zeros(2), 99.0, np.array(99.0))
    for rate[...] in (1, 2):
        graph.replay()
        stream.synchronize()
    assert (x == 30).all()


def test_warm_up_on_one_stream_and_capture_on_another():
    warm, other, x = lw.Stream(), lw.Stream(), np.zeros(4)
    step = adder(x)
    with blocked(warm):
        with warm:
            step(x, 1.0)
        graph = captured(other, step, x, 10.0)
        graph.replay()
        assert not other.query(), "one program's runs share its temporaries, and so take turns"
    other.synchronize()
    assert (x == 11).all()


def test_launch_a_prepare_b_capture_b():
    context, stream, x, y = lw.Context(), lw.Stream(), np.zeros(4), np.zeros(9)
    adder(x, context)(x, 1.0)
    captured(stream, adder(y, context), y, 2.0).replay()
    stream.synchronize()
    assert (x[0], y[0]) == (1, 2)


def test_a_still_running_then_capture_b_replay_b_and_eager_a():
    context, first, second, x, y = lw.Context(), lw.Stream(), lw.Stream(), np.zeros(4), np.zeros(9)
    a, b = adder(x, context), adder(y, context)
    with blocked(first):
        with first:
            a(x, 1.0)
        captured(second, b, y, 2.0).replay()
        second.synchronize()
        assert (x[0], y[0]) == (0, 2)
        with second, pytest.raises(RuntimeError, match="previous caller stream is still busy"):
            a(x, 100.0)
        with first:
            a(x, 10.0)
    first.synchronize()
    assert (x == 11).all()


def test_a_graph_for_each_shape_bucket_on_one_context():
    context, stream, rng = lw.Context(), lw.Stream(), np.random.default_rng(0)
    buckets = [np.zeros(size) for size in (0, 8, 513, 300_000)]
    steps = [adder(x, context) for x in buckets]
    graphs = [captured(stream, step, x, 1.0) for step, x in zip(steps, buckets, strict=True)]
    expected = [0] * len(buckets)
    for turn in range(300):
        i = turn % 2 + 1 if turn < 20 else rng.integers(len(buckets))
        if turn < 40 or rng.random() < 0.7:
            graphs[i].replay()
            expected[i] += 1
        else:
            with stream:
                steps[i](buckets[i], 1000.0)
            expected[i] += 1000
    stream.synchronize()
    assert all((x == total).all() for x, total in zip(buckets, expected, strict=True))


def test_graphs_of_one_program_take_turns_across_streams():
    streams, arrays = [lw.Stream() for _ in range(3)], [np.zeros(100_000) for _ in range(3)]
    step = adder(arrays[0])
    graphs = [captured(streams[i], step, arrays[i], i + 1.0) for i in range(3)]
    for graph in graphs * 50:
        graph.replay()
    for i in range(3):
        streams[i].synchronize()
        assert (arrays[i] == 50 * (i + 1)).all()


def test_a_kept_caller_stream_makes_the_replay_do_nothing():
    kept, capturing, x = lw.Stream(), lw.Stream(), np.zeros(1)
    step = adder(x)
    with lw.capture(capturing) as graph:
        capturing.call(lambda: None)
        with kept:  # As a launcher would that had kept its stream from the warm-up.
            step(x, 1.0)
    kept.synchronize()
    graph.replay()
    capturing.synchronize()
    assert x == 1


def test_a_replay_goes_to_the_given_stream_or_the_current_one():
    home, other, x = lw.Stream(), lw.Stream(), np.zeros(1)
    graph = captured(home, lambda: lw.add(x, 1, out=x))
    with blocked(home):
        graph.replay(other)
        with other:
            graph.replay()
        other.synchronize()
        assert x == 2


def test_capture_follows_a_fork_and_a_join():
    main, side, x, y = lw.Stream(), lw.Stream(), np.ones(2), np.zeros(2)
    met = threading.Barrier(2, timeout=60)
    with lw.capture(main) as graph:
        side.wait(main)
        side.call(met.wait)
        main.call(met.wait)
        with side:
            doubled = lw.mul(x, 2)
        tripled = lw.mul(x, 3)
        main.wait(side)
        lw.add(doubled, tripled, out=y)
    graph.replay()
    main.synchronize()
    assert (y == 5).all()


def test_a_host_functions_error_is_raised_by_the_stream_that_replays_it():
    home, other = lw.Stream(), lw.Stream()
    captured(home, home.call, lambda: 1 / 0).replay(other)
    home.wait(other)
    home.call(int)
    home.synchronize()
    with pytest.raises(ZeroDivisionError):
        other.synchronize()


def test_one_program_on_two_branches_of_a_capture_takes_turns():
    main, side, x, y = lw.Stream(), lw.Stream(), np.zeros(4), np.zeros(4)
    step = adder(x)
    with lw.Trace() as trace, lw.capture(main) as graph:
        side.wait(main)
        step(x, 1.0)
        with side:
            step(y, 2.0)
        main.wait(side)
    assert str(trace).count("wait earlier run") == 1
    for _ in range(2000):
        graph.replay()
    main.synchronize()
    assert (x[0], y[0]) == (2000, 4000)


def test_a_refused_launch_does_not_wait_for_a_replay():
    first, second, x = lw.Stream(), lw.Stream(), np.zeros(4)
    step = adder(x)
    graph = captured(first, step, x, 1.0)
    with blocked(first), first:
        step(x, 1.0)
        graph.replay()
        with second, pytest.raises(RuntimeError, match="still busy"):
            step(x, 1.0)
        assert second.query()


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("move", [lambda x: x.resize_(1 << 20), torch.Tensor.share_memory_])
def test_a_replay_is_refused_once_a_captured_tensor_has_moved(move, prepared):
    stream, x = lw.Stream(), torch.zeros(3)
    graph = captured(stream, adder(x) if prepared else lw.add, x, 1.0)
    move(x)
    with pytest.raises(RuntimeError, match="a captured tensor has moved"):
        graph.replay()


def test_a_graph_keeps_the_scratch_that_it_shared_with_a_destroyed_one():
    stream, x, y = lw.Stream(), np.zeros(1 << 18), np.zeros(1 << 18)
    step = adder(x)
    first, second = captured(stream, step, x, 1.0), captured(stream, step, y, 2.0)
    step.close()
    step.context.close()
    del first, step
    gc.collect()
    litter = [lw.add(x, 7) for _ in range(8)]
    second.replay()
    stream.synchronize()
    assert (y == 2).all()
    assert (x == 0).all()
    assert all((array == 7).all() for array in litter)


@pytest.mark.parametrize("prepared", [False, True])
def test_a_graph_holds_its_arrays_until_its_last_replay_has_ended(prepared):
    stream, x = lw.Stream(), np.zeros(3)
    watched = weakref.ref(x)
    work = adder(x) if prepared else lw.add
    graph = captured(stream, work, x, 1.0)
    del x
    with blocked(stream):
        graph.replay()
        graph.close()
        assert watched() is not None
    stream.synchronize()
    assert watched() is None
    with pytest.raises(RuntimeError, match="the graph is closed"):
        graph.replay()


def test_dropping_a_graph_frees_its_arrays():
    x = np.zeros(3)
    watched, graph = weakref.ref(x), captured(lw.Stream(), lw.neg, x)
    del x, graph
    assert watched() is None


def test_garbage_that_is_collected_during_a_capture_leaves_it_valid():
    stream, x = lw.Stream(), np.zeros(3)
    formula, step, side = lw.pointwise(lambda x: x + 1), adder(x), lw.Stream()
    garbage = [captured(stream, adder(x), x, 5.0), adder(x), lw.Context(), lw.Event()]
    with lw.capture(stream) as graph:
        side.wait(stream)
        with side:
            formula(x, out=x)
            step(x, 10.0)
        stream.wait(side)
        step.close()
        del garbage, formula, step, side
        gc.collect()
    graph.replay()
    stream.synchronize()
    assert (x == 11).all()


def test_after_an_exception_in_a_capture_an_eager_call_and_a_new_capture_work():
    stream, side, x = lw.Stream(), lw.Stream(), np.zeros(3)
    step, graph = adder(x), lw.capture(stream)

    def fail():
        with graph:
            step(x, 100.0)
            side.wait(stream)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with pytest.raises(RuntimeError, match="capture failed"):
        graph.replay()
    step(x, 1.0)
    captured(side, step, x, 10.0).replay()
    side.synchronize()
    assert (x == 11).all()


def test_an_unjoined_stream_and_an_empty_capture_are_errors():
    stream, side, x = lw.Stream(), lw.Stream(), np.zeros(3)
    with pytest.raises(RuntimeError, match="left unjoined"):
        captured(stream, lambda: (side.wait(stream), side.call(print)))
    with pytest.raises(RuntimeError, match="no work was captured"):
        captured(stream, np.add, x, 1)
    captured(stream, lw.neg, np.zeros(0)).replay()
    for each in (stream, side):
        each.synchronize()


def test_what_is_refused_under_capture_leaves_the_capture_usable():
    stream, other, x = lw.Stream(), lw.Stream(), np.zeros(3)
    step, closed, outside, foreign = adder(x), adder(x), other.record(), lw.Event()
    closed.close()
    warm = adder(x)
    with stream:  # A launch from another stream must then ask whether this one has ended.
        warm(x, 0.0)
    stream.synchronize()

    def launch_outside_the_capture():
        with other:
            warm(x, 0.0)

    earlier = captured(other, lambda: (lw.neg(x), other.record(foreign)))
    with lw.capture(stream) as graph:
        step(x, 1.0)
        for action, words in [
            (lambda: adder(x), "prepare: that is not allowed under capture"),
            (launch_outside_the_capture, "not allowed under capture"),
            (lw.Context, "not allowed under capture"),
            (step.context.close, "not allowed under capture"),
            (stream.synchronize, "not allowed under capture"),
            (other.query, "not allowed under capture"),
            (outside.query, "not allowed under capture"),
            (earlier.replay, "not allowed under capture"),
            (graph.replay, "capture has not ended"),
            (graph.close, "not allowed under capture"),
            (lambda: stream.wait(outside), "event recorded outside it"),
            (lambda: stream.wait(foreign), "recorded in another capture"),
            (lambda: captured(stream, print), "capturing already"),
            (lambda: captured(other, step, x, 1.0), "in use by a capture"),
            (lambda: closed(x, 1.0), "the program is closed"),
            (lambda: step(x[:2], 1.0), "has shape"),
        ]:
            with pytest.raises((RuntimeError, ValueError), match=words):
                action()
        step(x, 10.0)
    graph.replay()
    stream.synchronize()
    assert (x == 11).all()
    with pytest.raises(RuntimeError, match="recorded in a capture"):
        foreign.synchronize()
