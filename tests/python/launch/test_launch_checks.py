"""A launch checks each fact about its arguments and its closure that `prepare` built in."""

import functools
import types

import numpy as np
import pytest
import torch

import lanewise as lw


def test_extra_arguments_items_and_dimensions_are_refused():
    x = np.ones((2, 2))
    step = lw.prepare(lambda xs: lw.neg(xs[0]), [x])
    for args, error, words in [
        (([x], x), TypeError, "takes 1 arguments, but 2"),
        (([x, x],), ValueError, "has 2 items"),
        (([x[..., None]],), ValueError, r"has shape \(2, 2, 1\)"),
        (([np.ones((4, 2))[::2]],), ValueError, "has another layout"),
        (([x[:, ::-1]],), ValueError, "has another layout"),
    ]:
        with pytest.raises(error, match=words):
            step(*args)
    with pytest.raises(TypeError, match="takes no keyword"):
        step([x], out=x)


@pytest.mark.parametrize("rows", [0, 1])
def test_a_stride_that_reaches_no_element_may_differ(rows):
    step = lw.prepare(lw.neg, torch.ones(rows, 3))
    assert step(torch.ones(2, 9)[:rows, :3]).tolist() == [[-1] * 3] * rows


def test_a_read_only_name_for_an_array_that_is_written():
    def names():
        x = np.ones(2)
        return np.broadcast_to(x, 2), x

    step = lw.prepare(lambda a, b: lw.neg(a, out=b), *names())
    assert step(*names()).tolist() == [-1, -1]


def test_a_launch_after_a_refused_launch_uses_its_own_arrays():
    x, y, other = np.ones(2), np.zeros(2), np.full(2, 5.0)
    step = lw.prepare(lambda a, b: lw.neg(a, out=b), x, y)
    fresh = lw.prepare(lw.add, x, y)
    for program, wanted in [(step, -1), (fresh, 0)]:
        program(x, y)
        with pytest.raises(ValueError, match="aliases"):
            program(other, other)
        assert program(x, y).tolist() == [wanted] * 2


def test_an_argument_may_not_become_an_array_that_it_closes_over():
    w = np.ones(3)
    step = lw.prepare(lambda x: lw.neg(w[::-1], out=x), np.ones(3))
    with pytest.raises(ValueError, match="aliases an array that is not an argument"):
        step(w)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda w: setattr(w, "data", w.data.view(torch.int32)), "another layout or dtype"),
        (lambda w: w.resize_(1, 2), "another layout or dtype"),
        (lambda w: w.t_(), "another layout or dtype"),
    ],
)
def test_a_tensor_that_it_closes_over_must_keep_its_form(change, words):
    w = torch.ones(2, 2)
    step = lw.prepare(lambda: lw.neg(w))
    change(w)
    with pytest.raises(ValueError, match=words):
        step()


def test_an_array_that_it_writes_must_stay_writable():
    w = np.ones(2)
    step = lw.prepare(lambda: lw.neg(w, out=w))
    w.flags.writeable = False
    with pytest.raises(ValueError, match="is read-only"):
        step()


def test_a_number_that_a_kernel_cannot_take_is_refused():
    x = np.ones(2, np.float32)
    for function, sample, number in [
        (lw.mul, 0.5, np.float64(0.5)),
        (lambda x, k: lw.mul(x[:0].astype(np.int8), k), 2, 0.5),
    ]:
        with pytest.raises(TypeError, match="but the program was prepared for"):
            lw.prepare(function, x, sample)(x, number)
    with pytest.raises(OverflowError):
        lw.prepare(lw.add, x[:0].astype(np.int8), 1)(x[:0].astype(np.int8), 300)


def test_a_launch_takes_the_callers_floating_point_mode():
    x = torch.full((2,), 1e-30)
    step = lw.prepare(lw.mul, x, 1e-10)
    for is_flushed in (False, True):
        torch.set_flush_denormal(is_flushed)
        try:
            with lw.Trace():
                got, wanted = step(x, 1e-10), lw.mul(x, 1e-10)
        finally:
            torch.set_flush_denormal(False)
        assert torch.equal(got, wanted)


def test_a_host_function_may_not_launch():
    stream = lw.Stream()
    stream.call(lw.prepare(lw.neg, np.ones(2)), np.ones(2))
    with pytest.raises(RuntimeError, match="not allowed in a host function"):
        stream.synchronize()


def test_the_guards_of_the_function_and_of_its_formulas_keep_their_names():
    own, its = types.SimpleNamespace(a=1.0), types.SimpleNamespace(b=2.0)
    scale = lw.pointwise(lambda x, s: x * s.b)
    step, x = lw.prepare(lambda x: scale(x + own.a, its), np.ones(2)), np.ones(2)
    assert step(x).tolist() == [4, 4]
    its.b = 3.0
    with pytest.raises(RuntimeError, match=r"s\.b has changed"):
        step(x)


def test_what_it_stores_outside_is_read_again():
    state, last = types.SimpleNamespace(), 1

    def function(x):
        nonlocal last
        state.rate = getattr(state, "rate", 2)
        last = 3
        return x * state.rate + latest()

    def latest():
        return last

    with pytest.raises(TypeError, match="is different each time"):
        lw.prepare(function, np.ones(2))


@pytest.mark.parametrize(
    ("read", "change"),
    [
        (lambda s: s.count("a"), lambda s: setattr(s, "count", "aaa".count)),
        (lambda s: s.cached(), lambda s: (s.items.append(1), s.cached.cache_clear())),
        (lambda s: np.size(s.queue), lambda s: s.queue.append(1)),
        (lambda s: s.w.numpy()[:1].size, lambda s: setattr(s.w, "data", torch.ones(2))),
    ],
)
def test_what_a_library_was_asked_is_asked_again(read, change):
    state = types.SimpleNamespace(count="a".count, items=[], queue=bytearray(2), w=torch.ones(2))
    state.cached = functools.cache(lambda: len(state.items))
    step = lw.prepare(lambda x: x + read(state), np.ones(2))
    step(np.ones(2))
    change(state)
    with pytest.raises(RuntimeError, match="has changed since"):
        step(np.ones(2))
