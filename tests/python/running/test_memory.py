"""The pool that large outputs come from."""

import sys

import numpy as np
import pytest
import torch

import lanewise as lw

from support import run_python

SIZE = 1 << 20


def address(x):
    return np.asarray(x).ctypes.data


@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_a_freed_output_is_reused_until_the_pool_is_emptied(ones):
    x = ones(SIZE)
    lw.empty_pool()
    first = lw.neg(x)
    place, view = address(first), first[5:]
    assert place % (2 << 20) == 0
    del first
    assert address(lw.abs(x)) != place  # The view keeps it alive.
    assert view[0] == -1
    del view
    assert address(lw.neg(x)) == place
    assert lw.stats()["pooled_bytes"] == 2 * x.nbytes
    lw.empty_pool()
    assert lw.stats()["pooled_bytes"] == 0


@pytest.mark.parametrize(("limit", "kept"), [(0, 0), (20 << 20, 16 << 20)])
def test_the_pool_is_bounded(limit, kept):
    code = """
        outputs = [lw.neg(np.ones(size << 20)) for size in (1, 1, 1, 1, 4)]
        while outputs:
            del outputs[0]
        print(lw.stats()["pooled_bytes"])
    """
    assert int(run_python(code, LANEWISE_POOL_BYTES=str(limit))) == kept


@pytest.mark.parametrize("size", [3, SIZE])
def test_a_new_array_is_an_ordinary_one(size):
    out = lw.neg(np.ones(size))
    assert out.flags.owndata
    assert out.flags.writeable
    assert out.base is None
    out.resize(2 * size, refcheck=False)
    assert (out[size - 1], out[size]) == (-1, 0)
    out.resize(2, refcheck=False)
    assert out.tolist() == [-1, -1]


@pytest.mark.parametrize("size", [3, SIZE])
def test_a_new_tensor_is_an_ordinary_one(size):
    out = lw.neg(torch.ones(size))
    assert (out._version, out.requires_grad) == (0, False)
    assert out.resize_(2 * size)[size - 1] == -1
    assert out._lazy_clone().neg_()[0] == 1
    assert out.share_memory_()[0] == -1


def test_a_broadcast_takes_no_memory_beyond_its_output():
    code = """
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        a, b = np.ones((4096, 1), np.float32), np.ones((1, 4096), np.float32)
        lw.add(a[:8], b)
        before = peak()
        out = lw.add(a, b)
        print(peak() - before - out.nbytes)
    """
    assert int(run_python(code)) < 1 << 20


@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_no_reference_is_leaked(ones):
    x, out, wrong = ones(4), ones(4), ones(3)
    both = lw.pointwise(lambda a, b: (a + b, a))
    before = [sys.getrefcount(item) for item in (x, out, wrong)]
    for _ in range(10):
        made = both(x, x, out=(out, None))[1]
        with pytest.raises(ValueError, match="broadcast"):
            both(x, wrong, out=(out, None))
    assert [sys.getrefcount(item) for item in (x, out, wrong)] == before
    assert sys.getrefcount(made) == 2


@pytest.mark.parametrize("size", [270_000, 540_000])
def test_a_live_output_holds_little_more_than_its_size(size):
    code = f"""
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        x = np.ones({size}, np.float32)
        first, before = lw.neg(x), resident()
        kept = [lw.neg(x) for _ in range(50)]
        print((resident() - before) / (50 * x.nbytes))
    """
    assert float(run_python(code)) < 1.15
