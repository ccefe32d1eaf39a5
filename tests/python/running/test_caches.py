"""What is compiled and planned when, and that neither cache grows without bound."""

import sys
import tracemalloc

import numpy as np
import torch

import lanewise as lw

from support import assert_same, counting, run_with_torch


def unique_formula(constants=iter(range(10**6, 10**7))):  # noqa: B008
    """A formula whose kernel no other test has compiled."""
    constant = next(constants)
    return lw.pointwise(eval(f"lambda a, b: a * b + {constant}"))


def test_the_counters_follow_a_miss_and_then_a_hit():
    formula, x = unique_formula(), np.ones(8)
    for compiles, misses, hits in ((1, 1, 0), (0, 0, 1)):
        with counting() as moved:
            formula(x, x)
        assert (moved["compiles"], moved["plan_misses"]) == (compiles, misses)
        assert (moved["plan_hits"], moved["launches"]) == (hits, 1)
        assert moved["disk_hits"] == moved["fallbacks"] == 0


def test_a_rising_scalar_needs_one_plan():
    formula, x = unique_formula(), np.ones(8)
    with counting() as moved:
        steps = [formula(x, step + 0.5)[0] for step in range(3000)]
    assert (moved["compiles"], moved["plan_misses"]) == (1, 1)
    assert np.diff(steps).tolist() == [1] * 2999


def test_new_shapes_compile_nothing():
    formula, table = unique_formula(), np.ones((2048, 300), np.float32)
    with counting() as moved:
        for rows in range(1, 2049):
            formula(table[:rows], table[0])
        formula(np.ones((5000, 3), np.float32), table[0, :3])
        formula(np.ones(1 << 23, np.float32), np.ones(1 << 23, np.float32))
    assert moved["compiles"] == 1


def test_the_plan_cache_is_bounded_and_keeps_what_is_in_use():
    x = np.ones(6000, np.int8)
    lw.neg(x)
    with counting() as moved:
        for size in range(1, 6000):
            lw.abs(x[:size])
            lw.neg(x)
    assert moved["plan_hits"] >= 5999
    assert 1000 < lw.stats()["cached_plans"] <= 4096


def test_the_plan_cache_can_be_left_out():
    formula, x, off = unique_formula(), np.arange(9.0), lw.Config(plan_cache=False)
    with counting() as moved:
        results = [formula(x, x, config=off) for _ in range(3)]
    assert (moved["plan_misses"], moved["compiles"], moved["cached_plans"]) == (3, 1, 0)
    assert_same(results[-1], formula(x, x))


def test_a_call_that_leaves_the_plan_cache_out_neither_fills_nor_reads_it():
    formula, x, off = unique_formula(), np.ones(8), lw.Config(plan_cache=False)
    with counting() as moved:
        for config in (off, None, off):
            formula(x, x, config=config)
    assert (moved["plan_misses"], moved["plan_hits"]) == (3, 0)


def test_calls_that_differ_only_in_what_a_key_could_omit():
    x = np.arange(16, dtype=np.int32).reshape(4, 4)
    half = lw.pointwise(lambda a, b: (a + b) / 2)
    for other in (x, x.T, x[::-1], x[:1], x.view(np.uint32), x[0, 0, ...], x[0, 0], 3):
        assert_same(half(x, other), (x + other) / 2)
    assert half(torch.tensor(x), 3).dtype == torch.float32
    assert half(x, 3, out=np.empty((4, 4), np.float16)).tolist() == ((x + 3) / 2).tolist()


def test_two_formulas_of_one_name_each_run_their_own_code():
    x = np.ones(3)
    for constant in range(20):  # Each is freed before the next, and may get its address.
        assert lw.pointwise(lambda x, c=str(constant): x + int(c))(x)[0] == 1 + constant


def test_equal_formulas_share_a_kernel():
    lw.pointwise(lambda x: x * 7.25)(np.ones(3))
    with counting() as moved:
        lw.pointwise(lambda y: y * 7.25)(torch.ones(5, dtype=torch.float64))
    assert moved["compiles"] == 0


def test_a_hit_runs_no_python_and_allocates_no_python_object():
    x, out, config = np.ones(16), np.ones(16), lw.Config(prefer_block=True)

    def call():
        lw.clamp(x, max=0.5, out=out, config=config)

    call()
    events = []
    sys.setprofile(lambda frame, event, _: event == "call" and events.append(frame.f_code.co_name))
    call()
    sys.setprofile(None)
    assert events == ["call"]

    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak == 0


def test_nothing_that_is_kept_remembers_that_subnormals_were_flushed(tmp_path):
    code = """
        x, seen = torch.ones(40), []
        formulas = [lw.pointwise(lambda x: x * 1e-39), lw.pointwise(lambda x: x.double() * 1e-310)]
        torch.set_flush_denormal(FLUSH)
        stream, step = lw.Stream(), lw.prepare(lambda x: lw.mul(x, 1e-39), x)
        first = [f(x) for f in formulas]
        torch.set_flush_denormal(False)
        assert all(y.any() != FLUSH for y in first)
        stream.call(lambda: seen.append(lw.mul(x, 1e-39)))
        stream.synchronize()
        print(*(f"{y[0].item():.0e}" for y in (*(f(x) for f in formulas), step(x), *seen)))
    """
    for flush in ("True", "False"):  # The second process reads what the first one compiled.
        printed = run_with_torch(code.replace("FLUSH", flush), LANEWISE_CACHE_DIR=tmp_path)
        assert printed == "1e-39 1e-310 1e-39 1e-39"
