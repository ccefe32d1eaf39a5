"""What `prepare` records, and what a launch takes, does and returns."""

import collections
import json
import math
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw

from strategies import fewer
from support import assert_same, blocked, counting, run_python


@lw.pointwise
def adamw(p, g, m, v, rate, first, second):
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return p * (1 - rate * 0.01) - rate / first * m / (lw.sqrt(v) / second + 1e-8), m, v


def test_an_adamw_step_matches_pytorchs():
    def update(params, grads, means, squares, rate, step):
        for p, g, m, v in zip(params, grads, means, squares, strict=True):
            adamw(p, g, m, v, rate, 1 - 0.9**step, lw.sqrt(1 - 0.999**step), out=(p, m, v))

    torch.manual_seed(0)
    ours = [torch.randn(shape, requires_grad=True) for shape in [(), (3, 5), (0,), (700, 300)] * 5]
    theirs = [p.detach().clone() for p in ours]
    state = [[torch.zeros_like(p) for p in ours] for _ in range(2)]
    optimiser = torch.optim.AdamW(theirs)
    with torch.no_grad():
        program = lw.prepare(update, ours, [torch.ones_like(p) for p in ours], *state, 1.0, 1)
        for step in range(1, 5):
            optimiser.param_groups[0]["lr"] = 0.1 / step
            for p in theirs:
                p.grad = torch.randn_like(p)
            optimiser.step()
            with counting() as moved:
                program(ours, [p.grad for p in theirs], *state, 0.1 / step, step)
            assert (moved["compiles"], moved["plan_misses"]) == (0, 0)
    torch.testing.assert_close(ours, theirs)
    with pytest.raises(ValueError, match=r"'params\[0\]' requires a gradient"):
        program(ours, theirs, *state, 0.1, 5)


def views_of(base, size):
    """Arrays of one size: apart, equal, overlapping, reversed and interleaved."""
    starts = [0, 0, size // 2, size, 2 * size]
    shifted = [base[start : start + size] for start in starts]
    return [*shifted, shifted[3][::-1], base[3 * size :: 2], base[3 * size + 1 :: 2]]


mix = lw.pointwise(lambda a, b, n: a * 3 + b + n)
CALLS = st.lists(st.tuples(*[st.integers(0, 30)] * 3, st.booleans()), min_size=1, max_size=25)


@fewer
@given(CALLS, st.sampled_from([2, 700, 9_000, 140_000]), st.booleans())
def test_a_random_program_does_what_its_calls_do_one_by_one(calls, size, closes_over):
    def function(arrays, n):
        known = [*arrays]
        for a, b, out, fresh in calls:
            inputs = (known[a % len(known)], known[b % len(known)], n + a)
            result = mix(*inputs, out=None if fresh else known[out % len(known)])
            known += [result] if fresh else []
        return known[-1]

    start = np.arange(5 * size)
    ours, expected = start.copy(), start.copy()
    if closes_over:
        step = lw.prepare(lambda n: function(views_of(ours, size), n), 0)
    else:
        step = lw.prepare(function, views_of(start, size), 0)
    assert_same(start, expected)
    for n in (1, 2):
        returned = step(n) if closes_over else step(views_of(ours, size), n)
        assert_same(returned, function(views_of(expected, size), n))
        assert_same(ours, expected)


@pytest.mark.parametrize(
    "derive",
    [
        lambda a, n: (1 - a**n) ** 0.5 / -n,
        lambda a, n: 7 // n + n % 2 - (n << 1 | 1) + abs(a),
        lambda a, n: divmod(n, 2)[1] + divmod(7, a)[0],
        lambda a, n: np.float32(2) * a,
        lambda a, n: np.cos(a) if isinstance(a, float) else 0,
        lambda a, n: lw.where(n > 2, a, lw.clamp(a, max=0.3)),
        lambda a, n: lw.pointwise(lambda x, *, y: (x + y, x * y))(a, y=n)[1],
        lambda a, n: (a * 0.0) * (a * -0.0),
    ],
)
def test_arithmetic_on_numbers_is_redone_as_python_does_it(derive):
    def function(x, a, n):
        return lw.mul(x, derive(a, n)), derive(a, n)

    x = np.ones(2, np.float32)
    step = lw.prepare(function, x, 0.5, 1)
    for numbers in [(0.75, 2), (0.125, 3)]:
        (array, number), expected = step(x, *numbers), function(x, *numbers)
        assert_same(array, expected[0])
        assert (number, type(number)) == (expected[1], type(expected[1]))


@pytest.mark.parametrize("xp", [np, torch])
def test_a_number_may_change_its_kind_if_the_kernels_stay_the_same(xp):
    x = xp.ones(2, dtype=xp.float32)
    step = lw.prepare(lw.mul, x, 0.5)
    for number in (3, True, np.float32(0.1), 2**70, 0.1, *([np.float64(0.1)] * (xp is torch))):
        assert_same(step(x, number), lw.mul(x, number))
    counts = xp.ones(2, dtype=xp.int32)
    with pytest.raises(TypeError, match=r"'other' is a float, but .* for an integer"):
        lw.prepare(lw.mul, counts, 2)(counts, 0.5)


def test_a_bad_number_is_refused_before_any_kernel_runs():
    def function(x, n):
        lw.add(x, 1, out=x)
        lw.add(x, 600 // n, out=x)

    x = np.zeros(2, np.uint8)
    step = lw.prepare(function, x, 100)
    with pytest.raises(ZeroDivisionError):
        step(x, 0)
    with pytest.raises(OverflowError, match=r"function: add: .*300"):
        step(x, 2)
    step(x, 6)
    assert (x == 101).all()


@pytest.mark.parametrize("xp", [np, torch])
def test_it_returns_what_the_function_did(xp):
    pair = collections.namedtuple("pair", "x y")

    def function(given, dtype):
        y = lw.cast(lw.add(given.x, given.y[0]), dtype)
        assert (y.shape, y.ndim, y.dtype) == ((3, 2), 2, dtype)
        return {"new": y, "rest": pair(given.x, [y, None])}

    step = lw.prepare(function, pair(xp.ones((2, 3)).T, [1]), xp.int32)
    x = xp.zeros((2, 3)).T
    result = step((x, (4,)), xp.int32)
    assert_same(result["new"], xp.full((3, 2), 4, dtype=xp.int32))
    assert np.asarray(result["new"]).flags.f_contiguous
    assert result["rest"].x is x
    assert result["rest"].y[0] is result["new"]


def test_an_array_that_it_closes_over_stays_when_an_equal_argument_moves():
    w = np.ones(3)
    step = lw.prepare(lambda x: lw.add(x, w), w)
    with pytest.raises(ValueError, match="'x' does not alias an array that is not an argument"):
        step(np.zeros(3))
    w += 1
    assert (step(w) == 4).all()


def test_a_tensor_that_it_closes_over_must_keep_its_memory():
    w = torch.ones(3)
    step = lw.prepare(lambda: lw.neg(w, out=w))
    w.unsqueeze_(0)
    with pytest.raises(ValueError, match="has been given another layout"):
        step()
    w.resize_(100_000)
    with pytest.raises(ValueError, match="has been given other memory"):
        step()


def test_written_tensors_get_a_new_version_at_each_launch_and_not_at_prepare():
    x, y, w = torch.ones(3), torch.ones(3), torch.ones(3)
    step = lw.prepare(lambda x, y: (lw.neg(x, out=y), lw.neg(x, out=w)), x, y)
    assert [t._version for t in (x, y, w)] == [0, 0, 0]
    step(x, y)
    assert [t._version for t in (x, y, w)] == [0, 1, 1]


def update(xs, y, rate, mode):
    for x in xs:
        lw.fma(y, rate, x, out=x)


def read_only(x):
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda a, b, y: ([a, b], y, 1.0), TypeError, "takes 4 arguments, but 3"),
        (lambda a, b, y: ([a], y, 1.0, "m"), ValueError, "'xs' has 1 items, .* for 2"),
        (lambda a, b, y: (a, y, 1.0, "m"), TypeError, "'xs' is of type .*ndarray, .* for a list"),
        (lambda a, b, y: ([a, b[:1]], y, 1.0, "m"), ValueError, r"'xs\[1\]' has shape \(1, 2\)"),
        (lambda a, b, y: ([a, b.T], y, 1.0, "m"), ValueError, r"'xs\[1\]' has another layout"),
        (lambda a, b, y: ([a, b], y.astype("f"), 1.0, "m"), TypeError, "'y' has dtype float32"),
        (lambda a, b, y: ([a, b], torch.tensor(y), 1.0, "m"), TypeError, "'y' .* a NumPy array"),
        (lambda a, b, y: ([a, b], 1.0, 1.0, "m"), TypeError, "'y' is of type float"),
        (lambda a, b, y: ([a, b], y, y, "m"), TypeError, "'rate' .* for a number"),
        (lambda a, b, y: ([a, b], y, 1.0, "n"), ValueError, "'mode' is 'n', .* for 'm'"),
        (lambda a, b, y: ([a, read_only(b)], y, 1.0, "m"), ValueError, r"'xs\[1\]' is read-only"),
        (lambda a, b, y: ([a, a], y, 1.0, "m"), ValueError, r"'xs\[0\]' aliases .*'xs\[1\]'"),
        (lambda a, b, y: ([a, b], b[1], 1.0, "m"), ValueError, r"'xs\[1\]' aliases argument 'y'"),
    ],
)
def test_a_call_that_differs_is_refused_by_name(change, error, words):
    a, b, y = np.zeros((2, 2)), np.zeros((2, 2)), np.ones(2)
    step = lw.prepare(update, [a, b], y, 0.5, "m")
    with pytest.raises(error, match=f"update: .*{words}"):
        step(*change(a, b.view(), y))
    assert not a.any()
    step([b, a], read_only(y), 2.0, "m")
    assert (a == 2).all()


def test_arguments_that_aliased_must_alias_in_the_same_way():
    x, y = np.arange(6.0), np.arange(6.0)
    same = lw.prepare(lambda a, b: lw.neg(a, out=b), x, x)
    with pytest.raises(ValueError, match="'b' does not alias argument 'a' as it did"):
        same(x, y)
    shifted = lw.prepare(lambda a, b: lw.neg(a, out=b), x[:4], x[1:5])
    with pytest.raises(ValueError, match="'a' does not alias argument 'b' as it did"):
        shifted(x[:4], x[2:])
    shifted(y[1:5], y[2:])
    assert y.tolist() == [0, 1, -1, -2, -3, -4]

    apart = lw.prepare(lambda a, b: lw.neg(a, out=b), x[::2], y[::2])
    apart(x[::2], x[1::2])
    assert x.tolist() == [0, 0, 2, -2, 4, -4]


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x[:4], x[3:7]),
        lambda x: (x[:4], x[6:2:-1]),
        lambda x: (x[::4], x[1:3], x[8:9]),
    ],
    ids=["the last byte", "reversed", "past a third"],
)
def test_a_new_alias_is_found_wherever_it_lies(views):
    def new():
        return views(np.zeros(12, np.uint8))

    step = lw.prepare(lambda xs: None, [new()[i] for i in range(len(new()))])
    with pytest.raises(ValueError, match=r"'xs\[0\]' aliases"):
        step(new())


def test_arguments_may_alias_in_any_order_of_their_addresses():
    def windows(x):
        return [x[start : start + 4] for start in (3, 2, 1, 0)]

    step = lw.prepare(lambda xs: lw.add(xs[0], xs[3]), windows(np.zeros(7)))
    assert step(windows(np.arange(7.0))).tolist() == [3, 5, 7, 9]


def test_arrays_that_it_closes_over_and_only_reads_do_not_count_as_aliased_pairs():
    x, total = np.ones(3000), np.zeros(1500)
    windows = [x[start : start + 1500] for start in range(1500)]
    lw.prepare(lambda: [lw.add(total, window, out=total) for window in windows])()
    assert (total == 1500).all()
    with pytest.raises(ValueError, match="past the limit of 1000000 pairs that overlap"):
        lw.prepare(lambda windows: None, windows)


def test_the_columns_of_one_matrix_are_not_compared_in_pairs():
    """Their five billion pairs would take minutes."""
    matrix = np.ones((3, 100_000))
    step = lw.prepare(lambda xs: lw.neg(xs[7], out=xs[-1]), list(matrix.T))
    step(list(matrix.T[::-1]))
    assert np.flatnonzero((matrix == -1).all(0)).tolist() == [0]


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_new_alias_is_found_among_many_interleaved_arrays(width, direction):
    row = 40 * width
    memory = np.zeros(5 * row)

    def block(start):
        return memory[start : start + 4 * row].reshape(4, row)[::direction, :width][:, ::direction]

    for first in range(0, row // 2, 7):
        blocks = [block(first + start) for start in range(0, row // 2, width)]
        step = lw.prepare(lambda xs, y: None, blocks, block(first + row // 2))
        for start in range(row):
            other = block(start)
            if any(np.shares_memory(other, x) for x in blocks):
                with pytest.raises(ValueError, match="alias"):
                    step(blocks, other)
            else:
                step(blocks, other)


def test_arrays_at_one_address_keep_their_own_dtypes_and_layouts():
    x = np.arange(4, dtype=np.int32).reshape(2, 2) - 2
    views = [x, x.T, x[:1], x.view(np.uint32)]
    step = lw.prepare(lambda views: [lw.add(view, 0.5) for view in views], views)
    for result, view in zip(step(views), views, strict=True):
        assert_same(result, view + 0.5)


def test_calls_share_their_numbers_only_if_those_are_the_same():
    def function(x, a, b):
        products = [lw.mul(x, number) for number in (a, b, 1j, 2j, 1 + 2j)]
        return [*products, lw.pointwise(lambda x, n: x * -n)(x, a)]

    x = np.ones(2, np.complex64)
    results = lw.prepare(function, x, 0j, 0j)(x, 3j, 4j)
    assert [result[0] for result in results] == [3j, 4j, 1j, 2j, 1 + 2j, -3j]


@pytest.mark.parametrize("size", [3, 1 << 17])
@pytest.mark.parametrize("xp", [np, torch])
def test_a_result_lasts_while_it_or_a_view_of_it_is_held(xp, size):
    x = xp.ones(size)
    step = lw.prepare(lambda x: lw.mul(x, 2), x)
    for keep in (lambda y: y, lambda y: y[1:], np.asarray, torch.from_dlpack):
        kept = [keep(step(x * k)) for k in (1, 2, 3)]
        assert [y[-1] for y in kept] == [2, 4, 6]
    assert (step(step(step(x))) == 8).all()


@pytest.mark.parametrize("xp", [np, torch])
def test_each_queued_or_captured_launch_has_results_of_its_own(xp):
    x, stream = xp.ones(3), lw.Stream()
    step = lw.prepare(lambda x: lw.mul(x, 2), x)
    with blocked(stream), stream:
        queued = [step(x), step(step(x)), step(step(step(x)))]
    stream.synchronize()
    with lw.capture(stream) as graph:
        captured = [step(x), step(step(x))]
    direct = step(x)
    x *= 10
    graph.replay()
    stream.synchronize()
    assert [y[0] for y in (*queued, *captured, direct)] == [2, 4, 8, 20, 40, 2]


@pytest.mark.parametrize("xp", [np, torch])
def test_a_steady_loop_reuses_the_memory_of_dropped_results(xp):
    y, addresses = xp.zeros(1 << 17), set()
    step = lw.prepare(lambda y: lw.add(y, 1), y)
    for _ in range(50):
        y = step(y)
        addresses.add(np.asarray(y).ctypes.data)
    assert (y == 50).all()
    assert len(addresses) == 2


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x, a: float(a),
        lambda x, a: math.sqrt(a + 1),
        lambda x, a: 1 if a > 0 else 2,
        lambda x, a: max(a, 1),
        lambda x, a: x.swapaxes(0, a),
    ],
)
def test_a_stand_in_number_has_no_value(misuse):
    with pytest.raises((TypeError, AttributeError), match="a stand-in"):
        lw.prepare(misuse, np.ones(2), 1.0)
    assert lw.neg(np.ones(1)) == -1


def test_a_stand_in_cannot_escape():
    kept = []
    lw.prepare(lambda x, a: kept.extend([x, a, lw.neg(x)]), np.ones(2), 1.0)
    x, a, y = kept
    for use in (lambda: lw.neg(x), lambda: lw.neg(y), lambda: a + 1, lambda: lw.add(np.ones(1), a)):
        with pytest.raises(TypeError, match="outside the prepare"):
            use()
        with pytest.raises(TypeError, match="outside the prepare"):
            lw.prepare(use)
    for escaped in kept:
        with pytest.raises(TypeError, match="prepare"):
            lw.prepare(lambda escaped=escaped: escaped)


def test_only_kernel_calls_can_be_part_of_a_program():
    stream, other = lw.Stream(), lw.prepare(lambda: None)
    with lw.capture(stream) as graph:
        other()
    actions = [other, graph.replay, stream.record, stream.synchronize, lambda: stream.call(print)]
    for action in [*actions, lambda: lw.prepare(print), lw.capture(stream).__enter__]:
        with pytest.raises(RuntimeError, match="cannot be part of a prepared program"):
            lw.prepare(action)


def test_bad_arguments_of_prepare():
    looped = []
    looped.append(looped)
    for args, error, words in [
        ((3,), TypeError, "takes a function"),
        ((lambda x: x, {}), TypeError, "argument 'x' is of type dict"),
        (
            (lambda *xs: xs, 1, [np.ones(1, object)]),
            TypeError,
            r"'xs\[1\]\[0\]' has dtype object",
        ),
        ((lambda x: x, looped), ValueError, "past the limit of 32"),
        ((object,), TypeError, "could not make again"),
        ((lambda: looped,), ValueError, "past the limit of 32"),
        ((lw.neg, np.broadcast_to(0.0, 1 << 45)), MemoryError, "too many to allocate"),
    ]:
        with pytest.raises(error, match=words):
            lw.prepare(*args)


def test_arguments_live_while_a_launch_is_queued_and_no_longer():
    stream, arrays = lw.Stream(), [np.ones(3) for _ in range(10)]
    watched = [weakref.ref(x) for x in arrays]
    step = lw.prepare(lambda x: lw.neg(x, out=x), arrays[0])
    with blocked(stream), stream:
        while arrays:
            step(arrays.pop())
        assert all(ref() is not None for ref in watched)
    stream.synchronize()
    assert all(ref() is None for ref in watched)


def test_large_temporaries_are_reused():
    code = """
        def chain(x):
            y = x
            for _ in range(100):
                y = lw.add(y, 1)
            return y
        x = np.zeros(1 << 21)
        least = lw.prepare(chain, x)(x).min()
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        print(least, peak >> 10 < 400)
    """
    assert run_python(code) == "100.0 True"


def test_a_large_temporary_is_not_reused_while_a_kernel_needs_it():
    def function(x, transposed):
        kept = lw.neg(x)
        crossed = lw.add(x, lw.neg(transposed))
        return lw.add(kept, crossed)

    x = np.arange(512 * 512, dtype=np.float32).reshape(512, 512) + 1
    assert_same(lw.prepare(function, x, x.T)(x, x.T), -x.T)


def test_one_program_from_many_threads():
    step = lw.prepare(lambda x, n: lw.add(lw.add(x, n), n, out=x), np.zeros(50_000), 0)

    def work(n):
        x = np.zeros(50_000)
        for _ in range(50):
            step(x, n)
        return (x == 100 * n).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


def test_a_launch_waits_for_a_replay_of_its_program():
    x, stream = np.ones(4), lw.Stream()
    step = lw.prepare(lambda x, k: lw.add(lw.mul(x, 2), k, out=x), x, 0.0)
    with lw.capture(stream) as graph:
        step(x, 0.0)
    with ThreadPoolExecutor(1) as pool:
        with blocked(stream):
            graph.replay()
            launch = pool.submit(step, x, 1.0)
            with pytest.raises(TimeoutError):
                launch.result(0.05)
        launch.result()
    assert x[0] == 5
    step(x, 1.0)
    assert x[0] == 11


@pytest.mark.parametrize("xp", [np, torch])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_launch_at_once_gives_what_a_submit_does(xp, threads):
    """Kernels of each size: in a piece with others, in several pieces, and in a launch alone."""
    sizes, config = [7] * 300 + [3000] * 9 + [50_000] * 3 + [1_000_000], lw.Config(threads=threads)

    def work(arrays, k):
        for x in arrays:
            lw.add(lw.mul(x, k, config=config), x, out=x, config=config)

    arrays = [xp.arange(size, dtype=xp.float64) for size in sizes]
    step = lw.prepare(work, arrays, 1.0)
    step(arrays, 2.0)
    with lw.Trace():
        step(arrays, 4.0)
    assert all((x == 15 * xp.arange(len(x))).all() for x in arrays)


def test_a_launch_at_once_raises_the_fault_of_any_kernel_and_stops():
    def work(arrays, last):
        quotients = [lw.floor_divide(6, x) for x in arrays]
        lw.add(quotients[-1], 0, out=last)

    arrays, last = (
        [torch.ones(2000, dtype=torch.int64) for _ in range(40)],
        torch.zeros(2000).long(),
    )
    step = lw.prepare(work, arrays, last)
    arrays[-1][-1] = 0
    with pytest.raises(RuntimeError, match=r"^work: .*ZeroDivisionError"):
        step(arrays, last)
    assert not last.any()
    arrays[-1][-1] = 1
    step(arrays, last)
    assert (last == 6).all()


def test_a_shared_context_grows_and_then_is_frozen():
    x = np.zeros(2)
    with lw.Context(programs=1, argument_bytes=0) as context:
        steps = [lw.prepare(lw.neg, x, context=context) for _ in range(2)]
        assert (steps[0].context, context.phase) == (context, "collecting")
        steps[0](x)
        assert context.phase == "ready"
        with pytest.raises(RuntimeError, match="capacity is exceeded: it needs programs of 3"):
            lw.prepare(lw.neg, x, context=context)
        steps.pop().close()
        with pytest.raises(RuntimeError, match="capacity is exceeded: it needs argument_bytes"):
            lw.prepare(lw.add, x, x + 1, context=context)
        assert (lw.prepare(lw.exp, x, context=context)(x) == 1).all()
    assert context.phase == "closed"
    for action in (lambda: steps[0](x), lambda: lw.prepare(lw.neg, x, context=context)):
        with pytest.raises(RuntimeError, match="the context is closed"):
            action()


def test_with_no_context_given_programs_are_never_in_each_others_way():
    first, second, x, y = lw.Stream(), lw.Stream(), np.ones(2), np.ones(2)
    rows = list(np.ones((40_000, 1)))
    a = lw.prepare(lw.neg, x)
    with blocked(first):
        with first:
            a(x)
        b = lw.prepare(lambda rows: lw.add(rows[-1], y, out=y), rows)
        with second:
            b(rows)
        second.synchronize()
    assert (y == 2).all()


def test_a_close_that_times_out_can_be_tried_again():
    context, stream, x = lw.Context(deadline=0.5), lw.Stream(), np.ones(2)
    step = lw.prepare(lw.neg, x, context=context)
    with blocked(stream):
        with stream:
            y = step(x)
        with pytest.raises(TimeoutError, match="closing a context"):
            context.close()
        assert context.phase == "closing"
    stream.synchronize()
    context.close()
    assert (context.phase, y[0]) == ("closed", -1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"programs": 0}, "programs would be 0; expected 1 to 65536"),
        ({"programs": -1}, "'programs' is -1"),
        ({"argument_bytes": 1 << 40}, "argument_bytes would be"),
        ({"deadline": 0}, "deadline must be positive"),
    ],
)
def test_bad_options_of_a_context(options, words):
    with pytest.raises(ValueError, match=words):
        lw.Context(**options)


def test_a_trace_has_each_step_of_a_submit_and_of_a_refused_one():
    def function():
        pass

    function.__name__ = 'a "name"\n{}'
    step, stream = lw.prepare(function), lw.Stream()
    with blocked(stream), lw.Trace() as trace:
        with stream:
            step()
        with pytest.raises(RuntimeError, match="still busy"):
            step()
    stream.synchronize()
    step()

    events = json.loads(trace.chrome())["traceEvents"]
    rows = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    steps = [event for event in events if event["ph"] == "X"]
    assert len(steps) == 13 + 3
    assert {event["args"]["program"] for event in steps} == {function.__name__}
    assert [(rows[e["tid"]], e["name"]) for e in steps if e["name"].startswith("launch")] == [
        ("compute", "launch workers"),
        ("control", "launch scheduler"),
    ]
    assert "still busy" in steps[-1]["args"]["result"]
    assert str(trace).splitlines()[-1].split()[:3] == ["host", "query", "SerialTail"]
