"""Outputs that share memory with inputs, with each other, or with themselves."""

import numpy as np
import pytest
import torch
from hypothesis import given
from numpy.lib.stride_tricks import as_strided

import lanewise as lw

from strategies import randoms
from support import assert_same, counting


def test_an_array_added_to_its_own_transpose():
    a = np.array([[0, 1], [2, 3]])
    lw.add(a, a.T, out=a)
    assert a.tolist() == [[0, 3], [3, 6]]


def test_a_tensor_added_to_its_own_transpose_is_refused():
    a = torch.tensor([[0, 1], [2, 3]])
    with pytest.raises(ValueError, match="'out' overlaps argument 'other' in part"):
        lw.add(a, a.T, out=a)
    assert a.tolist() == [[0, 1], [2, 3]]
    assert a._version == 0


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
@pytest.mark.parametrize("size", [5, 45, 1000, 300_001])
def test_in_place_is_as_if_all_inputs_were_read_first(convert, size):
    start = np.linspace(1, 2, size + 1, dtype=np.float32)
    x, y = convert(start)[1:], convert(start)[1:] * 3
    before = convert(start)[1:]
    with counting() as moved:
        lw.pointwise(lambda x: x - x * 0.001)(x, out=x)
    assert moved["launches"] == 1
    assert_same(x, before - before * 0.001)
    lw.pointwise(lambda a, b: (b, a))(x, y, out=(x, y))
    assert_same(x, before * 3)
    assert_same(y, before - before * 0.001)


def test_overlap_is_checked_again_when_the_plan_is_cached():
    x = np.arange(101.0)
    lw.neg(x[:-1], out=np.empty(100))
    lw.neg(x[:-1], out=x[1:])
    assert_same(x[1:], -np.arange(100.0))


def test_interleaved_tensors_do_not_overlap():
    x = torch.arange(24.0).reshape(4, 6)
    lw.neg(x[:, ::2], out=x[:, 1::2])
    lw.neg(x[:, :3], out=x[:, 3:])
    assert x[1].tolist() == [6, -6, 8, -6, 6, -8]


def test_an_input_of_another_width_at_the_same_address():
    wide = np.zeros(200, np.int32)
    narrow = wide.view(np.int16)[:200]
    narrow[:] = np.arange(200)
    assert lw.add(narrow, 1, out=wide).tolist() == list(range(1, 201))


def test_outputs_that_overlap_each_other_are_refused():
    out = np.zeros(5)
    for outs in ((out[:4], out[:4]), (out[:4], out[1:])):
        with pytest.raises(ValueError, match=r"'out\[1\]' overlaps 'out\[0\]'"):
            lw.pointwise(lambda x: (x, -x))(np.ones(4), out=outs)
    assert not out.any()


def random_window(rng, memory, shape):
    strides = [rng.randint(-9, 9) * memory.itemsize for _ in shape]
    return as_strided(memory[rng.randint(120, 140) :], shape, strides)


@given(randoms)
def test_random_windows_on_one_buffer(rng):
    shape = [rng.randint(1, 5) for _ in range(rng.randint(1, 3))]
    memory = np.arange(260, dtype=np.int32)
    source, out = random_window(rng, memory, shape), random_window(rng, memory, shape)
    places, expected = out.copy(), memory.copy()  # Each element holds its own position.
    if len(np.unique(places)) < places.size:
        with pytest.raises(ValueError, match="'out' overlaps itself"):
            lw.add(source, 1000, out=out)
    else:
        expected[places] = source + 1000
        apart = np.array_equal(source, places) or not np.isin(source, places).any()
        with counting() as moved:
            lw.add(source, 1000, out=out)
        assert moved["launches"] == (1 if apart else 2)
    assert_same(memory, expected)


def test_one_shared_byte_at_either_end_is_an_overlap():
    x = torch.zeros(7, dtype=torch.uint8)
    for source, out in ((x[:4], x[3:]), (x[3:], x[:4])):
        with pytest.raises(ValueError, match="'out' overlaps argument 'input' in part"):
            lw.neg(source, out=out)


@pytest.mark.parametrize("first", [None, np.zeros(100)])
def test_a_later_output_is_checked_as_the_first_is(first):
    x = np.arange(101.0)
    lw.pointwise(lambda x: (x, -x))(x[:-1], out=(first, x[1:]))
    assert_same(x[1:], -np.arange(100.0))


def tangled():
    """Two arrays that share no byte, though the search gives up before it has shown that."""
    memory = np.zeros(1 << 22, np.uint8)
    return [
        as_strided(memory[start:], (2,) * 17, [1, *(4 * ((least << i) - 1) for i in range(16))])
        for start, least in ((0, 11), (2, 14))
    ]


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_an_input_that_may_overlap_is_copied_in_either_framework(convert):
    source, out = map(convert, tangled())
    with counting() as moved:
        lw.add(source, 1, out=out)
    assert moved["launches"] == 2
    assert (out == 1).all()


def test_an_op_whose_input_may_overlap_is_left_to_pytorch():
    source, out = map(torch.from_numpy, tangled())
    with lw.use(include="neg", fallback="never"), counting() as moved:
        torch.neg(source, out=out)
    assert (moved["launches"], moved["fallbacks"]) == (0, 1)


def test_outputs_that_may_overlap_are_refused():
    with pytest.raises(ValueError, match=r"'out\[1\]' may overlap 'out\[0\]'"):
        lw.pointwise(lambda x: (x, -x))(np.uint8(1), out=tuple(tangled()))
    strides = np.random.default_rng(0).integers(1, 1 << 50, 30)
    with pytest.raises(ValueError, match="'out' may overlap itself"):
        lw.neg.explain(np.int8(1), out=as_strided(np.zeros(1, np.int8), (2,) * 30, strides))


def test_arguments_of_a_program_that_may_overlap_are_taken_to_alias():
    step = lw.prepare(lambda a, b: None, tangled()[0], tangled()[1])
    with pytest.raises(ValueError, match="'a' aliases argument 'b'"):
        step(*tangled())


def test_long_disjoint_outputs_are_told_apart():
    table = np.zeros((400_000, 6), np.int8)
    lw.pointwise(lambda x: (x, -x))(np.int8(1), out=(table[::2, :3], table[:200_000, 3:]))
    assert table[0].tolist() == [1, 1, 1, -1, -1, -1]


def test_one_empty_tensor_cannot_be_two_outputs():
    empty = torch.empty(0)
    with pytest.raises(ValueError, match=r"'out\[1\]' overlaps 'out\[0\]'"):
        lw.pointwise(lambda x: (x, -x))(torch.ones(3), out=(empty, empty))


def test_an_empty_out_that_is_resized_does_not_overlap_what_it_was_cut_from():
    whole = torch.zeros(3)
    first, _ = lw.pointwise(lambda x: (x, -x))(torch.ones(3), out=(whole[:0], whole))
    assert (first.tolist(), whole.tolist()) == ([1] * 3, [-1] * 3)
