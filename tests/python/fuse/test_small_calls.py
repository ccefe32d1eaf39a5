"""Calls on small arrays, and the entry that spares a call the look through its reach."""

import gc
import math
import threading
import types
import weakref

import numpy as np
import pytest

import lanewise as lw
from lanewise._fuse import decorator

from support import assert_same, counting


def ramp():
    return np.arange(24.0).reshape(4, 6)


@pytest.fixture
def looks(monkeypatch):
    """Gets an item for each call that looks through its function's reach."""
    seen, reach = [], decorator.Reach
    monkeypatch.setattr(decorator, "Reach", lambda *args: seen.append(1) or reach(*args))
    return seen


def warmed(function, looks, *args, **kwargs):
    """A fused function whose next call on such arguments goes through its entry."""
    fused = lw.fuse(function)
    for _ in range(3):
        looks.clear()
        fused(*args, **kwargs)
    assert not looks
    return fused


SOURCE = """
import numpy as np

def helper(first=0, *, second=0):
    return [x.sum() if isinstance(x, np.ndarray) else 0 for x in (first, second, OFFSET)]

def make():
    enclosed = 0
    def program(a):
        a += 1
        a *= 2
        a -= 3
        seen = helper(), enclosed, TABLE["key"], settings.value, wrapped(), make.note, abs(1)
        return [np.sum(x) for x in seen] + [np.pi]
    return program

OFFSET, TABLE, make.note = 0, {"key": 0}, 0
"""


def reader_of(a):
    return lambda *_: a.sum()


def with_code_that_reads(names, a):
    names["HIDDEN"] = a
    names["helper"].__code__ = (lambda first=0, *, second=0: HIDDEN.sum()).__code__  # noqa: F821


#: Each opens a way to the argument's memory that a kept look would not know of.
CHANGES = {
    "a global": lambda names, a: names.update(OFFSET=a),
    "a helper": lambda names, a: names.update(helper=reader_of(a)),
    "a builtin": lambda names, a: names.update(abs=reader_of(a)),
    "a cell": lambda names, a: setattr(names["program"].__closure__[0], "cell_contents", a[:]),
    "defaults": lambda names, a: setattr(names["helper"], "__defaults__", (a,)),
    "a keyword's default": lambda names, a: names["helper"].__kwdefaults__.update(second=a),
    "keyword defaults": lambda names, a: setattr(names["helper"], "__kwdefaults__", {"second": a}),
    "code": with_code_that_reads,
    "an item": lambda names, a: names["TABLE"].update(key=a[:]),
    "a module's attribute": lambda names, a: setattr(names["settings"], "value", a),
    "a function's attribute": lambda names, a: setattr(names["make"], "note", a),
    "what is wrapped": lambda names, a: setattr(names["wrapped"], "__wrapped__", reader_of(a)),
}


def namespace():
    names = {"__name__": "script", "settings": types.ModuleType("settings")}
    names["settings"].value, names["wrapped"] = 0, lw.fuse(lambda: 0)
    exec(SOURCE, names)
    names["program"] = names["make"]()
    return names


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_what_the_function_reaches_is_seen(change, looks):
    ours, theirs, a, b = namespace(), namespace(), ramp(), ramp()
    fused = warmed(ours["program"], looks, ramp())
    CHANGES[change](ours, a)
    CHANGES[change](theirs, b)
    assert fused(a) == theirs["program"](b)
    assert looks


def test_a_change_in_a_library_is_seen(looks, monkeypatch):
    fused = warmed(namespace()["program"], looks, ramp())
    monkeypatch.setattr(np, "pi", 3.0)
    assert fused(ramp())[-1] == 3


def test_a_number_may_change_with_no_new_look(looks):
    scale = 1.0
    fused = warmed(lambda a, *, by: (a * scale + by) * 2, looks, ramp(), by=0.5)
    for scale in (2.0, -0.0, 2.0):
        assert_same(fused(ramp(), by=scale), (ramp() * scale + scale) * 2)
    assert not looks


def shift(a, b):
    a += 1
    a *= 2
    return a - b, a


def test_arguments_that_come_to_overlap_are_seen(looks):
    fused, a, b = warmed(shift, looks, ramp(), ramp()), ramp(), ramp()
    assert_same(fused(a, a[::-1])[0], shift(b, b[::-1])[0])


def test_an_argument_that_is_returned_or_stored_is_the_callers_own(looks):
    a, box = ramp(), {}
    assert warmed(shift, looks, a, ramp())(a, ramp())[1] is a

    def store(a, is_stored):
        if is_stored:
            box["kept"] = a
        return [a, a[1:], (a * 2 + 1) * 3]

    given, view, _ = warmed(store, looks, a, False)(a, True)
    assert given is box["kept"] is a
    assert np.shares_memory(view, a)
    assert type(view) is np.ndarray


def test_an_error_keeps_earlier_writes_and_the_next_call_works(looks):
    def program(a, row):
        a += 1
        a *= 2
        return a[row] * 2

    fused, a = warmed(program, looks, ramp(), 3), ramp()[:, :]
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        fused(a.reshape(2, 12), 2)
    assert_same(a, (ramp() + 1) * 2)
    assert_same(fused(ramp(), 3), program(ramp(), 3))


def test_a_closure_that_outlives_the_call_sees_the_real_globals(looks):
    def program(a, leaks):
        return (lambda: np.zeros.__name__ and np.sum(np.ones(2))) if leaks else (a + 1) * 2 - a

    fused = warmed(program, looks, np.ones(5000), False)
    assert fused(np.ones(5000), True).__globals__["np"] is np


def test_threads_share_a_function_and_get_its_bits(looks):
    def program(a, rounds):
        for _ in range(rounds):
            a = np.sin(a) + a.mean()
        return a

    fused, results = warmed(program, looks, ramp(), 300), []

    def work():
        results.extend(fused(ramp(), 300).tobytes() for _ in range(30))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [fused(ramp(), 300).tobytes()] * 90


def test_an_entry_keeps_neither_its_arguments_nor_its_function(looks):
    names, a = namespace(), ramp()
    names["fused"] = warmed(names["program"], looks, a)
    array, function = weakref.ref(a), weakref.ref(names["program"])
    del a
    assert array() is None
    del names
    gc.collect()
    assert function() is None


def test_new_sizes_give_the_same_bits_before_and_after_their_exact_ops_are_fused():
    fused = lw.fuse(lambda a: np.tanh(a * 0.3) * 2 + np.exp(a + 1).sum())
    for size in range(20, 32):
        a = np.linspace(0, 1, size, dtype=np.float32)
        assert len({fused(a).tobytes() for _ in range(6)}) == 1


def test_a_loop_over_ever_new_sizes_is_left_to_numpy():
    fused, a = lw.fuse(lambda a: [a[:n].sum() for n in range(1, 400)]), np.arange(400.0)
    with counting() as moved:
        assert fused(a) == [math.comb(n, 2) for n in range(1, 400)]
    assert moved["launches"] < 50


def test_small_ops_are_left_to_numpy_beside_a_function_that_is_noted_in_python():
    fused = lw.fuse(lambda a: np.exp(np.roll(a, 1)))
    with counting() as moved:
        fused(ramp())
    assert not moved["launches"]
    assert "to NumPy, since it uses roll." in str(fused.explain(ramp()))


@pytest.mark.parametrize("size", [100, 3000])
@pytest.mark.parametrize(
    "function",
    [
        lambda a: a[:, None].copy(),
        lambda a: np.copy(a[None]),
        lambda a: np.where(a[:, None] > 1, a[:, None], 0),
        lambda a: a[None].clip(1, 2),
        lambda a: a[None, :, None].sum(0, keepdims=True),
    ],
)
def test_a_new_axis_gets_numpys_stride(function, size):
    a, fused = np.arange(size) * 1.0, lw.fuse(function)
    assert {fused(a).strides for _ in range(4)} == {function(a).strides}


@pytest.mark.parametrize("decorate", [lw.fuse, lw.pointwise])
def test_a_copy_of_a_new_axis_has_numpys_strides(decorate):
    a = np.arange(3000.0).reshape(50, 60)
    for x in (a[:, None], a[..., None], a[:, None].T, a[::2, None]):
        for function in (lambda x: np.copy(x), lambda x: x.astype(np.float32)):
            assert decorate(function)(x).strides == function(x).strides


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.where(a > 5, np.clip(a, 7, 9), a.clip(1, 2.5)).copy(),
        lambda a: a.sum() + np.max(a, 0) - a.min(axis=-1, keepdims=True),
        lambda a: np.mean(a, axis=0, keepdims=True) + a.argmax(1)[:, None],
        lambda a: np.var(a[:, :2], 1) + a[:, 4:].std(-1) + (a > 3).all(1),
        lambda a: a[1] + a[-1, ::-1] + a[2:3, ...] + a[::9, :] + a[3, 2:3] + a[..., 1, :],
    ],
)
def test_small_work_is_deferred(function):
    fused = lw.fuse(function)
    with counting() as moved:
        result = fused(ramp())
    assert moved["launches"]
    assert_same(result, function(ramp()))
    assert result.strides == function(ramp()).strides
    assert not fused.explain(ramp()).notes


@pytest.mark.parametrize(
    "mistake",
    [
        lambda a: a.sum(2),
        lambda a: a.sum(0, axis=0),
        lambda a: np.max(a[:0]),
        lambda a: np.mean(a, True),
        lambda a: np.where(a, a),
        lambda a: a[4],
        lambda a: a[::0],
        lambda a: a[:, :, :],
        lambda a: a[a[0] > 0],
    ],
)
def test_an_error_in_small_work_is_numpys_own(mistake):
    with pytest.raises((ValueError, TypeError, IndexError)) as wanted:
        mistake(ramp())
    with pytest.raises(wanted.type) as got:
        lw.fuse(mistake)(ramp())
    assert str(got.value) == str(wanted.value)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("size", [24, 5000])
def test_a_lookup_is_deferred_once_its_indices_are_seen_to_fit(dtype, size):
    def program(table, indices, last):
        indices[-1] = last
        found = table[indices] * 2 + np.take(table, indices)
        indices += 100
        table += 1
        return found

    def arguments(last):
        return np.arange(14.0)[::2], (np.arange(size) % 7).astype(dtype), last

    fused = lw.fuse(program)
    assert not fused.explain(*arguments(6)).hand_overs
    for last in (6, -1):
        assert_same(fused(*arguments(last)), program(*arguments(last)))
    for last in (7, -8, np.iinfo(dtype).min, np.iinfo(dtype).max):
        with pytest.raises(IndexError, match=f"index {last} is out of bounds"):
            fused(*arguments(last))
