"""Any axes, layout and length give the bits of the pairwise tree, and touch no other memory."""

import ctypes
import math
import mmap
import os
import random

import numpy as np
import pytest

import lanewise as lw

from strategies import random_view
from support import RUNNABLE_ISAS, assert_same, run_python

#: For a longer search: LANEWISE_TEST_REDUCTIONS=20000.
CASES = int(os.environ.get("LANEWISE_TEST_REDUCTIONS", "400"))
BATCH = 50
SIZES = [0, 1, 1, 2, 3, 3, 4, 5, 8, 15, 16, 17, 31, 63, 64, 65, 100, 257, 1000, 4099, 70_001]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def as_rows(x, axes):
    """With the reduced axes as one last axis."""
    moved = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    kept = moved.shape[: x.ndim - len(axes)]
    return moved.reshape(*kept, math.prod(moved.shape[len(kept) :]))


def pairwise(rows, op=np.add):
    while rows.shape[-1] != 1:
        if rows.shape[-1] % 2 or not rows.shape[-1]:
            rows = np.concatenate(
                [rows, np.full((*rows.shape[:-1], 1), op.identity, rows.dtype)], -1
            )
        if rows.shape[-1] > 1:
            rows = op(rows[..., ::2], rows[..., 1::2])
    return op(rows[..., 0], rows.dtype.type(op.identity))


def against_a_guard(view, at_end):
    """A copy with the same strides, whose first or last byte is beside a page that faults."""
    if not view.size:
        return view
    low, high = np.lib.array_utils.byte_bounds(view)
    page = mmap.PAGESIZE
    room = -((low - high) // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for guard in (0, page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), page, 0) == 0
    start = page + room - (high - low) if at_end else page
    ctypes.memmove(memory.ctypes.data + start, low, high - low)
    return np.ndarray(view.shape, view.dtype, memory, start + view.ctypes.data - low, view.strides)


def draw(seed, dtypes):
    rng, shape, most = random.Random(seed), [], 150_000
    for _ in range(rng.choice([1, 2, 2, 2, 3, 3, 4])):
        shape.append(rng.choice([n for n in SIZES if n <= most]))
        most //= max(shape[-1], 1)
    rng.shuffle(shape)
    x = random_view(rng, rng.choice(dtypes), tuple(shape), repeatable=0 not in shape)
    if x.dtype.kind == "f" and rng.random() < 0.8:  # Or nearly every long row would hold a NaN.
        np.copyto(x, 0.75, where=~(np.abs(x) < 100))
    axes = tuple(sorted(rng.sample(range(x.ndim), rng.randint(1, x.ndim))))
    return rng, against_a_guard(x, rng.random() < 0.5), axes


@pytest.mark.parametrize("first", range(0, CASES, BATCH))
def test_sums_and_products_have_the_bits_of_the_pairwise_tree(first):
    for seed in range(first, first + BATCH):
        rng, x, axes = draw(seed, ["float32", "float32", "float64", "float16", "int64", "int8"])
        rows = as_rows(x, axes).astype({"e": "f", "b": "l"}.get(x.dtype.char, x.dtype))
        ours, op = rng.choice([(lw.sum, np.add), (lw.sum, np.add), (lw.prod, np.multiply)])
        wanted = pairwise(rows, op).astype(op.reduce(x, axes).dtype)
        # A program has kernels for empty rows too.
        reduce = lw.prepare(lambda x: ours(x, axes), x) if seed % 8 == 0 else None  # noqa: B023
        config = lw.Config(threads=rng.choice([None, 1]))
        assert_same(
            np.asarray(reduce(x) if reduce else ours(x, axes, config=config)), np.asarray(wanted)
        )


@pytest.mark.parametrize("first", range(0, CASES, BATCH))
def test_extremes_their_positions_and_truths_equal_numpys(first):
    for seed in range(first, first + BATCH):
        dtypes = [
            "float32",
            "float64",
            "bool",
            "int8",
            "uint16",
            "int32",
            "uint32",
            "uint64",
            "int64",
        ]
        rng, x, axes = draw(seed, dtypes)
        for name in ("amax", "amin", "argmax", "argmin", "any", "all") if x.size else ():
            axis = rng.choice([None, axes[0]]) if "arg" in name else axes
            options = {"axis": axis, "keepdims": rng.random() < 0.5}
            ours, wanted = getattr(lw, name)(x, **options), getattr(np, name)(x, **options)
            assert type(ours) is type(wanted)
            assert_same(ours, wanted, signed_zeros=False)


@pytest.mark.parametrize("first", range(0, CASES, BATCH))
def test_several_passes_give_the_same_bits_in_any_layout(first):
    for seed in range(first, first + BATCH):
        rng, x, axes = draw(seed, ["float32"])
        if not x.size:
            continue
        rows = np.ascontiguousarray(as_rows(x, axes))
        weights = lw.exp(rows - rows.max(-1, keepdims=True))
        wanted = weights * (1 / pairwise(weights))[..., None]
        out = rng.choice([None, against_a_guard(random_view(rng, "float32", x.shape), True)])
        assert_same(as_rows(lw.softmax(x, axes, out=out), axes), wanted)
        spread = lw.var(x, axes)
        assert_same(spread, lw.var(rows, -1, config=lw.Config(threads=1)))
        np.testing.assert_allclose(spread, rows.astype(float).var(-1).astype("f"), rtol=1e-5)
        if 0 not in x.strides:
            assert_same(as_rows(lw.softmax(x, axes, out=x), axes), wanted)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(16, 64), (17, 65), (300, 127), (1031, 200), (40, 4096), (19, 20_001), (70, 9, 11)]
)
def test_a_sum_against_memory_has_the_bits_of_the_pairwise_tree(dtype, shape):
    x = np.random.default_rng(0).normal(size=(*shape[::-1], 2)).astype(dtype).T
    x = np.stack([np.asfortranarray(one).T for one in x]).transpose(0, *range(len(shape), 0, -1))
    axes = tuple(range(1, x.ndim))
    for view in (x, x[:, :, ::-1]):
        wanted = pairwise(as_rows(view, axes))
        for at_end, threads in [(False, 1), (True, 3)]:
            ours = lw.sum(against_a_guard(view, at_end), axes, config=lw.Config(threads=threads))
            assert_same(ours, wanted)


def test_every_instruction_set_gives_the_same_bits():
    code = """
        import hashlib
        rng, digest = np.random.default_rng(0), hashlib.sha256()
        for dtype in "fd":
            for shape in [(3, 20_011), (300, 70), (1000, 5), (50, 21)]:
                x = rng.standard_normal(shape).astype(dtype)
                for function in (lw.sum, lw.amin, lw.argmax):
                    for axis in (0, 1, None):
                        digest.update(function(x, axis).tobytes())
                digest.update(lw.var(x, 1).tobytes() + lw.vector_norm(x, 1, 1).tobytes())
        digest.update(lw.var(x, 0).tobytes() + lw.softmax(x, 1).tobytes())
        print(digest.hexdigest())
    """
    assert len({run_python(code, LANEWISE_ISA=isa) for isa in RUNNABLE_ISAS}) == 1


@pytest.mark.parametrize("length", [1, 3, 8, 64, 256, 1000, 4096, 1 << 17])
def test_a_sum_of_negative_zeros_is_positive(length):
    x = np.full((32, length), -0.0, np.float32)
    assert not any(np.signbit(lw.sum(x, axis)).any() for axis in (0, 1, None))


def test_an_output_may_overlap_the_input():
    base = np.arange(5000.0)
    windows = np.lib.stride_tricks.sliding_window_view(base, 20)
    wanted = windows.sum(1, keepdims=True)
    assert_same(lw.sum(windows, 1, keepdims=True, out=base[: len(windows), None]), wanted)
    square = np.arange(90_000.0).reshape(300, 300)
    wanted = square.sum(1)
    assert_same(lw.sum(square, 1, out=square[0]), wanted)
