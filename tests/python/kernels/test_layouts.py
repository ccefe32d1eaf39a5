"""Shapes and strides at their edges."""

import ctypes
import itertools
import mmap

import numpy as np
import pytest
import torch
from hypothesis import given
from numpy.lib.stride_tricks import as_strided

import lanewise as lw

from strategies import broadcast_from, random_shape, random_view, randoms
from support import assert_same, counting, values

WIDTHS = ["uint8", "int16", "float32", "float64"]


class Guarded:
    """Memory with a page on each side that faults when it is touched."""

    def __init__(self, pages=2):
        memory = np.frombuffer(mmap.mmap(-1, (pages + 2) * mmap.PAGESIZE), np.uint8)
        for page in (memory[: mmap.PAGESIZE], memory[-mmap.PAGESIZE :]):
            address, size = ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(page.size)
            assert ctypes.CDLL(None).mprotect(address, size, 0) == 0
        self.bytes = memory[mmap.PAGESIZE : -mmap.PAGESIZE]

    def place(self, array, at_end):
        """A copy with the same strides, whose first or last byte touches a guard."""
        self.bytes[:] = 0xA5
        reaches = [(n - 1) * s for n, s in zip(array.shape, array.strides, strict=True) if n]
        low, high = sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0)
        offset = self.bytes.size - high - array.itemsize * bool(array.size) if at_end else -low
        placed = np.ndarray(array.shape, array.dtype, self.bytes, offset, array.strides)
        placed[...] = array
        return placed

    def holds_only(self, placed):
        placed[...] = np.frombuffer(b"\xa5" * placed.itemsize, placed.dtype)[0]
        return (self.bytes == 0xA5).all()


@pytest.mark.parametrize("step", [1, -1, 3])
@pytest.mark.parametrize("dtype", [*WIDTHS, "float16"])
def test_every_length_to_70_between_guard_pages(dtype, step):
    formula = lw.pointwise(lambda a, b: a * b)
    spaces = [Guarded() for _ in range(3)]
    for length, at_end in itertools.product([*range(71), 127, 128, 129], (False, True)):
        a = spaces[0].place(values(dtype, length * abs(step), 1)[::step], at_end)
        b = spaces[1].place(values(dtype, length, 2), at_end)
        out = spaces[2].place(np.zeros(length * abs(step), dtype)[::step], at_end)
        with np.errstate(all="ignore"):
            expected = a * b
        assert_same(formula(a, b, out=out), expected)
        assert_same(formula(a, b, out=b), expected)
        assert spaces[2].holds_only(out)
        assert spaces[1].holds_only(b)


@given(randoms)
def test_random_layouts_between_guard_pages(rng):
    shape, dtype = random_shape(rng, 4000), rng.choice(WIDTHS)
    views = [random_view(rng, dtype, s) for s in (shape, broadcast_from(rng, shape), shape)]
    spaces = [Guarded(view.base.nbytes // mmap.PAGESIZE + 1) for view in views]
    a, b, out = (s.place(v, rng.random() < 0.5) for s, v in zip(spaces, views, strict=True))
    with np.errstate(all="ignore"):
        expected = np.asarray(a - b)
    assert_same(lw.sub(a, b, out=out), expected)
    assert spaces[2].holds_only(out)
    assert_same(lw.sub(a, b, out=a), expected)
    assert spaces[0].holds_only(a)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape", [(64, 64), (67, 131), (700, 301), (3, 1000), (1000, 3), (17, 70)])
def test_transposed_inputs_and_outputs(dtype, shape):
    a, b = values(dtype, shape, 1), values(dtype, shape[::-1], 2).T
    outs = np.empty(shape, dtype), np.empty(shape[::-1], dtype).T
    lw.pointwise(lambda a, b: (a + b, a - b))(a, b, out=outs)
    with np.errstate(all="ignore"):
        assert_same(outs[0], a + b)
        assert_same(outs[1], a - b)


def test_an_elements_bits_depend_on_nothing_but_its_inputs():
    formula = lw.pointwise(lambda x: lw.tanh(x) * lw.exp(x) + lw.erf(x) / lw.log(2 + abs(x)))
    x = values("float32", (600, 500))
    whole = formula(x)
    assert_same(formula(x, config=lw.Config(threads=1)), whole)
    assert_same(formula(x.T, out=np.empty((500, 600), np.float32)), whole.T)
    for part in (np.s_[::-1, ::3], np.s_[:, :3], np.s_[7, 1:20], np.s_[3:4, 5]):
        assert_same(formula(x[part]), whole[part])


@pytest.mark.parametrize("columns", [4096, 4099])
@pytest.mark.parametrize("offset", [0, 1, 4])
def test_streamed_outputs_at_any_alignment(columns, offset):
    row = values("float32", columns)
    both = lw.pointwise(lambda a, b: (a + b, a - b))
    rows = 1024
    while "streaming" not in str(both.explain(np.zeros((rows, 1), np.float32), row)):
        rows *= 2
    column = np.arange(rows, dtype=np.float32)[:, None]
    out = np.ndarray(
        (rows, columns), np.float32, np.empty(rows * columns * 4 + 8, np.uint8), offset
    )
    for outs in ((out, None), (None, None)):
        total, difference = both(column, row, out=outs)
        assert np.array_equal(total, column + row, equal_nan=True)
        assert np.array_equal(difference, column - row, equal_nan=True)


def test_a_reversed_view_written_into_a_reversed_view():
    base = np.zeros(50)
    lw.mul(2, np.arange(50.0)[::-1], out=base[::-1])
    assert_same(base, 2 * np.arange(50.0))


def test_a_cached_plan_assumes_no_alignment():
    numbers = values("float32", 2001)
    assert_same(lw.neg(numbers[:-1].copy()), -numbers[:-1])
    assert_same(lw.neg(numbers[1:]), -numbers[1:])
    odd = np.frombuffer(b"\0" + numbers[1:].tobytes(), np.float32, offset=1)
    assert_same(lw.neg(odd), -numbers[1:])


def test_fields_of_a_packed_record():
    records = np.zeros((40, 3), [("tag", "u1"), ("x", "f8"), ("y", "f4")])
    records["x"] = values("int8", (40, 3))
    lw.add(records["x"], np.arange(3), out=records["y"])
    assert_same(records["y"], (records["x"] + np.arange(3)).astype(np.float32))
    assert not records["tag"].any()


def test_empty_and_zero_dim_operands():
    with counting() as moved:
        assert_same(lw.add(np.zeros((0, 3), np.int8), np.zeros((1, 3))), np.zeros((0, 3)))
        assert_same(lw.add(torch.zeros(0, 3), torch.zeros(1, 3)), torch.zeros(0, 3))
    assert moved["launches"] == moved["compiles"] == 0
    assert_same(lw.add(np.array(1, np.int8), np.array(2, np.float32)), np.array(3, np.float32))
    assert_same(lw.add(torch.tensor(1), torch.tensor(2.0)), torch.tensor(3.0))


def test_64_dimensions():
    shape = (2, 1, 1, 1, 1, 1, 1, 1) * 8
    a = values("int32", shape)
    b = a.transpose(range(63, -1, -1))
    assert_same(lw.add(a, b), a + b)


def test_offsets_past_32_bits():
    memory = np.zeros(2**31 + 3, np.uint8)
    far = as_strided(memory, (3,), (2**30 + 1,))
    far[:] = 1, 2, 3
    assert lw.add(far, 1).tolist() == [2, 3, 4]
    lw.add(far[::-1].copy(), 1, out=far)
    assert memory[-1] == 2

    column, row = values("uint8", (65536, 1)), values("uint8", (1, 32769), 1)
    total = lw.add(column, row)
    assert_same(total[-2:], column[-2:] + row)
    assert_same(total[:, -2:], column + row[:, -2:])


def test_inputs_broadcast_to_an_out_array():
    assert_same(lw.add(np.arange(3), 1, out=np.zeros((2, 3), int)), np.array([[1, 2, 3]] * 2))


def test_new_tensors_have_eagers_strides():
    column_major = torch.randn(6, 5).T
    assert lw.add(column_major, torch.randn(5, 6)).stride() == (1, 5)
    assert lw.add(torch.randn(5, 6), column_major).stride() == (6, 1)
    image = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    scale = torch.randn(3, 1, 1)
    for a, b in ((image, scale), (scale, image), (image[:, :1], image[:, :1]), (image[:0], 2)):
        assert lw.mul(a, b).stride() == (a * b).stride()


def test_strides_follow_the_formula_and_not_the_order_of_its_arguments():
    def formula(a, b):
        return b * 2 + a

    a, b = torch.randn(5, 6), torch.randn(6, 5).T
    assert lw.pointwise(formula)(a, b).stride() == formula(a, b).stride() == (1, 5)


@given(randoms)
def test_even_the_strides_of_unit_dimensions_are_eagers(rng):
    shape = tuple(rng.choice([1, 1, 2, 3]) for _ in range(rng.randint(1, 5)))
    a, b = (
        torch.from_numpy(random_view(rng, dtype, s, reversible=False, repeatable=True))
        for dtype, s in (("float32", shape), (rng.choice(WIDTHS), broadcast_from(rng, shape)))
    )
    assert lw.add(a, b).stride() == (a + b).stride()
    assert lw.lt(b, a).stride() == (b < a).stride()
    assert lw.neg(a).stride() == (-a).stride()
