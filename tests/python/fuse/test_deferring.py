"""What `lw.fuse` defers, what it hands over, and what `explain` says of each."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.ndimage
import scipy.special
from scipy.fft import fft

import lanewise as lw
from lanewise._fuse import formulas, payoff

from support import counting, run_python

SHAPE = (60, 70)


def grid(seed=0, dtype=np.float64):
    return np.random.default_rng(seed).uniform(1, 9, SHAPE).astype(dtype)


def check(function, *args, rtol=0):
    """Returns the explanation of a function that gives and writes what it does undecorated."""
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    fused = lw.fuse(function)
    for got, wanted in zip((fused(*ours), *ours), (function(*theirs), *theirs), strict=True):
        assert type(got) is type(wanted)
        assert getattr(got, "strides", None) == getattr(wanted, "strides", None)
        if wanted is not None:
            np.testing.assert_allclose(got, wanted, rtol=rtol, strict=True)
    return fused.explain(*args)


@lw.pointwise
def blend(x, y, weight):
    return x + weight * (y - x)


ONE_KERNEL = {
    "operators": lambda a, b: -abs(a * 2 - b) / (1 + b**2) + a**0.5 + a**-1,
    "a NumPy scalar on the left": lambda a, b: np.float64(2) * (np.float32(1) + a),
    "comparisons": lambda a, b: ~((a < b) & (a != 3) | (b >= 2)),
    "slices of a temporary": lambda a, b: (a + b)[1:, ::2] - (a + b)[:-1, ::2],
    "a transpose": lambda a, b: (a * b).T + 1,
    "a reshape": lambda a, b: (a * b).reshape(70, 60) + 1,
    "a broadcast": lambda a, b: a[:, :1] * b[0] + 1,
    "where and clip": lambda a, b: np.where(a > 5, np.clip(b, 2, 3), a.clip(4)),
    "select": lambda a, b: np.select([a > 5, b > 5], [a, b], 1.5) * 2,
    "arrays from NumPy": lambda a, b: np.linspace(0, 1, 60)[:, None] * np.arange(70) + 1,
    "sign": lambda a, b: np.sign(a - b) * np.ldexp(a, 2),
    "casts": lambda a, b: (a > b).astype(np.int8) + a.astype("f4"),
    "out": lambda a, b: np.add(np.multiply(a, b, a), 1, out=a),
    "outer": lambda a, b: np.outer(a[0], b[1]) + np.add.outer(b[0], a[2]),
    "meshgrid": lambda a, b: np.subtract(*np.meshgrid(a[0], b[1])),
    "diff": lambda a, b: np.diff(a + b, 2, axis=0) * 2,
    "tile": lambda a, b: np.tile((a + b)[:30], (2, 1, 3)),
    "repeat": lambda a, b: (a * b).T.repeat(3, axis=1),
    "flip": lambda a, b: np.flip(a + 1, 0) * b,
    "new arrays": lambda a, b: np.zeros(SHAPE) + np.ones_like(a) * np.full(SHAPE, 3) + b.copy(),
    "asarray": lambda a, b: np.asarray(a + 1, float) * np.array(b),
    "two results": lambda a, b: np.add(*np.divmod(a, b)),
    "Lanewise's ops": lambda a, b: lw.maximum(a + 1, b) * 2,
}
NEARLY_EXACT = {
    "elementary": lambda a, b: np.exp(-a) * np.arctan2(a, b) + a**1.5,
    "SciPy": lambda a, b: scipy.special.erf(a / 9) + 1,
    "complex": lambda a, b: abs((a + 1j * b) ** 2),
    "a formula": lambda a, b: blend(a * 2, b, weight=0.25) + 1,
}
PIECES = {
    "concatenate": lambda a, b: np.concatenate([a * 2, b.astype("f4")], axis=1),
    "stack": lambda a, b: np.stack([a.T + 1, b.T], axis=-1),
    "hstack": lambda a, b: np.hstack((a + 1, b)),
    "column_stack": lambda a, b: np.column_stack((a.ravel(), b.ravel() + 1)),
    "roll": lambda a, b: np.roll(a + b, (1, -2), (0, 1)) + np.roll(a, 75),
    **{
        f"pad, {mode}": lambda a, b, mode=mode: np.pad(a * b, ((1, 2), (3, 0)), mode)
        for mode in ("constant", "edge", "wrap", "reflect", "symmetric")
    },
}


@pytest.mark.parametrize("name", [*ONE_KERNEL, *NEARLY_EXACT])
def test_elementwise_work_becomes_one_kernel(name):
    rtol = 0 if name in ONE_KERNEL else 1e-14
    explanation = check((ONE_KERNEL | NEARLY_EXACT)[name], grid(), grid(1), rtol=rtol)
    assert (len(explanation.kernels), explanation.hand_overs) == (1, []), explanation


@pytest.mark.parametrize("name", PIECES)
def test_pieces_are_computed_into_their_places(name):
    explanation = check(PIECES[name], grid(), grid(1))
    assert explanation.kernels
    assert not explanation.hand_overs, explanation


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2", "f4", "c8"])
def test_an_assignment_casts_as_numpy_does(dtype):
    def store(target, a, whole):
        target[:30] = a[:30] * 3
        target[30:] = whole[30:] - 5
        target[::2] = 7.9

    check(store, np.zeros(SHAPE, dtype), grid(), grid(1, np.int32))


def outcome_of(ufunc, operands):
    """The results' dtypes, which need no kernel, or the type of the error."""
    try:
        results = ufunc(*operands)
    except (TypeError, ValueError, OverflowError) as error:
        return error.__class__
    return [x.dtype for x in (results if ufunc.nout > 1 else [results])]


@pytest.mark.filterwarnings("ignore")
def test_every_ufunc_gives_numpys_dtypes_and_errors(monkeypatch):
    def outcomes(ufunc, arrays):
        others = [*arrays, True, 2, -1, 300, 2**70, 0.5, 2.0, 1j, np.float32(2), np.uint8(2)]
        return [
            outcome_of(ufunc, (x, y)[::order][: ufunc.nin])
            for x in arrays
            for y in (others if ufunc.nin == 2 else [x])
            for order in (1, -1)
        ]

    monkeypatch.setattr(payoff, "LEAST_ELEMENTS", 1)
    arrays = [np.ones(2, code) for code in "?bBhiqLefdF"]
    for ufunc in [*(x for x in formulas.table() if isinstance(x, np.ufunc)), *formulas.LENIENT]:
        assert lw.fuse(outcomes)(ufunc, arrays) == outcomes(ufunc, arrays), ufunc


def test_an_array_of_long_long_is_assigned_to():
    def program(a):
        made = np.arange(a.size, dtype=np.longlong)
        made[1:] = 3
        return made

    check(program, grid())


def test_writes_read_what_they_overlap_first():
    def shift(a, b):
        a[1:] = a[:-1] + b[1:]
        a[:, :-1] *= a[:, 1:]
        a[a > 50] = 0
        np.copyto(b, a, where=b > 5)

    assert not check(shift, grid(), grid(1)).hand_overs


def test_a_row_that_is_overwritten_is_copied_and_the_rest_is_written_in_place():
    def centre(a):
        a[:] = np.minimum(a, a[:, 3:4] + a[5])

    shapes = [kernel.shape for kernel in check(centre, grid()).kernels]
    assert shapes == [(60,), (70,), SHAPE]


def test_deferring_goes_on_after_a_hand_over():
    def mixed(a, b):
        c = (a * 2 + 1) @ b.T
        d = scipy.ndimage.uniform_filter(c * c - 1, 3)
        e = np.sort(d * 2 + c, axis=0)
        return e * 2 + 1 if (e > 0).all() else e

    explanation = check(mixed, grid(), grid(1))
    assert [x.name for x in explanation.hand_overs] == ["matmul", "uniform_filter", "sort"]
    assert [len(kernel.ops) for kernel in explanation.kernels] == [2, 2, 2, 2, 2]


def test_explain_names_lines_and_reasons_and_writes_to_no_argument():
    @lw.fuse
    def step(a, b):
        a += b * 2
        first = a[0, 0]
        b[...] = a.astype(int) ** b.astype(int)
        return first

    a, b = grid(), grid(1)
    text = str(step.explain(a, b))
    assert np.array_equal([a, b], [grid(), grid(1)])
    assert (
        "kernel over (60, 70), 2 read and 1 written: multiply, add\n    test_deferring.py" in text
    )
    assert "  a += b * 2\n  wait: a read of one element\n" in text
    assert "hand-over of power: it can raise an error for some values" in text


def test_explain_shows_a_kernel_once_for_all_its_shapes():
    text = str(lw.fuse(lambda a: [a[i:] * 2 for i in range(3)]).explain(grid()))
    assert "  3 times: kernel over (60, 70) and 2 other shapes, 1 read" in text


def test_explain_shows_the_kernels_of_small_arrays_and_says_so():
    explanation = lw.fuse(lambda a: np.diff(a) * 2).explain(np.ones(9))
    assert len(explanation.kernels) == 1
    assert "under 2048 elements" in str(explanation)


@pytest.mark.parametrize("has_assignments", [False, True])
def test_a_long_loop_has_few_kernels_and_flat_memory(has_assignments):
    step = "a[i % 9] = a[i % 7] * 0.5 + i" if has_assignments else "x = (x - a[i % 7]) * 0.5 + i"
    code = f"""
import resource, numpy as np, lanewise as lw

def loop(a, steps):
    x = a[0] + 1
    for i in range(steps):
        {step}
    return x

a, b = np.ones((2, 9, 2048))
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
fused = lw.fuse(loop)
assert np.array_equal(fused(a, 5_000), loop(b, 5_000))
before = peak()
assert np.array_equal(fused(a, 50_000), loop(b, 50_000)) and np.array_equal(a, b)
print(lw.stats()["cached_kernels"], lw.stats()["launches"], peak() - before)
"""
    kernels, launches, grown_kib = map(int, run_python(code).split())
    assert launches > 500
    assert kernels <= 12
    assert grown_kib < 8192


def test_a_call_that_gains_nothing_runs_as_it_is_until_its_arrays_grow():
    seen = []

    @lw.fuse
    def double(a):
        seen.append(a.__array_priority__ == 0 and "Lazy" in object.__repr__(a))
        return a * 2 + 1

    for size in (100, 100, 1 << 20, 1 << 20):
        assert double(np.ones(size))[-1] == 3
    assert seen == [True, False, True, True]


def test_only_two_slow_calls_in_a_row_bring_another_trial():
    verdict = payoff.Verdict(plain_calls=100)
    for seconds in (1e-4, 0.1, 1e-4, 0.1):
        verdict.note_plain_call(seconds)
    assert verdict.plain_calls == 96
    verdict.note_plain_call(0.1)
    assert verdict.plain_calls == 0


def test_inexact_work_keeps_its_bits_from_call_to_call():
    fused, a = lw.fuse(lambda a: np.exp(a)), grid(dtype=np.float32)
    with counting() as moved:
        results = [fused(a) for _ in range(3)]
    assert moved["launches"] == 3
    assert np.array_equal(results[0], results[2])


def test_a_call_that_keeps_a_growing_history_stops_deferring():
    step = lw.fuse(lambda a, state: state["history"].append(np.exp(a)))
    a, state = grid(), {"history": []}
    with counting() as moved:
        for _ in range(100):
            step(a, state)
    assert 0 < moved["launches"] < 50


@lw.fuse
def inner(a):
    return a * 2


def test_a_fused_function_inside_another_joins_its_kernel():
    assert len(check(lambda a: inner(a + 1) + 1, grid()).kernels) == 1


def test_a_formula_may_call_a_fused_function():
    assert lw.pointwise(lambda x: inner(x) + 1)(np.arange(3)).tolist() == [1, 3, 5]


def test_a_function_from_a_library_is_no_obstacle():
    explanation = check(lambda a: fft(a * 2).real + 1, grid())
    assert (len(explanation.kernels), len(explanation.hand_overs)) == (2, 1), explanation


def test_it_is_a_function_in_the_usual_ways():
    class Model:
        @lw.fuse
        def method(self, a, *, by=2):
            """Its words."""
            return a * by

        @lw.fuse
        @staticmethod
        def static(a):
            return a + 1

    a = grid()
    assert Model.method.__doc__ == "Its words."
    assert np.array_equal(Model().method(a=a, by=3), a * 3)
    assert len(Model().method.explain(a).kernels) == len(Model.static.explain(a).kernels) == 1
    assert pickle.loads(pickle.dumps(inner)) is inner
    assert pickle.loads(pickle.dumps(lw.fuse(lambda x: x + 1)))(1) == 2
    with pytest.raises(TypeError, match="fuse: expected a function, but got 3"):
        lw.fuse(3)


class Decay:
    def __init__(self):
        self.u, self.rate = grid(), 0.5

    def __call__(self):
        self.u *= self.rate
        self.u += 1


def test_attributes_are_deferred_beside_a_pool_only_while_it_is_idle():
    fused, is_done = lw.fuse(Decay()), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(is_done.wait)
        assert not fused.explain().kernels
        is_done.set()
        waiting.result()
        assert any(fused.explain().kernels for _ in range(1000))


def test_a_fused_object_keeps_its_attributes():
    fused = lw.fuse(Decay())
    fused.rate = 2
    fused()
    np.testing.assert_array_equal(fused.u, grid() * 2 + 1)


def test_a_temporary_of_a_slice_is_right_after_it_was_summed():
    def function(a):
        doubled = a[3:] * 2
        return doubled / doubled.max()

    check(function, grid())
