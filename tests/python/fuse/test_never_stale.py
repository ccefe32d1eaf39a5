"""However a fused function gets at memory, and however it ends, it does what NumPy does."""

import collections
import copy
import dataclasses
import functools
import io
import pickle
import queue
import threading
import traceback
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.interpolate
import scipy.sparse
import torch

import lanewise as lw

from support import counting, run_python

SIZE = 5000
FIELD = np.zeros(SIZE)
ESCAPED = None
Pair = collections.namedtuple("Pair", "first second")


def ramp():
    return np.arange(SIZE, dtype=np.float64)


def assert_alike(got, wanted):
    assert type(got) is type(wanted)
    if isinstance(wanted, tuple | list):
        for pair in zip(got, wanted, strict=True):
            assert_alike(*pair)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


# Ways to an argument's memory. Each gives a function that reads its last element and zeroes it.


def take_last(array):
    last, array[-1] = array[-1].item(), 0
    return last


def by_a_global(a):
    globals()["FIELD"] = a[10:]
    return lambda: take_last(FIELD)


def by_a_class(a):
    class Holder:
        array = a

        @property
        def last(self):
            return take_last(self.array)

    holder = Holder()
    return lambda: holder.last


def by_a_module(a):
    module = types.ModuleType("settings")
    module.array = a
    return lambda: take_last(getattr(module, "ar" + "ray"[:3]))


def by_a_class_from_exec(a):
    names = {"array": a, "take_last": take_last}
    exec("class Hidden:\n    def __call__(self): return take_last(array)", names)
    return names["Hidden"]()


def by_a_generator(a):
    return (take_last(x) for x in [a] * 9).__next__


def by_an_object_array(a):
    box = np.empty(1, object)
    box[0] = a
    return lambda: take_last(box[0])


def by_another_thread(a):
    def through_a_pool():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(take_last, a).result()

    return through_a_pool


WAYS = {
    "a global": by_a_global,
    "a class": by_a_class,
    "a module": by_a_module,
    "a class from exec": by_a_class_from_exec,
    "a generator": by_a_generator,
    "an array of objects": by_an_object_array,
    "another thread": by_another_thread,
    "a closure": lambda a: lambda: take_last(a),
    "a default": lambda a: lambda x=a[::-1][::-1]: take_last(x),
    "a partial": lambda a: functools.partial(take_last, a),
    "a deque": lambda a: lambda x=collections.deque([a]): take_last(x[0]),
    "a weak reference": lambda a: lambda x=weakref.ref(a): take_last(x()),  # noqa: B008
    "a memoryview": lambda a: lambda x=a.data: take_last(np.asarray(x)),
    "a flat iterator": lambda a: functools.partial(take_last, a.flat),
    "a masked array": lambda a: functools.partial(take_last, np.ma.array(a)),
    "a tensor": lambda a: functools.partial(take_last, torch.from_numpy(a)),
    "a Series": lambda a: lambda x=pd.Series(a, copy=False): x.iloc[-1],  # noqa: B008
    "eval": lambda a: lambda x=a: eval("take_last(x)"),
}


@pytest.mark.parametrize("way", WAYS)
def test_memory_that_is_reached_around_a_stand_in_is_never_stale(way):
    def program(a, take):
        a += 1
        doubled = a * 2
        first = take()
        a *= 3
        return doubled + a, first, take()

    a, b = ramp(), ramp()
    wanted = program(b, WAYS[way](b))
    assert_alike((lw.fuse(program)(a, WAYS[way](a)), a), (wanted, b))


def kept_by_a_library(a):
    view = np.lib.stride_tricks.sliding_window_view(a, 2, writeable=True)
    before = a * 2
    view[0] = -1
    a += 1
    return before, view[3].copy()


def kept_by_a_buffer(a):
    made = a * 2
    view = memoryview(made)
    made += 1
    later = made * 2
    view[0] = 7.0
    return view[1], later, made


def kept_by_its_address(a):
    made = a * 2
    alias = np.ndarray(made.shape, made.dtype, made)
    made += 1
    before = alias * 2
    alias += 1
    return before, made * 1


def with_a_real_operand(a):
    small, large = np.ndarray(1), np.ndarray(SIZE)
    small[:], large[:] = 2, 3
    result = a * small + large
    small[:] = large[:] = 0
    large += result
    return result, large


def rebinding(a):
    def bump():
        nonlocal step
        step = step + 1

    step = a * 1
    bump()
    return step + a


def copies(a):
    made = a * 2
    file = io.BytesIO()
    np.save(file, made + 1)
    return (
        copy.copy(made),
        copy.deepcopy(made + 1),
        pickle.loads(pickle.dumps(made - 1)),
        file.getvalue(),
    )


class Wrapper:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


class Careful:
    def plus_one(self, given):
        own = np.asarray(given)
        own = own.copy() if own is given else own
        own += 1
        return own


LIBRARY_CALLS = [
    lambda a: Careful().plus_one(a),
    lambda a: getattr(a[1:], "base", None) is a,
    lambda a: np.add(Wrapper(a * 2), 1),
    lambda a: pd.eval("a + 1"),
    lambda a: pd.DataFrame({"x": a * 2}).query("x > @SIZE").to_numpy(),
    lambda a: np.frombuffer(bytes(8 * SIZE)).cumsum(out=a),
    kept_by_a_library,
    kept_by_a_buffer,
    kept_by_its_address,
    with_a_real_operand,
    rebinding,
    copies,
    lambda a: (
        type(a + 1) is np.ndarray,
        isinstance(a + 1, np.ndarray),
        (a + 1).__class__.__name__,
    ),
    lambda a: (f"{a * 2}", repr(a + 1), 4.0 in a * 2, sum(a * 2), max(a * 2), divmod(a, 7)),
    lambda a: (a[1:].base is a, (a * 2).flags.owndata),
    lambda a: (
        (a * 2).flags.c_contiguous,
        (a * 2).flat[3],
        (a * 2).view(np.int64),
        (a + 1).tolist(),
    ),
    lambda a: (np.add(a, 1), np.add.reduce(a * 2), np.add.__name__, isinstance(np.sin, np.ufunc)),
    lambda a: (np.add if len(a) else np.sin)(a, np.multiply(a, 2, a)),
    lambda a: np.ndarray.sum(a * 2),
    lambda a: [*np.nditer(a[:3] * 2)][1],
    lambda a: np.random.default_rng(0).random(out=a * 2),
    lambda a: np.random.default_rng(0).random(None, np.float64, a * 2),
    lambda a: np.frombuffer(bytes(8 * SIZE)).cumsum(0, None, a),
    lambda a: (np.random.default_rng(0).shuffle(x := (a * 2).reshape(-1, 2)), x),
    lambda a: np.concatenate(collections.deque([a * 2, a + 1])),
    lambda a: np.block([[a * 2], [a + 1]]),
    lambda a: np.r_[a * 2, 1][(a * 1).astype(int)],
    lambda a: np.apply_along_axis(lambda row: row * (a + 1)[7], 1, (a * 2).reshape(50, -1)),
    lambda a: np.vectorize(round)(a / 3),
    lambda a: (np.add.at(a, [1, 1], 1), a * 2),
    lambda a: (a * 2).reshape(np.arange(50, 150, 50) * 1),
    lambda a: (a + 1) * np.ma.masked_less(a * 2, 9),
    lambda a: np.ma.masked_less(a * 2, 9) * (a + 1),
    lambda a: (a + 1) + [1.0] * SIZE,
    lambda a: pd.DataFrame({"x": a * 2, "y": a + 1}).assign(z=a * 3).sum().to_numpy(),
    lambda a: (pd.Series(a * 2) + (a + 1)).to_numpy(),
    lambda a: scipy.sparse.eye(SIZE, format="csr") @ (a * 2) + a,
    lambda a: scipy.interpolate.CubicSpline(a * 2, a + 1)(a / 2),
    lambda a: (torch.from_numpy(a).mul_(2).numpy() * 1, a + 1),
    lambda a: (torch.Tensor.numpy(torch.from_numpy(a * 2)), a + 1),
    lambda a: lw.divmod(a + 1, 7, out=(a, a * 2)),
]


@pytest.mark.parametrize("function", LIBRARY_CALLS)
def test_everything_else_just_runs(function):
    a, b = ramp(), ramp()
    assert_alike((lw.fuse(function)(a), a), (function(b), b))


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.astype(">f8"),
        lambda x: x.tolist(),
        lambda x: np.ma.masked_less(x, 9),
        lambda x: x.astype(np.longdouble),
        lambda x: x.astype(object),
        lambda x: pd.Series(x, dtype="Float64").mask(x < 9),
        lambda x: pd.Series(x, index=x[::-1]),
        lambda x: pd.DataFrame([x, x]),
    ],
)
def test_other_kinds_of_data_give_what_they_give_without_the_decorator(make):
    def program(data, a):
        return abs(data * (a + 1) - 99) / 3 - a * 2

    got, wanted = lw.fuse(program)(make(ramp()), ramp()), program(make(ramp()), ramp())
    assert (type(got), repr(got)) == (type(wanted), repr(wanted))


def test_arguments_that_overlap_are_fused_as_one_memory():
    def program(a, b):
        a += b
        return b * 2

    whole, expected = ramp(), ramp()
    with counting() as moved:
        result = lw.fuse(program)(whole[1:], whole[:-1])
    assert_alike((result, whole), (program(expected[1:], expected[:-1]), expected))
    assert moved["launches"]


def test_results_are_real_arrays_that_view_what_they_did():
    @dataclasses.dataclass
    class Result:
        made: object
        given: object

    @lw.fuse
    def program(a):
        made = a * 2
        return Pair(a, made), {"view": [made[1:], a[::2]]}, Result(made, a), lambda: made

    a = ramp()
    pair, views, result, closure = program(a)
    assert pair.first is result.given is views["view"][1].base is a
    assert pair.second is result.made is closure() is views["view"][0].base
    assert type(pair.second) is np.ndarray
    assert pair.second.flags.owndata
    assert_alike(pair.second, a * 2)


def test_a_method_fuses_work_on_its_attributes_and_leaves_real_arrays():
    class Solver:
        def __init__(self):
            self.u, self.old = ramp() ** 2, np.zeros(SIZE)

        def step(self):
            self.u, self.old = self.old, self.u
            self.u[1:-1] = (self.old[2:] + self.old[:-2]) / 2
            self.change = self.u - self.old

    ours, theirs = Solver(), Solver()
    u, old = ours.u, ours.old
    assert not lw.fuse(ours.step).explain().hand_overs
    with counting() as moved:
        lw.fuse(ours.step)()
    theirs.step()
    assert moved["launches"] == 2
    assert ours.u is old
    assert ours.old is u
    assert_alike([*vars(ours).values()], [*vars(theirs).values()])


def test_a_global_is_fused_and_never_stale(monkeypatch):
    fused = lw.fuse(lambda: FIELD * 2 + 1)
    for value in (1.0, 2.0):
        monkeypatch.setitem(globals(), "FIELD", np.full(1 << 18, value))
        with counting() as moved:
            assert fused()[0] == value * 2 + 1
        assert moved["launches"] == 1


def test_what_escapes_into_a_global_is_a_real_array():
    @lw.fuse
    def program(a):
        global ESCAPED
        ESCAPED = a * 2 + 1

    program(ramp())
    assert_alike(ESCAPED, ramp() * 2 + 1)


def test_a_thread_that_is_given_a_stand_in_sees_its_values():
    box, results = [], queue.Queue()

    def work():
        while not box:
            pass
        results.put(box[0][-1] + (box[0] * 2)[-1])
        box.clear()

    @lw.fuse
    def program(a, box):
        box.append(a * 2)
        while box:
            a *= 1
        return a + 1

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    assert_alike(program(ramp(), box), ramp() + 1)
    assert results.get() == 6 * (SIZE - 1)


def test_threads_fuse_side_by_side():
    fused = lw.fuse(lambda a, k: (a[1:] - a[:-1]) * k + np.ones(len(a) - 1))
    a = np.arange(1 << 18) * 1.0
    with ThreadPoolExecutor(4) as pool:
        assert [x[-1] for x in pool.map(fused, [a] * 40, range(40))] == [*range(1, 41)]


def test_a_generator_yields_real_arrays():
    @lw.fuse
    def steps(a):
        for _ in range(2):
            a += 1
            yield a * 2

    a = ramp()
    assert_alike([*steps(a), a], [ramp() * 2 + 2, ramp() * 2 + 4, ramp() + 2])


def test_a_stream_inside_the_function_gets_finished_arrays():
    def program(a):
        made = a * 2
        with lw.Stream("cpu") as stream:
            lw.add(made, 1, out=made)
        stream.synchronize()
        return made * 2

    assert_alike(lw.fuse(program)(ramp()), ramp() * 4 + 2)


def assign(target, value):
    target[...] = value


@pytest.mark.parametrize(
    "mistake",
    [
        lambda a: a[1:] + a,
        lambda a: a[SIZE],
        lambda a: a[:, :],
        lambda a: a & a,
        lambda a: (a > 0) - (a > 1),
        lambda a: (a > 0).astype(np.int8) + 300,
        lambda a: (a > 0).astype(int) ** -(a > 0).astype(int),
        lambda a: np.add(a, 1, out=a > 0),
        lambda a: assign(np.broadcast_to(a, a.shape), 1),
        lambda a: assign(a, a[1:]),
        lambda a: assign((a > 0).astype(np.uint8), -1),
        lambda a: (a * 2).reshape(7, -1),
        lambda a: np.moveaxis(a * 2, 0, 3),
        lambda a: np.concatenate([a, a[None]]),
        lambda a: np.pad(a, -1),
        lambda a: bool(a * 2),
        lambda a: np.errstate(divide="raise")(lambda: 1 / (a - a))(),
    ],
)
def test_an_error_is_numpys_own_and_earlier_writes_are_kept(mistake):
    def program(a):
        a += 1
        mistake(a)
        a += 1

    a = ramp()
    with pytest.raises(Exception) as wanted:  # noqa: PT011
        program(ramp())
    with pytest.raises(wanted.type) as got:
        lw.fuse(program)(a)
    assert str(got.value) == str(wanted.value)
    frames = [frame for frame, _ in traceback.walk_tb(got.tb)]
    assert mistake.__code__ in [frame.f_code for frame in frames]
    assert repr([frame.f_locals for frame in frames])
    assert_alike(a, ramp() + 1)


def test_a_kernel_that_fails_ends_the_call_even_if_the_error_is_caught():
    code = """
import numpy as np, lanewise as lw

@lw.fuse
def program(a):
    global made
    made = a * 2
    a += 1
    try:
        a.sum()
    except Exception:
        pass

for attempt in (lambda: program(np.ones(5000)), lambda: made + 1):
    try:
        attempt()
    except RuntimeError as error:
        print(error)
"""
    failure, later = run_python(code, LANEWISE_STRICT="1", LANEWISE_CACHE_BYTES="0").splitlines()
    assert "LANEWISE_STRICT" in failure
    assert later.startswith("this array has no values")


def test_no_memory_is_kept_after_a_call():
    code = """
import gc, weakref, numpy as np, lanewise as lw

@lw.fuse
def program(a):
    made = np.sort(a * 2)
    return made[1:] + 1, made[::2], a[1:]

gc.disable()
a = np.ones(1 << 18)
results = program(a)
references = [weakref.ref(x) for x in (a, *results, results[1].base)]
del a, results
print([x() is None for x in references])
"""
    assert "False" not in run_python(code)
