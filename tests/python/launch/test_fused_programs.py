"""A program's calls are fused, and give what they give one by one."""

import numpy as np
import pytest
import torch

import lanewise as lw

from random_calls import check_fused_against_calls
from support import assert_same, command, counting, run_python, values


def chain(x, y, rate):
    return lw.mul(lw.tanh(lw.add(lw.mul(x, rate), 0.125)), lw.sub(y, lw.abs(x)))


def test_a_chain_is_one_kernel_and_no_other_is_compiled():
    x, y = values("float32", (7, 33), 1), values("float32", 33, 2)
    with counting() as moved:
        result = lw.prepare(chain, x, y, 2.0)(x, y, 0.3)
    assert (moved["compiles"], moved["launches"]) == (1, 1)
    assert_same(result, chain(x, y, 0.3))


def test_chains_on_many_arrays_share_that_kernel():
    arrays = [np.ones(size, np.float64) for size in range(100, 140)]
    with counting() as moved:
        lw.prepare(lambda arrays: [chain(x, x, i) for i, x in enumerate(arrays)], arrays)
    assert moved["compiles"] == 1


def test_random_calls_on_overlapping_views():
    seeds = range(24)
    assert sum(map(check_fused_against_calls, seeds)) < 6 * len(seeds)


def test_an_input_that_its_output_overlaps_is_copied_at_each_launch():
    def shift(later, earlier):
        lw.add(lw.mul(later, 2, out=later), earlier, out=later)

    x, y = np.zeros(50), np.arange(50.0)
    expected = y.copy()
    shift(expected[1:], expected[:-1])
    lw.prepare(shift, x[1:], x[:-1])(y[1:], y[:-1])
    assert_same(y, expected)


def test_an_input_may_be_a_read_only_view_of_the_output():
    x = np.ones(4)
    frozen = np.broadcast_to(x, 4)
    program = lw.prepare(lambda source, target: lw.add(source, 1, out=target), frozen, x)
    program(frozen, x)
    assert x.tolist() == [2] * 4
    with pytest.raises(ValueError, match="'target' is read-only"):
        program(x, frozen)


def test_a_call_that_is_dropped_still_checks_its_numbers():
    def function(x, amount):
        lw.add(x, amount)
        return lw.neg(x)

    x = np.ones(4, np.int8)
    program = lw.prepare(function, x, 1)
    with pytest.raises(OverflowError, match=r"add: .*300"):
        program(x, 300)


def test_a_call_that_can_raise_is_never_dropped():
    def function(x):
        lw.floor_divide(x, x)
        return lw.neg(x)

    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        lw.prepare(function, torch.arange(3))(torch.arange(3))


def test_a_number_of_another_kind_is_taken_if_the_fused_kernel_is_the_same():
    noisy = lw.pointwise(lambda x, seed: x + lw.rand(seed=seed))

    def function(x, rate, seed):
        return noisy(lw.mul(lw.tanh(x), rate), seed)

    x = values("float64", 9, 1)
    assert_same(lw.prepare(function, x, 0.5, 1)(x, 3, 2**63), function(x, 3, 2**63))


def test_a_draw_with_a_shape_is_told_to_move_into_a_formula():
    with pytest.raises(TypeError, match=r"lw\.randn\(\) with a shape .* inside a formula"):
        lw.prepare(lambda seed: lw.randn(3, seed=seed), 1)


def test_a_number_may_not_change_the_dtype_of_a_value_that_is_fused_away():
    spread = lw.pointwise(lambda x, number: number)
    x = np.ones(4)
    program = lw.prepare(lambda x, number: lw.add(x, spread(x, number)), x, 1)
    with pytest.raises(TypeError, match="'number' is a float"):
        program(x, 1.5)


def test_a_bundle_serves_a_program_by_its_fused_kernel_or_by_its_calls(tmp_path):
    start = "x = np.arange(40.0); f = lambda x: lw.neg(lw.sqrt(x)); "
    prepared = "print(lw.prepare(f, x)(x)[4], lw.stats()['launches'])"
    for name, recorded, launches in (("program", prepared, 1), ("calls", "f(x)", 2)):
        record, bundle = tmp_path / f"{name}.jsonl", tmp_path / f"{name}.lwb"
        run_python(start + recorded, LANEWISE_RECORD=str(record))
        assert command("precompile", record, "-o", bundle).returncode == 0
        strictly = {"LANEWISE_BUNDLE": str(bundle), "LANEWISE_STRICT": "1"}
        assert run_python(start + prepared, **strictly) == f"-2.0 {launches}"


def test_a_bundle_serves_a_program_whose_calls_fuse_otherwise_than_was_recorded(tmp_path):
    start = "f = lambda u, v: lw.sub(lw.lgamma(u), v); "
    code = start + "u, v = np.ones(({0}, 1)), np.ones({0}); print(lw.prepare(f, u, v)(u, v).sum())"
    record, bundle = tmp_path / "work.jsonl", tmp_path / "work.lwb"
    run_python(code.format(1), LANEWISE_RECORD=str(record))
    assert command("precompile", record, "-o", bundle).returncode == 0
    assert run_python(code.format(9), LANEWISE_BUNDLE=str(bundle), LANEWISE_STRICT="1") == "-81.0"
